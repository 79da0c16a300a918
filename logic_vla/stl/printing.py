"""Formulas as text that parses back to the same tree."""

import math

from logic_vla.stl import formula as f

SYMBOLS: dict[type, str] = {
    f.Not: "not",
    f.And: "and",
    f.Or: "or",
    f.Implies: "->",
    f.Iff: "<->",
    f.Always: "G",
    f.Eventually: "F",
    f.Until: "U",
    f.Next: "X",
    f.Historically: "H",
    f.Once: "O",
    f.Since: "S",
    f.Previous: "Y",
}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4}
_TIGHTEST = 5


def to_text(node: f.Node) -> str:
    match node:
        case f.Constant(value):
            return number_text(value)
        case f.Signal(name):
            return name
        case f.RegionMeasure(measure, name):
            return f"{measure}({name})"
        case f.Arithmetic("neg", (argument,)):
            return f"-{_term(argument, _BINDING['^'])}"
        case f.Arithmetic("^", (base, exponent)):
            return f"{_term(base, _TIGHTEST)}^{_term(exponent, _TIGHTEST)}"
        case f.Arithmetic(function, (left, right)) if function in _BINDING:
            return f"{_term(left, _BINDING[function])} {function} {_term(right, _BINDING[function] + 1)}"
        case f.Arithmetic(function, arguments):
            return f"{function}({', '.join(map(to_text, arguments))})"
        case f.Truth(value):
            return "true" if value else "false"
        case f.Predicate(left, comparison, right):
            return f"{to_text(left)} {comparison} {to_text(right)}"
        case f.And((first, f.Predicate(_, comparison, right))) if is_range(node):
            return f"{to_text(first)} {comparison} {to_text(right)}"
        case f.Unary(operand):
            return f"{operator_text(node)}({to_text(operand)})"
        case f.TimedBinary(left, right):
            return f"({to_text(left)}) {operator_text(node)} ({to_text(right)})"
    return f" {operator_text(node)} ".join(map(_operand, node.children))


def operator_text(node: f.Node) -> str:
    """A logical or temporal operator with its window, as in `G[0,8]`."""
    symbol = "s_prev" if isinstance(node, f.Previous) and node.strong else SYMBOLS[type(node)]
    if isinstance(node, f.TimedUnary | f.TimedBinary) and (node.start_s, node.end_s) != (0, math.inf):
        return f"{symbol}[{number_text(node.start_s)},{number_text(node.end_s)}]"
    return symbol


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def is_range(node: f.Node) -> bool:
    """Whether it can be written as one chain, like `1 < x < 2`."""
    match node:
        case f.And((f.Predicate(_, first, middle), f.Predicate(again, second, _))):
            return middle == again and first[0] == second[0] and first[0] in "<>"
    return False


def _operand(node: f.Node) -> str:
    is_loose = isinstance(node, f.Junction | f.Binary) and not is_range(node)
    return f"({to_text(node)})" if is_loose else to_text(node)


def _term(term: f.Term, at_least: int) -> str:
    text = to_text(term)
    if isinstance(term, f.Arithmetic):
        binding = _BINDING.get(term.function, _TIGHTEST)
    else:
        binding = _BINDING["neg"] if text.startswith("-") else _TIGHTEST
    return text if binding >= at_least else f"({text})"
