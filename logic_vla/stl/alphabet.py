"""Respells a formula for the tableau, so that each comparison is of one signal with a number.

Any other term becomes a new signal, free to take any value. That adds runs, and a class that a formula has over more
runs it also has over fewer.
"""

import math
from collections import defaultdict
from contextlib import suppress
from types import UnionType

from logic_vla.stl import formula as f
from logic_vla.stl.canonical import MIRRORED, NoCanonicalForm, canonical
from logic_vla.stl.rewriting import with_operands


def steps_ahead(formula: f.Formula, period: float) -> float:
    steps = f.horizon(formula, period) / period
    return math.ceil(steps - 1e-6) if math.isfinite(steps) else steps


class Alphabet:
    """A `hidden` operator becomes a signal too, unless it looks ahead without limit."""

    def __init__(self, formula: f.Formula, period: float, hidden: UnionType) -> None:
        self._period, self._hidden = period, hidden
        self._names: dict[f.Node, str] = {}
        self.thresholds: dict[str, list[float]] = defaultdict(list)
        self.hidden_steps = 0.0  # the farthest that a hidden operator looks ahead
        self.formula = self._respelled(formula)
        self.is_faithful = all(isinstance(part, f.Signal) for part in self._names)

    def _respelled(self, part: f.Formula) -> f.Formula:
        match part:
            case f.Predicate(left, "==", right):
                return self._respelled(f.And((f.Predicate(left, "<=", right), f.Predicate(left, ">=", right))))
            case f.Predicate(left, "!=", right):
                return f.Not(self._respelled(f.Predicate(left, "==", right)))
            case f.Predicate():
                with suppress(NoCanonicalForm):
                    part = canonical(part)
                return self._compared(part)
        if isinstance(part, self._hidden) and math.isfinite(steps := steps_ahead(part, self._period)):
            self.hidden_steps = max(self.hidden_steps, steps)
            return self._signal(part, ">", 0.0)
        return with_operands(part, self._respelled)

    def _compared(self, part: f.Formula) -> f.Formula:
        match part:
            case f.Predicate(term, comparison, f.Constant(value)):
                return self._signal(term, comparison, value)
            case f.Predicate(left, comparison, right) if isinstance(left, f.Constant) or repr(left) > repr(right):
                return self._compared(f.Predicate(right, MIRRORED[comparison], left))
            case f.Predicate(left, comparison, right):
                return self._signal(f.Arithmetic("-", (left, right)), comparison, 0.0)
        return with_operands(part, self._compared)

    def _signal(self, part: f.Node, comparison: f.Comparison, threshold: float) -> f.Predicate:
        name = self._names.setdefault(part, f"s{len(self._names)}")
        self.thresholds[name].append(threshold)
        return f.Predicate(f.Signal(name), comparison, f.Constant(threshold))
