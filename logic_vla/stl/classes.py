"""Whether a finite run can prove a formula, refute it, both or neither (docs/guarantees.md)."""

import math
from contextlib import suppress
from typing import Literal, NamedTuple

from logic_vla.stl import formula as f
from logic_vla.stl.alphabet import Alphabet, steps_ahead
from logic_vla.stl.errors import FormulaError
from logic_vla.stl.lowering import lower
from logic_vla.stl.tableau import Samples, Tableau, TooLarge
from logic_vla.stl.undecided import undecided

FormulaClass = Literal["finitary", "guarantee", "safety", "other"]

_WORK = 3_000_000  # about a second
_PAST = f.Historically | f.Once | f.Since | f.Previous
_TEMPORAL = f.TimedUnary | f.TimedBinary | f.Next | f.Previous


class Classification(NamedTuple):
    kind: FormulaClass  # one that it surely belongs to
    horizon: float  # infinity unless it is finitary
    is_exact: bool  # whether it surely belongs to no narrower one


def classify(formula: f.Formula, period: float = 0.1) -> FormulaClass:
    return classification(formula, period).kind


def classification(formula: f.Formula, period: float = 0.1) -> Classification:
    """The horizon is in seconds ahead. A formula with a window on every operator has the horizon that is written."""
    if math.isfinite(written_s := f.horizon(formula, period)):
        return Classification("finitary", written_s, True)
    kind, samples, is_exact = by_samples(formula, period)
    return Classification(kind, round(max(samples - 1, 0) * period, 12), is_exact)


def by_samples(formula: f.Formula, period: float) -> Classification:
    """The horizon is the number of samples that decide it: the least such number if the result is exact.

    It tries the whole formula, then its unbounded operators alone, and then goes by the syntax.
    """
    whole, outline = Alphabet(formula, period, hidden=_PAST), Alphabet(formula, period, hidden=_TEMPORAL)
    for alphabet in [whole] if whole.formula == outline.formula else [whole, outline]:
        if any(isinstance(part, _PAST) for part in f.walk(alphabet.formula)):
            break
        with suppress(TooLarge, FormulaError):  # the second, for a window that is too long or too short at this period
            sides = lower(alphabet.formula, period), lower(f.Not(alphabet.formula), period)
            found = undecided(Tableau(Samples(alphabet.thresholds), _WORK), *sides)
            kind = _kind(found.while_violated, found.while_satisfied)
            return Classification(kind, found.samples + alphabet.hidden_steps, alphabet.is_faithful)
    signs = _unbounded_signs(formula)
    return Classification(_kind(1 in signs, -1 in signs), steps_ahead(formula, period) + 1, False)


def _kind(awaits: bool, lasts: bool) -> FormulaClass:
    return "other" if awaits and lasts else "guarantee" if awaits else "safety" if lasts else "finitary"


def _unbounded_signs(node: f.Node) -> set[int]:
    """With negations pushed down: +1 if something is awaited without limit, and -1 if something must last for ever."""
    match node:
        case f.Or((f.Always(held, 0, math.inf), f.Until(left, right, 0, math.inf))) if held == left:  # unless
            return {-1} | _unbounded_signs(left) | _unbounded_signs(right)
        case f.Not(operand):
            return {-sign for sign in _unbounded_signs(operand)}
        case f.Implies(left, right):
            return _unbounded_signs(f.Not(left)) | _unbounded_signs(right)
    signs = {sign for child in node.children for sign in _unbounded_signs(child)}
    if isinstance(node, f.Iff):
        signs |= {-sign for sign in signs}
    if isinstance(node, f.Always | f.Eventually | f.Until) and math.isinf(node.end_s):
        signs.add(-1 if isinstance(node, f.Always) else 1)
    return signs
