"""Parse trees to formulas: resolves names, folds constants, spells out shorthand and enforces the limits."""

import difflib
import functools
import math
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple, cast

from lark import Token, v_args
from lark.visitors import Transformer_NonRecursive

from logic_vla.errors import choices_hint
from logic_vla.stl import formula as f
from logic_vla.stl.errors import FormulaSyntaxError
from logic_vla.stl.limits import MAX_DEPTH, MAX_NODES, MAX_SECONDS
from logic_vla.stl.regions import Region

_FOLD: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "neg": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "min": min,
    "max": max,
}
_ARITY = {"abs": 1, "sqrt": 1, "exp": 1, "pow": 2, "min": 2, "max": 2, "dist": 1, "inside": 1, "rise": 1, "fall": 1}
_SPELLINGS = {
    "−": "-",
    "×": "*",
    "·": "*",
    "**": "^",
    "pow": "^",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "!==": "!=",
    "~=": "!=",
}
_TIMED = {"ALWAYS": f.Always, "EVENTUALLY": f.Eventually, "HISTORICALLY": f.Historically, "ONCE": f.Once}
_UNIT_EXPONENTS = {"s": 0, "ms": -3, "us": -6, "ns": -9}
_OPERATOR_WORDS = "always eventually until unless next historically once since prev not and or implies iff xor G F U"

Window = tuple[float, float]


def near_operator_hint(word: str) -> str:
    known = {name.lower(): name for name in _OPERATOR_WORDS.split()}
    near = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {known[near[0]]!r}?" if near else ""


class _Bound(NamedTuple):
    token: Token
    value: float
    unit: str | None

    def seconds(self, default_unit: str | None) -> float:
        # In decimal, so that 300ms is the same float as 0.3.
        return float(Decimal(repr(self.value)).scaleb(_UNIT_EXPONENTS[self.unit or default_unit or "s"]))


class _Extent(NamedTuple):
    node: f.Node  # held so that its id stays its own
    depth: int
    size: int
    reach_s: float


@v_args(inline=True)
class Builder(Transformer_NonRecursive[Token, f.Formula]):
    """Each public method builds the grammar's rule of the same name."""

    def __init__(self, text: str, regions: Mapping[str, Region]) -> None:
        super().__init__()
        self._text, self._regions = text, regions
        self._defined: dict[str, f.Node] = {}
        self._signals: set[str] = set()
        self._outputs = {"out"}
        self._extents: dict[int, _Extent] = {}
        self._latest = Token("", "")

    def start(self, *statements: tuple[Token, f.Node] | None) -> f.Formula:
        stated = [statement for statement in statements if statement]
        if not stated:
            raise self._error(self._latest, "There are declarations but no formula.")
        *earlier, (token, value) = stated
        for other, _ in earlier:
            if other.type != "DEFINED":
                raise self._error(other, "Only the last line counts. Join this one with 'and', or name it: a = ...")
        if token.type == "DEFINED" and _is_plain_number(value) and token not in self._outputs:
            raise self._error(token, f"This defines {str(token)!r} as a number. Write '==' to compare.")
        return self._checked(token, _positive(value) if isinstance(value, f.Term) else value)

    def result(self, value: f.Node) -> tuple[Token, f.Node]:
        return self._latest.update("", ""), value

    def definition(self, name: Token, value: f.Node) -> tuple[Token, f.Node]:
        if name in self._defined or name in self._signals:
            raise self._error(name, f"{str(name)!r} is already in use, so it cannot be defined here.")
        self._defined[str(name)] = value
        return name, value

    def constant(self, declaration: Token, value: f.Node) -> None:
        if not isinstance(value, f.Constant):
            raise self._error(declaration, "A constant must be a number.")
        self.definition(declaration.update(value=declaration.split()[-1]), value)

    def variable(self, declaration: Token) -> None:
        if not declaration.startswith("input"):
            self._outputs.add(declaration.split()[-1])

    def header(self, _: Token) -> None:
        pass

    def xor(self, left: f.Node, token: Token, right: f.Node, *more: Any) -> f.Formula:
        same = self.iff(left, token, right, *more)
        if isinstance(same, f.Predicate):
            return f.Predicate(same.left, "!=", same.right)
        return self._checked(token, f.Not(same))

    def iff(self, left: f.Node, token: Token, right: f.Node, *more: Any) -> f.Formula:
        self._refuse_chain(more)
        if _is_plain_number(left) and _is_plain_number(right):  # as in rtamt, for flags
            return self._checked(token, f.Predicate(self._term(token, left), "==", self._term(token, right)))
        return self._checked(token, f.Iff(self._formula(token, left), self._formula(token, right)))

    def implies(self, left: f.Node, token: Token, right: f.Node, *more: Any) -> f.Formula:
        self._refuse_chain(more)
        return self._checked(token, f.Implies(self._formula(token, left), self._formula(token, right)))

    def disjunction(self, *parts: Any) -> f.Formula:
        return self._checked(parts[1], f.Or(tuple(self._formula(parts[1], part) for part in parts[::2])))

    def conjunction(self, *parts: Any) -> f.Formula:
        return self._checked(parts[1], f.And(tuple(self._formula(parts[1], part) for part in parts[::2])))

    def until(self, left: f.Node, token: Token, window: Window | None, right: f.Node, *more: Any) -> f.Formula:
        self._refuse_chain(more)
        hold, goal = self._formula(token, left), self._formula(token, right)
        strong = (f.Since if token.type == "SINCE" else f.Until)(hold, goal, *(window or ()))
        return self._checked(
            token, f.Or((f.Always(hold, 0.0, strong.end_s), strong)) if token.type == "UNLESS" else strong
        )

    def timed(self, token: Token, window: Window | None, operand: f.Node) -> f.Formula:
        return self._checked(token, _TIMED[token.type](self._formula(token, operand), *(window or ())))

    def untimed(self, token: Token, operand: f.Node) -> f.Formula:
        inner = self._formula(token, operand)
        if token.type in ("NOT", "NEXT"):
            return self._checked(token, f.Not(inner) if token.type == "NOT" else f.Next(inner))
        return self._checked(token, f.Previous(inner, strong=token.type == "STRONG_PREVIOUS"))

    def comparison(self, *parts: Any) -> f.Formula:
        links = tuple(
            f.Predicate(self._term(token, left), cast(f.Comparison, _spelling(token)), self._term(token, right))
            for token, (left, right) in zip(parts[1::2], pairwise(parts[::2]), strict=True)
        )
        if len(links) > 1 and {link.comparison[0] for link in links} not in ({"<"}, {">"}):
            raise self._error(parts[3], "A chain of comparisons must run one way, like 1 < x < 2. Use 'and'.")
        return self._checked(parts[1], f.And(links) if len(links) > 1 else links[0])

    def arithmetic(self, left: f.Node, token: Token, right: f.Node) -> f.Term:
        return self._apply(token, _spelling(token), left, right)

    def sign(self, token: Token, operand: f.Node) -> f.Term:
        return self._term(token, operand) if token == "+" else self._apply(token, "neg", operand)

    def number(self, token: Token) -> f.Constant:
        self._latest = token
        if math.isinf(float(token)):
            raise self._error(token, "This number is too large.")
        return f.Constant(float(token))

    def truth(self, token: Token) -> f.Truth:
        self._latest = token
        return f.Truth(token.lower() in ("true", "⊤"))

    def name(self, token: Token) -> f.Node:
        self._latest = token
        if token in self._defined:
            return self._defined[token]
        if token.lower() in ("inf", "nan", "∞"):
            raise self._error(token, "Only finite numbers can be compared.")
        self._signals.add(str(token))
        return f.Signal(str(token))

    def call(self, token: Token, *arguments: f.Node) -> f.Node:
        if token not in _ARITY:
            hint = choices_hint(token, [*_ARITY, *_OPERATOR_WORDS.split()])
            raise self._error(token, f"Unknown function {str(token)!r}. {hint}")
        if token in ("min", "max") and len(arguments) > 2:
            return functools.reduce(lambda left, right: self.call(token, left, right), arguments)
        if len(arguments) != _ARITY[token]:
            raise self._error(token, f"{token} takes {_ARITY[token]} argument(s), not {len(arguments)}.")
        if token in ("dist", "inside"):
            return self._measure(token, arguments[0])
        if token in ("rise", "fall"):
            holds = self._formula(token, arguments[0])
            now, before = (holds, f.Not(holds)) if token == "rise" else (f.Not(holds), holds)
            return self._checked(token, f.And((now, f.Previous(before))))
        return self._apply(token, _spelling(token), *arguments)

    def window(self, start: _Bound, end: _Bound) -> Window:
        # A bound without a unit is in seconds, but rtamt would give it the other bound's unit.
        readings = {(start.seconds(unit), end.seconds(unit)) for unit in ("s", start.unit or end.unit)}
        ordered = [reading for reading in readings if reading[0] <= reading[1] and math.isfinite(reading[0])]
        if len(ordered) != 1:
            raise self._error(
                start.token, "Give both bounds a unit." if ordered else "The window ends before it starts."
            )
        return ordered[0]

    def bound(self, minus: Token | None, token: Token, unit: Token | None) -> _Bound:
        value = self.number(token) if token.type == "NUMBER" else self._defined.get(token)
        if token.lower() in ("inf", "∞"):
            value = f.Constant(math.inf)
        if not isinstance(value, f.Constant):
            raise self._error(token, f"A bound is a number or a constant, as in: const float {token} = 5")
        if minus or value.value < 0:
            raise self._error(minus or token, "A bound cannot be negative. H, O and S look into the past.")
        if unit and unit not in _UNIT_EXPONENTS:
            raise self._error(unit, f"Unknown unit {str(unit)!r}. Choose from: {', '.join(_UNIT_EXPONENTS)}.")
        return _Bound(token, value.value, unit)

    def _measure(self, token: Token, argument: f.Node) -> f.Term:
        if not isinstance(argument, f.Signal):
            raise self._error(token, f"{token} takes the name of a region.")
        if argument.name not in self._regions:
            hint = choices_hint(argument.name, self._regions) if self._regions else "No regions were given."
            raise self._error(self._latest, f"Unknown region {argument.name!r}. {hint}")
        return f.RegionMeasure("dist" if token == "dist" else "inside", argument.name, self._regions[argument.name])

    def _apply(self, token: Token, function: str, *arguments: f.Node) -> f.Term:
        terms = tuple(self._term(token, argument) for argument in arguments)
        values = [term.value for term in terms if isinstance(term, f.Constant)]
        if len(values) < len(terms):
            return self._checked(token, f.Arithmetic(cast(f.Function, function), terms))
        try:
            value = _FOLD[function](*values)
        except (ArithmeticError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise self._error(token, "This does not give a finite number.")
        return f.Constant(value)

    def _term(self, token: Token, node: f.Node) -> f.Term:
        if not isinstance(node, f.Term):
            raise self._error(token, f"{str(token)!r} needs a number or a signal, but is given a formula.")
        return node

    def _formula(self, token: Token, node: f.Node) -> f.Formula:
        if isinstance(node, f.Constant):
            raise self._error(token, f"{str(token)!r} needs a formula, but is given only the number {node}.")
        return _positive(node) if isinstance(node, f.Term) else cast(f.Formula, node)

    def _refuse_chain(self, more: tuple[Any, ...]) -> None:
        if more:
            raise self._error(more[0], f"Add parentheses to say how {str(more[0])!r} groups: tools differ on it.")

    def _checked(self, token: Token, node: Any) -> Any:
        extent = self._extent(node)
        if extent.depth > MAX_DEPTH:
            raise self._error(token, f"The formula is nested too deeply; the limit is {MAX_DEPTH} levels.")
        if extent.size > MAX_NODES:
            raise self._error(token, f"The formula is too large when written out; the limit is {MAX_NODES:,} nodes.")
        if extent.reach_s > MAX_SECONDS:
            raise self._error(token, f"The horizon is too long; the limit is {MAX_SECONDS:,} s.")
        return node

    def _extent(self, node: f.Node) -> _Extent:
        """Remembered by identity, since definitions can share subtrees that would take for ever to walk."""
        if id(node) not in self._extents:
            inner = [self._extent(child) for child in node.children] or [_Extent(node, 0, 0, 0.0)]
            size, reach_s = 1 + sum(part.size for part in inner), max(part.reach_s for part in inner)
            if isinstance(node, f.TimedUnary | f.TimedBinary):
                reach_s += node.start_s if math.isinf(node.end_s) else node.end_s
            if isinstance(node, f.Iff):
                size *= 2
            elif isinstance(node, f.TimedBinary) and node.start_s > 0:
                size += inner[0].size
            self._extents[id(node)] = _Extent(node, 1 + max(part.depth for part in inner), size, reach_s)
        return self._extents[id(node)]

    def _error(self, token: Token, problem: str) -> FormulaSyntaxError:
        return FormulaSyntaxError(problem, self._text, token.start_pos or 0)


def _spelling(token: Token) -> str:
    return _SPELLINGS.get(token, str(token))


def _positive(term: f.Term) -> f.Formula:
    return f.Predicate(term, ">", f.Constant(0.0))


def _is_plain_number(node: f.Node) -> bool:
    """`inside(name)` is a number too, but reads as a statement."""
    return isinstance(node, f.Term) and not isinstance(node, f.RegionMeasure)
