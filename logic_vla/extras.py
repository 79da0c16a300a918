"""Imports of the optional parts."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from logic_vla.errors import InputError


def install_command(extra: str) -> str:
    """pip reads the extra from the package as it is installed. colcon's copy lists none, and so needs its source."""
    from importlib.metadata import distributions

    first = next(iter(distributions(name="logic-vla")), None)
    is_known_to_pip = first and first.requires
    return f"pip install '{'logic-vla' if is_known_to_pip else './src/logic_vla'}[{extra}]'"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional part, so that a missing library names its install command.

    The collector would spend a quarter of torch's import on objects that last as long as the process, so it skips them.
    """
    modules, was_collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed. Run: {install_command(extra)}") from error
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if was_collecting:
            gc.enable()
