"""Whether a finite run can prove a formula, refute it, both or neither, as far as its syntax shows."""

import math
from typing import Literal

from logic_vla.stl import formula as f

FormulaClass = Literal["finitary", "guarantee", "safety", "other"]


def classify(formula: f.Formula) -> FormulaClass:
    """A class that it surely belongs to. It may have a narrower one: `F(x > 0) or true` is a guarantee here."""
    signs = _unbounded_signs(formula)
    if len(signs) == 2:
        return "other"
    return "guarantee" if 1 in signs else "safety" if signs else "finitary"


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
