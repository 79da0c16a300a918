"""The error that users can fix, and help with wording it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the cause and stands alone: the command line prints it and exits with 2."""


def choices_hint(given: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest of `known`, or lists them all when none is near."""
    by_lower = {name.lower(): name for name in known}
    if near := difflib.get_close_matches(given.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"Choose from: {', '.join(map(repr, by_lower.values()))}." if by_lower else "There are none to choose from."


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional part, so that a missing library names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. In the source folder, run: pip install '.[{extra}]'"
        ) from error
