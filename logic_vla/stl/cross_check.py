"""A second opinion from rtamt's offline monitor, which is an optional install."""

import math
from decimal import Decimal

import numpy as np

from logic_vla.errors import InputError
from logic_vla.extras import needs_extra
from logic_vla.stl import formula as f
from logic_vla.stl.lowering import lookahead, lower, window_steps, without_regions
from logic_vla.stl.offline import Signals, judge, one_trace
from logic_vla.stl.printing import SYMBOLS, operator_text

_MAX_OPERATIONS = 2e8  # about half a minute of rtamt
_INFIX = {"min": "and", "max": "or", "!=": "!=="}


class NotComparable(InputError):
    """rtamt has no notion of the unknown, so its figure for this trace would mean something else."""


def rtamt_robustness(formula: f.Formula, signals: Signals, period: float) -> float:
    """rtamt's robustness at time 0 of one finished trace."""
    with needs_extra("cross-check"):
        import rtamt

    status, needed = judge(formula, signals, period), lookahead(lower(formula, period)) + 1
    columns = {name: values[: int(min(needed, len(values)))] for name, values in one_trace(formula, signals).items()}
    samples = max(map(len, columns.values()), default=1)
    if status.lower != status.upper or samples < needed < math.inf or any(np.isnan(v).any() for v in columns.values()):
        raise NotComparable("rtamt needs a trace that has no gaps and covers the formula's horizon.")
    if samples * sum(_cost(node, period) for node in f.walk(formula)) > _MAX_OPERATIONS:
        raise NotComparable("rtamt would take minutes on windows this long.")

    # Its own names and whole steps keep clear of rtamt's keywords and of its rounding of bounds. It needs two samples,
    # and a bounded formula cannot see one added past its horizon.
    spare = int(samples == 1)
    if spare and math.isinf(needed):
        raise NotComparable("rtamt needs at least two samples.")
    aliases = {name: f"v{index}" for index, name in enumerate(columns)}
    dataset = {aliases[name]: values.tolist() + values[:spare].tolist() for name, values in columns.items()}
    dataset["top"] = [math.inf] * (samples + spare)
    specification = rtamt.StlDiscreteTimeOfflineSpecification()
    for name in dataset:
        specification.declare_var(name, "float")
    specification.spec = _text(formula, period, aliases)
    try:
        specification.parse()
        return float(specification.evaluate({"time": list(range(samples + spare)), **dataset})[0][1])
    except (ArithmeticError, ValueError, RecursionError) as error:
        raise NotComparable(f"rtamt stopped with: {error}") from None


def _cost(node: f.Node, period: float) -> float:
    if isinstance(node, f.TimedUnary | f.TimedBinary) and math.isfinite(node.end_s):
        return (node.end_s / period) ** 2 if isinstance(node, f.TimedBinary) else node.end_s / period / 10
    return 1


def _text(node: f.Node, period: float, aliases: dict[str, str]) -> str:
    """Fully parenthesised, since rtamt groups some operators in its own way."""
    parts = [_text(child, period, aliases) for child in node.children]
    match node:
        case f.Signal(name):
            return aliases[name]
        case f.Constant(value):
            return f"({'0 - ' if value < 0 else ''}{Decimal(repr(abs(value))):f})"
        case f.Truth(value):
            return "top" if value else "(not top)"
        case f.RegionMeasure():
            return _text(without_regions(node), period, aliases)
        case f.Arithmetic("neg"):
            return f"(0 - {parts[0]})"
        case f.Arithmetic("abs" | "sqrt" | "exp" | "^" as function):
            return f"{function.replace('^', 'pow')}({', '.join(parts)})"
        case f.Arithmetic(symbol) | f.Predicate(_, symbol):
            return f"({parts[0]} {_INFIX.get(symbol, symbol)} {parts[1]})"
        case f.Iff():
            return f"(({parts[0]} -> {parts[1]}) and ({parts[1]} -> {parts[0]}))"
        case f.TimedUnary() | f.TimedBinary():
            return _timed_text(node, period, parts)
        case f.Unary():
            return f"({operator_text(node)} {parts[0]})"
    return f"({f' {operator_text(node)} '.join(parts)})"


def _timed_text(node: f.TimedUnary | f.TimedBinary, period: float, parts: list[str]) -> str:
    (first, last), symbol = window_steps(node, period), SYMBOLS[type(node)]
    held = parts[0] if len(parts) == 2 else ""
    if last is not None:
        return f"({held} {symbol}[{first},{last}] {parts[-1]})"
    unbounded = f"({held} {symbol} {parts[-1]})"
    return f"({held} {symbol}[{first},{first}] {unbounded})" if first else unbounded
