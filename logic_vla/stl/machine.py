"""Runs the programs of assembler.py. Every instruction is one flat loop, which the compiler vectorises.

This is plain Python, and small jobs run it as it is. compiled.py gives it to numba.
"""

from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray

from logic_vla.stl import instructions as op


def run(
    program: NDArray[np.void], work: NDArray[np.float64], lanes: int, unknown: float, results: NDArray[np.float64]
) -> bool:
    """Evaluates `lanes` traces side by side. Returns whether `unknown` had to stand in for any value."""
    stride, emitted, guessed = unsigned(lanes), unsigned(0), 0
    for step in program:
        code, value, tie = step["code"], step["value"], step["tie"]
        out, count = unsigned(step["out"]) * stride, unsigned(step["rows"]) * stride
        a, b = unsigned(step["a"]) * stride, unsigned(step["b"]) * stride
        if code == op.ABOVE or code == op.BELOW:
            direction = 1.0 if code == op.ABOVE else -1.0
            for i in range(count):
                margin = direction * (work[a + i] - value)
                guessed |= margin != margin
                margin = tie if margin == 0 else margin
                work[out + i] = unknown if margin != margin else margin
        elif code == op.EXTREME and value > 0:
            for i in range(count):
                work[out + i] = larger(work[a + i], work[b + i])
        elif code == op.EXTREME:
            for i in range(count):
                work[out + i] = smaller(work[a + i], work[b + i])
        elif code == op.EXTREME4 and value > 0:
            for i in range(count):
                j = a + i
                work[out + i] = larger(larger(work[j], work[j + b]), larger(work[j + b + b], work[j + b + b + b]))
        elif code == op.EXTREME4:
            for i in range(count):
                j = a + i
                work[out + i] = smaller(smaller(work[j], work[j + b]), smaller(work[j + b + b], work[j + b + b + b]))
        elif code == op.UNTIL or code == op.SINCE:
            for i in range(count):
                j = count - unsigned(1) - i if code == op.UNTIL else i
                carried = work[out + j + stride] if code == op.UNTIL else work[out + j - stride]
                if value > 0:
                    work[out + j] = larger(work[a + j], smaller(work[b + j], carried))
                else:
                    work[out + j] = smaller(work[a + j], larger(work[b + j], carried))
        elif code == op.EMIT:
            for i in range(count):
                results[emitted + i] = 0.0 if abs(work[a + i]) == tie else work[a + i]
            emitted += count
        elif code == op.FILL or code == op.UNKNOWN:
            guessed |= code == op.UNKNOWN
            value = unknown if code == op.UNKNOWN else value
            for i in range(count):
                work[out + i] = value
        elif code == op.ADD or code == op.SUBTRACT:
            direction = 1.0 if code == op.ADD else -1.0
            for i in range(count):
                work[out + i] = work[a + i] + direction * work[b + i]
        elif code == op.MULTIPLY:
            for i in range(count):
                work[out + i] = work[a + i] * work[b + i]
        elif code == op.POWER or code == op.EXP:
            for i in range(count):
                x, y = work[a + i], work[b + i]
                work[out + i] = np.exp(x) if code == op.EXP else np.nan if x == 0 and y < 0 else x**y
        elif code == op.DIVIDE:
            for i in range(count):
                work[out + i] = work[a + i] / work[b + i] if work[b + i] != 0 else np.nan
        elif code == op.SQRT:
            for i in range(count):
                work[out + i] = np.sqrt(work[a + i])
        elif code == op.MIN or code == op.MAX:
            for i in range(count):
                x, y = work[a + i], work[b + i]
                work[out + i] = x if (x != x) | ((x < y) if code == op.MIN else (x > y)) else y
        else:
            for i in range(count):
                x = work[a + i]
                work[out + i] = abs(x) if code == op.ABS else -x if code == op.NEGATE else x
    return guessed != 0


def unsigned(number: SupportsInt) -> int:
    """Once compiled, a uint64."""
    return int(number)


def larger(a: float, b: float) -> float:
    """One machine instruction, which the built-in is not, since it must care for NaN."""
    return a if a > b else b


def smaller(a: float, b: float) -> float:
    return a if a < b else b
