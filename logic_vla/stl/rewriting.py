"""Builds a formula from another, part by part."""

from collections.abc import Callable
from dataclasses import replace

from logic_vla.stl import formula as f


def with_operands(formula: f.Formula, rewrite: Callable[[f.Formula], f.Formula]) -> f.Formula:
    """The same operator over rewritten operands. A comparison has none."""
    match formula:
        case f.Unary(operand):
            return replace(formula, operand=rewrite(operand))
        case f.Binary(left, right):
            return replace(formula, left=rewrite(left), right=rewrite(right))
        case f.Junction(operands):
            return replace(formula, operands=tuple(map(rewrite, operands)))
    return formula
