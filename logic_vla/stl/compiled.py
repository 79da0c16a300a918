"""machine.py under numba. Importing this takes most of a second, even with the machine code cached."""

from collections.abc import Callable
from typing import Any

from numba import njit, uint64
from numba.extending import overload, register_jitable

from logic_vla.stl import machine

register_jitable(machine.larger)
register_jitable(machine.smaller)


@overload(machine.unsigned)
def _unsigned(number):  # type: ignore[no-untyped-def]  # numba wants the two signatures alike, annotations included
    return lambda number: uint64(number)


run: Callable[..., Any] = njit(cache=True, nogil=True, error_model="numpy")(machine.run)
