"""Progression (Bacchus and Kabanza): what is left of a formula once a step has been seen."""

import functools
import itertools
import math

from logic_vla.ltl.formula import And, Formula, Literal, Next, Or, Release, Truth, Until, conjuncts
from logic_vla.ltl.operators import CACHE_SIZE, all_of, any_of
from logic_vla.stl.errors import FormulaError

Letter = frozenset[str]  # the symbols that hold at one step

MAX_ALTERNATIVES = 4096


class TooLarge(FormulaError):
    """A formula whose progression or machine is past a limit."""


@functools.lru_cache(CACHE_SIZE)
def progress(formula: Formula, letter: Letter) -> Formula:
    """The formula that the rest of a run must satisfy, if its first step is `letter`.

    Each conjunct is kept as a flat choice among conjunctions, so a formula has only finitely many progressions.
    """
    if isinstance(formula, And):
        return all_of([progress(part, letter) for part in formula.operands])
    return all_of(any_of(_alternatives(part)) for part in conjuncts(_unrolled(formula, letter)))


@functools.lru_cache(CACHE_SIZE)
def _unrolled(formula: Formula, letter: Letter) -> Formula:
    match formula:
        case Truth():
            return formula
        case Literal(name, holds):
            return Truth((name in letter) == holds)
        case Next(operand):
            return operand
        case Until(left, right):
            return any_of([_unrolled(right, letter), all_of([_unrolled(left, letter), formula])])
        case Release(left, right):
            return all_of([_unrolled(right, letter), any_of([_unrolled(left, letter), formula])])
    return (all_of if isinstance(formula, And) else any_of)([_unrolled(part, letter) for part in formula.children])


def _alternatives(formula: Formula) -> list[Formula]:
    """The terms of its disjunctive normal form, with each temporal subformula taken whole."""
    if isinstance(formula, Or):
        return [alternative for part in formula.operands for alternative in _alternatives(part)]
    if not isinstance(formula, And):
        return [formula]
    choices = [_alternatives(part) for part in formula.operands]
    if math.prod(map(len, choices)) > MAX_ALTERNATIVES:
        raise TooLarge(f"The formula can go on in too many ways; the limit is {MAX_ALTERNATIVES:,}.")
    return list({all_of(choice) for choice in itertools.product(*choices)})
