"""Reads a formula back in words, so that its author can see whether it says what was meant."""

import math

from logic_vla.stl import formula as f
from logic_vla.stl.canonical import MIRRORED
from logic_vla.stl.printing import is_range, number_text

_COMPARISONS = {
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "==": "equals",
    "!=": "differs from",
}


def in_english(formula: f.Formula) -> str:
    """One sentence. Parentheses mark where a part ends, wherever that could be doubted."""
    return f"{_words(formula, nested=False)}."


def _words(node: f.Formula, nested: bool) -> str:
    """`nested` says that times count from a moment which an outer operator chose, not from the start."""

    def part(operand: f.Formula, nested: bool = nested) -> str:
        words = _words(operand, nested)
        return words if isinstance(operand, f.Predicate | f.Truth) or is_range(operand) else f"({words})"

    match node:
        case f.Truth():
            return str(node)
        case f.Predicate(f.RegionMeasure("inside", name), ">", f.Constant(0)):
            return f"the robot is inside {name}"
        case f.Not(f.Predicate(f.RegionMeasure("inside", name), ">", f.Constant(0))):
            return f"the robot is not inside {name}"
        case f.Predicate(left, comparison, right):
            return f"{_quantity(left)} {_COMPARISONS[comparison]} {_quantity(right)}"
        case f.And((f.Predicate(first, before, middle), f.Predicate(_, after, last))) if is_range(node):
            start, limit = _COMPARISONS[MIRRORED[before]], _COMPARISONS[after].removeprefix("is ")
            return f"{_quantity(middle)} {start} {_quantity(first)} but {limit} {_quantity(last)}"
        case f.Not(operand):
            return f"it is false that {part(operand)}"
        case f.Junction(operands):
            return (" and " if isinstance(node, f.And) else " or ").join(map(part, operands))
        case f.Implies(left, right):
            return f"if {part(left)}, then {part(right)}"
        case f.Iff(left, right):
            return f"{part(left)} exactly when {part(right)}"
        case f.Next(operand):
            return f"at the next sample, {_words(operand, True)}"
        case f.Previous(operand, strong):
            return f"at the sample before{', which must exist' if strong else ', if any'}, {_words(operand, True)}"
        case f.TimedUnary(operand):
            how_often = "every" if isinstance(node, f.Always | f.Historically) else "some"
            return f"at {how_often} moment{_span(node, nested)}, {_words(operand, True)}"
        case f.TimedBinary(left, right):
            meanwhile = "until then" if isinstance(node, f.Until) else "ever since"
            return f"at some moment{_span(node, nested)}, {part(right, True)}, and {meanwhile} {part(left, True)}"
    return str(node)


def _span(node: f.TimedUnary | f.TimedBinary, nested: bool) -> str:
    start, end = f"{number_text(node.start_s)} s", f"{number_text(node.end_s)} s"
    is_past = isinstance(node, f.Historically | f.Once | f.Since)
    relative = " earlier" if is_past else " later" if nested else ""
    if math.isinf(node.end_s):
        if node.start_s:
            return f" {start} or more{relative or ' after the start'}"
        return " so far" if is_past else " from then on" if nested else ""
    if node.start_s:
        return f" from {start} to {end}{relative}"
    return f" in the {'last' if is_past else 'next' if nested else 'first'} {end}"


def _quantity(term: f.Term) -> str:
    if isinstance(term, f.RegionMeasure):
        return f"the {'distance to' if term.measure == 'dist' else 'depth inside'} {term.name}"
    return str(term)
