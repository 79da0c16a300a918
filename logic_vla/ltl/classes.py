"""The class of an LTL formula, where any set of symbols may hold at once (docs/guarantees.md).

It is that of the STL formula with one sample a second in which each symbol is `name > 0`.
"""

import functools

from logic_vla import stl
from logic_vla.ltl.formula import And, Formula, Junction, Literal, Next, Release, Truth, Until
from logic_vla.ltl.operators import negation
from logic_vla.stl import formula as f
from logic_vla.stl.classes import by_samples


def classification(formula: Formula) -> stl.Classification:
    """The horizon is the fewest steps that always decide it: 2 for `a & X a`, and 0 for `F a | F !a`."""
    return by_samples(as_stl(formula), period=1.0)


def bounded_form(tree: f.Formula, within_steps: int) -> str:
    """From `as_written`'s tree to text, since a parsed formula has its windows spelled out."""
    return ltl_text(stl.bounded_form(tree, within_steps, period=1.0))


def ltl_text(node: f.Node) -> str:
    """A part of `as_stl`'s or `as_written`'s result, as `ltl.parse` reads it."""
    return str(node).replace(" > 0", "")


@functools.lru_cache(4096)
def as_stl(formula: Formula) -> f.Formula:
    match formula:
        case Truth(value):
            return f.Truth(value)
        case Literal(name, holds):
            return f.Predicate(f.Signal(name), ">", f.Constant(0.0)) if holds else f.Not(as_stl(negation(formula)))
        case Next(operand):
            return f.Next(as_stl(operand))
        case Until(Truth(True), operand):
            return f.Eventually(as_stl(operand))
        case Release(Truth(False), operand):
            return f.Always(as_stl(operand))
        case Until(left, right):
            return f.Until(as_stl(left), as_stl(right))
        case Release():
            return f.Not(as_stl(negation(formula)))
    assert isinstance(formula, Junction)
    return _joined(formula)


def _joined(formula: Junction) -> f.Formula:
    """Folds `a | X(a | X a)` back into `F[0,2] a`, and the same with `&` into `G`."""
    junction, window = (f.And, f.Always) if isinstance(formula, And) else (f.Or, f.Eventually)
    parts = tuple(map(as_stl, formula.operands))
    for index, part in enumerate(parts):
        if isinstance(part, f.Next):
            others = parts[:index] + parts[index + 1 :]
            now, later = junction(others) if len(others) > 1 else others[0], part.operand
            if later == now:
                return window(now, 0.0, 1.0)
            if isinstance(later, window) and (later.operand, later.start_s) == (now, 0):
                return window(now, 0.0, later.end_s + 1)
    return junction(parts)
