"""One spelling for formulas that say the same, so that a policy trained on one spelling follows them all.

The canonical form has only `and`, `or`, `G`, `F`, `U` and comparisons of one signal, `dist` or `inside` with a number.
It holds on the same traces as the original. Its robustness is the same too, unless a comparison was scaled, as in
`2 * x > 1`.
"""

from collections.abc import Iterable
from dataclasses import replace

from logic_vla.stl import formula as stl
from logic_vla.stl.errors import FormulaError
from logic_vla.stl.formula import Formula, Term

_NEGATED: dict[str, stl.Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED: dict[str, stl.Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}

_Affine = dict[Term | None, float]  # each signal's or region measure's factor, with the constant under None


class NoCanonicalForm(FormulaError):
    def __init__(self, feature: str, node: stl.Node) -> None:
        super().__init__(f"{feature}, as in {node}")


def canonical(formula: Formula, negate: bool = False) -> Formula:
    """Pushes negations into the comparisons, lifts `and` out of `G` and `or` out of `F`, and flattens and sorts."""
    both, either = (stl.Or, stl.And) if negate else (stl.And, stl.Or)
    match formula:
        case stl.Truth(value):
            return stl.Truth(value != negate)
        case stl.Predicate(left, comparison, right) if comparison in _NEGATED:
            return _comparison(left, _NEGATED[comparison] if negate else comparison, right)
        case stl.Predicate(_, comparison, _):
            raise NoCanonicalForm(f"the comparison {comparison}", formula)
        case stl.Not(operand):
            return canonical(operand, not negate)
        case stl.And(operands) | stl.Or(operands):
            junction = both if isinstance(formula, stl.And) else either
            return _joined(junction, (canonical(operand, negate) for operand in operands))
        case stl.Implies(left, right):
            return _joined(either, [canonical(left, not negate), canonical(right, negate)])
        case stl.Always(operand, start_s, end_s) | stl.Eventually(operand, start_s, end_s):
            temporal = _always if isinstance(formula, stl.Always) != negate else _eventually
            return temporal(canonical(operand, negate), start_s, end_s)
        case stl.Until(stl.Truth(True), right, start_s, end_s):
            return canonical(stl.Eventually(right, start_s, end_s), negate)
        case stl.Until(left, right) if not negate:
            return replace(formula, left=canonical(left), right=canonical(right))
        case stl.Until():
            raise NoCanonicalForm("a negated until", formula)
    raise NoCanonicalForm(f"the operator {type(formula).__name__.lower()!r}", formula)


def _operands(formula: Formula, junction: type[stl.Junction]) -> tuple[Formula, ...]:
    return formula.operands if isinstance(formula, junction) else (formula,)


def _joined(junction: type[stl.Junction], parts: Iterable[Formula]) -> Formula:
    neutral, absorbing = stl.Truth(junction is stl.And), stl.Truth(junction is stl.Or)
    operands = {operand for part in parts for operand in _operands(part, junction)} - {neutral}
    if absorbing in operands:
        return absorbing
    return junction(tuple(sorted(operands, key=repr))) if len(operands) > 1 else next(iter(operands), neutral)


def _always(operand: Formula, start_s: float, end_s: float) -> Formula:
    if isinstance(operand, stl.Truth):
        return operand
    clauses = [clause for part in _operands(operand, stl.And) for clause in _split_consequents(part)]
    return _joined(stl.And, (stl.Always(clause, start_s, end_s) for clause in clauses))


def _split_consequents(clause: Formula) -> list[Formula]:
    """`a -> (b and c)` as `a -> b` and `a -> c`. With more than one `and`, the count would multiply, so it stays."""
    options = _operands(clause, stl.Or)
    conjunctions = [option for option in options if isinstance(option, stl.And)]
    if len(conjunctions) != 1:
        return [clause]
    others = [option for option in options if not isinstance(option, stl.And)]
    return [_joined(stl.Or, [*others, consequent]) for consequent in conjunctions[0].operands]


def _eventually(operand: Formula, start_s: float, end_s: float) -> Formula:
    if isinstance(operand, stl.Truth):
        return operand
    return _joined(stl.Or, (stl.Eventually(option, start_s, end_s) for option in _operands(operand, stl.Or)))


def _comparison(left: Term, comparison: stl.Comparison, right: Term) -> Formula:
    match left, right:
        case stl.Arithmetic("abs", (inner,)), _:
            sides = [_comparison(side, comparison, right) for side in (inner, stl.Arithmetic("neg", (inner,)))]
            return _joined(stl.And if comparison.startswith("<") else stl.Or, sides)
        case _, stl.Arithmetic("abs"):
            return _comparison(right, MIRRORED[comparison], left)
    slopes = _affine(stl.Arithmetic("-", (left, right)))
    offset = slopes.pop(None, 0.0)
    varying = {signal: slope for signal, slope in slopes.items() if signal and slope}
    if not varying:
        return stl.Truth("=" in comparison if offset == 0 else (offset > 0) == comparison.startswith(">"))
    if len(varying) > 1:
        raise NoCanonicalForm("a comparison of several signals", stl.Predicate(left, comparison, right))
    [(signal, slope)] = varying.items()
    threshold = stl.Constant(-offset / slope + 0.0)  # adding 0.0 turns -0.0 into 0.0
    return stl.Predicate(signal, comparison if slope > 0 else MIRRORED[comparison], threshold)


def _affine(term: Term) -> _Affine:
    match term:
        case stl.Constant(value):
            return {None: value}
        case stl.Signal() | stl.RegionMeasure():
            return {term: 1.0}
        case stl.Arithmetic("neg", (inner,)):
            return _scaled(_affine(inner), -1)
        case stl.Arithmetic("+" | "-" as function, (first, second)):
            left, right = _affine(first), _scaled(_affine(second), 1 if function == "+" else -1)
            return {name: left.get(name, 0.0) + right.get(name, 0.0) for name in left | right}
        case stl.Arithmetic("*" | "/" as function, (first, second)):
            left, right = _affine(first), _affine(second)
            if function == "*" and left.keys() == {None}:
                return _scaled(right, left[None])
            if right.keys() == {None} and (function == "*" or right[None]):
                return _scaled(left, right[None] if function == "*" else 1 / right[None])
    raise NoCanonicalForm("arithmetic that is not linear", term)


def _scaled(affine: _Affine, factor: float) -> _Affine:
    return {name: value * factor for name, value in affine.items()}
