"""What cannot be promised of a formula that looks ahead without limit, and the bounded form to use in its place."""

import math
from bisect import bisect_right
from dataclasses import replace

from logic_vla.stl import formula as f
from logic_vla.stl.classes import FormulaClass, classify
from logic_vla.stl.errors import FormulaError
from logic_vla.stl.rewriting import with_operands

WITHIN_S = 30  # how far a bounded form looks ahead, unless the runs' length is known

_NO_PROMISE = (
    "so no number of trials can pin down how often it holds, "
    "and no amount of training can promise a policy near the best one."
)
WHY_BOUND: dict[FormulaClass, str] = {
    "finitary": "It is finitary, but as written it is judged to the end of the run, wherever that falls.",
    "guarantee": f"A run that has not met it yet may still meet it later, {_NO_PROMISE}",
    "safety": f"A run that has kept to it so far may still break it later, {_NO_PROMISE}",
    "other": f"A run may leave it undecided for ever, whether it meets it or not, {_NO_PROMISE}",
}


def bounded_form(formula: f.Formula, within_s: float, period: float = 0.1) -> f.Formula:
    """Gives every unbounded future operator one window: the most whole seconds that fit in `within_s`, if any do."""

    def horizon_s(window_s: int) -> float:
        return f.horizon(_with_windows(formula, window_s), period)

    longest_s = bisect_right(range(1, int(within_s) + 1), max(within_s, horizon_s(1)), key=horizon_s)
    return _with_windows(formula, max(longest_s, math.ceil(period)))


def require_bounded(formula: f.Formula, period: float = 0.1, *, within_s: float = WITHIN_S) -> None:
    """Refuses an objective that has an unbounded future operator, and offers its form for runs of `within_s`."""
    if math.isinf(f.horizon(formula, period)):
        raise FormulaError(
            f"{formula} is unbounded. {WHY_BOUND[classify(formula, period)]} "
            f"Use a bounded form, such as: {bounded_form(formula, within_s, period)}"
        )


def _with_windows(formula: f.Formula, window_s: int) -> f.Formula:
    formula = with_operands(formula, lambda operand: _with_windows(operand, window_s))
    if isinstance(formula, f.Always | f.Eventually | f.Until) and math.isinf(formula.end_s):
        return replace(formula, end_s=round(formula.start_s + window_s, 12))
    return formula
