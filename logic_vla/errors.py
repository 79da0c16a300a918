"""The error that users can fix, and help with wording it."""

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the cause and stands alone: the command line prints it and exits with 2."""


def choices_hint(given: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest of `known`, or lists them all when none is near."""
    by_lower = {name.lower(): name for name in known}
    if near := difflib.get_close_matches(given.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"Choose from: {', '.join(map(repr, by_lower.values()))}." if by_lower else "There are none to choose from."


def validation_summary(error: "ValidationError") -> str:
    """pydantic's first few complaints on one line, each as `field.path: problem`."""
    complaints = [
        (".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")) for item in error.errors()
    ]
    return "; ".join(f"{field}: {problem}" if field else problem for field, problem in complaints[:3])
