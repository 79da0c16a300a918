"""The instruction set of the batch machine (machine.py).

An instruction works on `rows` consecutive rows of a workspace that holds one sample a row and one trace a column.
`out`, `a` and `b` are row numbers.
"""

import struct

import numpy as np

(
    FILL,  # out = value
    UNKNOWN,  # out = the stand-in for what was not observed
    COPY,  # out = a
    EMIT,  # appends a to the results, with 0 for plus or minus `tie`
    ABOVE,  # out = the margin a - value, with `tie` for 0 and the stand-in for NaN
    BELOW,  # the same for value - a
    EXTREME,  # out = the max (value > 0) or min of a and b
    EXTREME4,  # the same, of a, a + b, a + 2b and a + 3b
    UNTIL,  # out = max(a, min(b, the next row of out)), from the last row back; min and max swap if value < 0
    SINCE,  # the same with the row before, from the first row on
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    POWER,
    NEGATE,
    ABS,
    SQRT,
    EXP,
    MIN,  # unlike EXTREME, these two keep NaN
    MAX,
) = range(21)

ARITHMETIC = {
    **{"+": ADD, "-": SUBTRACT, "*": MULTIPLY, "/": DIVIDE, "^": POWER},
    **{"neg": NEGATE, "abs": ABS, "sqrt": SQRT, "exp": EXP, "min": MIN, "max": MAX},
}

# Unsigned, so that numba adds no check for negative indices, which would keep loops from being vectorised.
INSTRUCTION = np.dtype([*((name, "u8") for name in ("code", "out", "a", "b", "rows")), ("value", "f8"), ("tie", "f8")])
pack = struct.Struct("=5Q2d").pack
