"""Lowers a formula to the five operators that every evaluator implements, with time counted in samples.

Negation is pushed into the atoms, so what remains is monotone: the lower bound of robustness is the value with every
unknown atom at minus infinity, and the upper bound with every one at plus infinity. `sign` is +1 for an operator that
takes the best case (or, F, O, U, S) and -1 for its dual (and, G, H, and the negations of U and S).
"""

import functools
import math
import sys
from typing import NamedTuple

from logic_vla.stl import formula as f
from logic_vla.stl.errors import FormulaError, SignalError, not_a_formula
from logic_vla.stl.limits import MAX_STEPS
from logic_vla.stl.printing import operator_text
from logic_vla.stl.regions import Ball

# A margin of exactly 0 becomes +TIE if the comparison holds and -TIE if not, so the sign of any result is its truth.
TIE = sys.float_info.min


class Level(NamedTuple):
    value: float


class Atom(NamedTuple):
    """The margin `high - low`, or `tie` where that is 0. The terms hold no regions."""

    high: f.Term
    low: f.Term
    tie: float


class Join(NamedTuple):
    sign: int
    operands: tuple["Operator", ...]


class Window(NamedTuple):
    """The extreme of `operand` from `first` to `last` samples ahead. Negative is behind, and stops at sample 0."""

    sign: int
    operand: "Operator"
    first: int
    last: int


class Scan(NamedTuple):
    """`hold` until `goal`, from now to `reach` samples away (None: no limit). Without `hold`, the extreme of `goal`."""

    sign: int
    hold: "Operator | None"
    goal: "Operator"
    reach: int | None
    past: bool


Operator = Level | Atom | Join | Window | Scan

_ZERO = f.Constant(0.0)


def lower(formula: f.Formula, period: float) -> Operator:
    if not 0 < period < math.inf:
        raise SignalError(f"The period must be a positive number of seconds, not {period}.")
    return _lower(formula, 1, float(period), MAX_STEPS)


def lookahead(operator: Operator, unbounded: float = math.inf) -> float:
    """How many later samples its value depends on, with an unbounded future operator counted as `unbounded`."""
    match operator:
        case Join(_, operands):
            return max(lookahead(operand, unbounded) for operand in operands)
        case Window(_, operand, _, last):
            return max(0, lookahead(operand, unbounded) + last)
        case Scan(_, hold, goal, reach, past):
            held = lookahead(hold, unbounded) if hold else 0
            if past:
                return max(held, lookahead(goal, unbounded))
            return max(held - 1, lookahead(goal, unbounded)) + (unbounded if reach is None else reach)
    return 0


def _lower(node: f.Formula, sign: int, period: float, steps_left: int) -> Operator:
    """`node` if `sign` is +1, and its negation if -1."""
    first, last = window_steps(node, period, steps_left) if isinstance(node, f.TimedUnary | f.TimedBinary) else (0, 0)

    def inner(operand: f.Formula, polarity: int = 1) -> Operator:
        return _lower(operand, sign * polarity, period, steps_left - (last or first))

    match node:
        case f.Truth(value):
            return Level(sign * (math.inf if value else -math.inf))
        case f.Predicate():
            return _atom(node, sign)
        case f.Not(operand):
            return inner(operand, -1)
        case f.Junction(operands):
            return Join(sign if isinstance(node, f.Or) else -sign, tuple(map(inner, operands)))
        case f.Implies(left, right):
            return Join(sign, (inner(left, -1), inner(right)))
        case f.Iff(left, right):
            return Join(-sign, (inner(f.Implies(left, right)), inner(f.Implies(right, left))))
        case f.Next(operand):
            return Window(sign, inner(operand), 1, 1)
        case f.Previous(operand, strong):
            return Window(sign if strong else -sign, inner(operand), -1, -1)
        case f.TimedUnary(operand):
            kind, past = (
                sign if isinstance(node, f.Eventually | f.Once) else -sign,
                isinstance(node, f.Once | f.Historically),
            )
            if last is not None:
                return _window(kind, inner(operand), first, last, past)
            return _window(kind, Scan(kind, None, inner(operand), None, past), first, first, past)
        case f.TimedBinary(left, right):
            hold, past = inner(left), isinstance(node, f.Since)
            rest = inner(right) if last == first else Scan(sign, hold, inner(right), last and last - first, past)
            if first == 0:
                return rest
            return Join(-sign, (_window(-sign, hold, 0, first - 1, past), _window(sign, rest, first, first, past)))
    raise not_a_formula(node)


def _window(sign: int, operand: Operator, first: int, last: int, past: bool) -> Operator:
    if last == 0:
        return operand
    return Window(sign, operand, -last, -first) if past else Window(sign, operand, first, last)


def window_steps(
    node: f.TimedUnary | f.TimedBinary, period: float, steps_left: int = MAX_STEPS
) -> tuple[int, int | None]:
    """The first and last offsets, in samples, that its window holds. The last is None if it is unbounded."""
    start, end = node.start_s / period, node.end_s / period
    furthest = start if math.isinf(node.end_s) else end
    if furthest > steps_left + 0.5:
        raise FormulaError(
            f"At one sample every {period:g} s, the horizon through {operator_text(node)} is too long; "
            f"the limit is {MAX_STEPS:,} samples."
        )
    tolerance = min(1e-6 + 1e-7 * furthest, 1e-3)  # in samples; wide enough for a period that was once a float32
    first, last = math.ceil(start - tolerance), None if math.isinf(end) else math.floor(end + tolerance)
    if last is not None and first > last:
        raise FormulaError(f"The window of {operator_text(node)} holds no sample, with one every {period:g} s.")
    return first, last


def _atom(predicate: f.Predicate, sign: int) -> Atom | Level:
    left, right = without_regions(predicate.left), without_regions(predicate.right)
    if predicate.comparison in ("==", "!="):
        if isinstance(left, f.Constant) and isinstance(right, f.Constant):
            left, right = f.Constant(abs(left.value - right.value)), _ZERO
        else:
            left, right = _apply("abs", _apply("-", left, right)), _ZERO
    high, low = (left, right) if (predicate.comparison in (">", ">=", "!=")) == (sign > 0) else (right, left)
    tie = sign * (TIE if predicate.comparison in ("<=", ">=", "==") else -TIE)
    if isinstance(high, f.Constant) and isinstance(low, f.Constant):
        return Level(high.value - low.value or tie)
    return Atom(high, low, tie)


def without_regions(term: f.Term) -> f.Term:
    """The same term, with `dist` and `inside` written as arithmetic on x, y and z."""
    if isinstance(term, f.Arithmetic):
        return _apply(term.function, *map(without_regions, term.arguments))
    if not isinstance(term, f.RegionMeasure):
        return term
    region, axes = term.region, map(f.Signal, term.region.axes)
    if isinstance(region, Ball):
        offsets = [_apply("-", axis, f.Constant(center)) for axis, center in zip(axes, region.center, strict=True)]
        beyond = _apply("-", _norm(offsets), f.Constant(region.radius))
        return _apply("max", beyond, _ZERO) if term.measure == "dist" else _apply("neg", beyond)
    gaps = [
        _apply("max", _apply("-", f.Constant(low), axis), _apply("-", axis, f.Constant(high)))
        for axis, low, high in zip(axes, region.low, region.high, strict=True)
    ]
    distance = _norm([_apply("max", gap, _ZERO) for gap in gaps])
    if term.measure == "dist":
        return distance
    return _apply("-", _apply("max", _apply("neg", _fold("max", gaps)), _ZERO), distance)


def _norm(parts: list[f.Term]) -> f.Term:
    return _apply("sqrt", _fold("+", [_apply("*", part, part) for part in parts]))


def _fold(function: f.Function, terms: list[f.Term]) -> f.Term:
    return functools.reduce(functools.partial(_apply, function), terms)


def _apply(function: f.Function, *arguments: f.Term) -> f.Term:
    return f.Arithmetic(function, arguments)
