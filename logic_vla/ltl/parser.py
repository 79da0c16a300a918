"""Text to LTL formulas, by STL's grammar: a bare name is a symbol, and a window counts steps."""

import math
import re
from collections.abc import Iterator
from typing import Any

from lark import Token, v_args

from logic_vla.ltl import operators as op
from logic_vla.ltl.formula import FALSE, TRUE, Formula, Truth
from logic_vla.stl import formula as stl
from logic_vla.stl.builder import Builder, Window
from logic_vla.stl.errors import FormulaError
from logic_vla.stl.limits import MAX_NODES
from logic_vla.stl.parser import LineJoiner, read

MAX_STEPS = 64  # windows are spelled out with X, so their ends and X's, nested, may add up to this

_PREFIXES = {"F": "EVENTUALLY", "G": "ALWAYS", "X": "NEXT"}
_RELEASE = ("R", "release")
_PAST = ("HISTORICALLY", "ONCE", "SINCE", "PREVIOUS", "STRONG_PREVIOUS")


def parse(text: str) -> Formula:
    """Reads a formula, or definitions one a line with the formula last."""
    tree = as_written(text)
    if _steps_spelled_out(tree) > MAX_STEPS:
        raise FormulaError(f"The formula counts too many steps; the limit is {MAX_STEPS}.")
    formula = _converted(tree)
    if formula.size > MAX_NODES:
        raise FormulaError(f"The formula is too large when written out; the limit is {MAX_NODES:,} nodes.")
    return formula


def as_written(text: str) -> stl.Formula:
    """With its windows not yet spelled out, and each symbol as STL's `name > 0`."""
    return read(text, _Builder(text, {}), _TOKENS)


class _Tokens(LineJoiner):
    """Reads `R` as an operator and `GF` as two, which in STL are names."""

    operand = "a symbol or a formula"

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return super().process(part for token in stream for part in self._retyped(token))

    def _retyped(self, token: Token) -> list[Token]:
        if token.type == "NAME" and re.fullmatch("[FGX]+", token):
            return [token.update(_PREFIXES[letter], letter) for letter in token]
        return [token.update("UNTIL") if token.type == "NAME" and token in _RELEASE else token]


_TOKENS = _Tokens()


@v_args(inline=True)
class _Builder(Builder):
    """Refuses what only STL has. It leaves a symbol as STL's `name > 0`."""

    def name(self, token: Token) -> stl.Node:
        if glued := re.fullmatch(r"([FGX]+)([a-z]\d*)", token):  # which Spot reads as operators and a symbol
            raise self._error(token, f"Write '{glued[1]} {glued[2]}', or give this symbol another name.")
        return self._formula(token, super().name(token))

    def until(self, left: stl.Node, token: Token, window: Window | None, right: stl.Node, *more: Any) -> stl.Formula:
        if token in _RELEASE:
            left, right = stl.Not(self._formula(token, left)), stl.Not(self._formula(token, right))
            return self._checked(token, stl.Not(super().until(left, token, window, right, *more)))
        return super().until(left, token, window, right, *more)

    def bound(self, minus: Token | None, token: Token, unit: Token | None) -> Any:
        bound = super().bound(minus, token, unit)
        if unit or not (math.isinf(bound.value) or bound.value.is_integer()):
            raise self._error(token, "In LTL a window counts whole steps, as in F[0,5].")
        return bound

    def _formula(self, token: Token, node: stl.Node) -> stl.Formula:
        if isinstance(node, stl.Constant) and node.value in (0, 1):  # as Spot prints false and true
            return stl.Truth(bool(node.value))
        return super()._formula(token, node)

    def _term(self, token: Token, node: stl.Node) -> stl.Term:
        raise self._error(token, f"LTL has symbols, not numbers, so {str(token)!r} has no meaning in it.")

    def call(self, token: Token, *arguments: stl.Node) -> stl.Node:
        raise self._error(token, f"LTL has no function {str(token)!r}. Its operators are F, G, X, U, W and R.")

    def _checked(self, token: Token, node: Any) -> Any:
        if token.type in _PAST:
            raise self._error(token, f"{str(token)!r} looks into the past, which LTL here does not.")
        if isinstance(node, stl.Predicate) and not isinstance(node.left, stl.Signal):
            raise self._error(token, "LTL has symbols, not numbers. Write true or false.")
        return super()._checked(token, node)


def _steps_spelled_out(node: stl.Node) -> float:
    inner = max(map(_steps_spelled_out, node.children), default=0)
    if isinstance(node, stl.TimedUnary | stl.TimedBinary):
        return inner + (node.start_s if math.isinf(node.end_s) else node.end_s)
    return inner + isinstance(node, stl.Next)


def _converted(node: stl.Node) -> Formula:
    match node:
        case stl.Truth(value):
            return Truth(value)
        case stl.Predicate(stl.Signal(name)):
            return op.symbol(name)
        case stl.Or((stl.Always(held, 0, math.inf), stl.Until(left, right, 0, math.inf))) if held is left:  # W
            return op.release(goal := _converted(right), op.any_of([_converted(left), goal]))
    parts = [_converted(child) for child in node.children]
    match node:
        case stl.Not():
            return op.negation(parts[0])
        case stl.Or():
            return op.any_of(parts)
        case stl.Implies():
            return op.any_of([op.negation(parts[0]), parts[1]])
        case stl.Iff():
            return op.any_of([op.all_of(parts), op.all_of(map(op.negation, parts))])
        case stl.Next():
            return op.next_step(parts[0])
        case stl.Eventually(_, start, end):
            return _until_within(TRUE, parts[0], start, end)
        case stl.Always(_, start, end):
            return op.negation(_until_within(TRUE, op.negation(parts[0]), start, end))
        case stl.Until(_, _, start, end):
            return _until_within(parts[0], parts[1], start, end)
    return op.all_of(parts)


def _until_within(left: Formula, right: Formula, start: float, end: float) -> Formula:
    formula = op.until(left, right) if math.isinf(end) else FALSE
    for _ in range(0 if math.isinf(end) else int(end - start) + 1):
        formula = op.any_of([right, op.all_of([left, op.next_step(formula)])])
    for _ in range(int(start)):
        formula = op.all_of([left, op.next_step(formula)])
    return formula
