"""The syntax tree: frozen, hashable nodes. A `Term` is a number at each sample; a `Formula` holds or fails there.

The parser spells `xor`, `unless`, `rise`, `fall`, `1 < x < 2` and a bare number (`x` for `x > 0`) with these nodes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from logic_vla.stl.regions import Region

Function = Literal["+", "-", "*", "/", "^", "neg", "abs", "sqrt", "exp", "min", "max"]
Comparison = Literal["<", "<=", ">", ">=", "==", "!="]


class Node:
    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def __str__(self) -> str:
        from logic_vla.stl.printing import to_text  # which needs the classes below

        return to_text(self)


class Term(Node):
    pass


class Formula(Node):
    pass


@dataclass(frozen=True)
class Constant(Term):
    value: float


@dataclass(frozen=True)
class Signal(Term):
    name: str


@dataclass(frozen=True)
class Arithmetic(Term):
    """`neg`, `abs`, `sqrt` and `exp` take one argument, and the others two."""

    function: Function
    arguments: tuple[Term, ...]

    @property
    def children(self) -> tuple[Term, ...]:
        return self.arguments


@dataclass(frozen=True)
class RegionMeasure(Term):
    """`dist` is the distance to the region, 0 inside it; `inside` is the signed depth, negative outside."""

    measure: Literal["dist", "inside"]
    name: str
    region: Region


@dataclass(frozen=True)
class Truth(Formula):
    value: bool


@dataclass(frozen=True)
class Predicate(Formula):
    left: Term
    comparison: Comparison
    right: Term

    @property
    def children(self) -> tuple[Term, Term]:
        return self.left, self.right


@dataclass(frozen=True)
class Unary(Formula):
    operand: Formula

    @property
    def children(self) -> tuple[Formula]:
        return (self.operand,)


@dataclass(frozen=True)
class Binary(Formula):
    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, Formula]:
        return self.left, self.right


@dataclass(frozen=True)
class Junction(Formula):
    """Two or more operands."""

    operands: tuple[Formula, ...]

    @property
    def children(self) -> tuple[Formula, ...]:
        return self.operands


@dataclass(frozen=True)
class TimedUnary(Unary):
    """Looks from `start_s` to `end_s` seconds away, both included. An unbounded operator ends at infinity."""

    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class TimedBinary(Binary):
    """`right` holds somewhere in the window, and `left` from now up to, but not at, that sample."""

    start_s: float = 0.0
    end_s: float = math.inf


class Not(Unary):
    pass


class And(Junction):
    pass


class Or(Junction):
    pass


class Implies(Binary):
    pass


class Iff(Binary):
    pass


class Always(TimedUnary):
    pass


class Eventually(TimedUnary):
    pass


class Until(TimedBinary):
    pass


class Next(Unary):
    pass


class Historically(TimedUnary):
    pass


class Once(TimedUnary):
    pass


class Since(TimedBinary):
    pass


@dataclass(frozen=True)
class Previous(Unary):
    """At the first sample the weak form holds and the strong form fails."""

    strong: bool = False


def walk(node: Node) -> Iterator[Node]:
    """Every formula and term in the tree, each before its children."""
    yield node
    for child in node.children:
        yield from walk(child)


def signal_names(node: Node) -> tuple[str, ...]:
    """The signals that it reads, sorted. A region reads `x`, `y` and, in three dimensions, `z`."""
    names: set[str] = set()
    for part in walk(node):
        if isinstance(part, Signal):
            names.add(part.name)
        elif isinstance(part, RegionMeasure):
            names.update(part.region.axes)
    return tuple(sorted(names))


def horizon(node: Node, period: float = 0.1) -> float:
    """How many seconds ahead it looks; infinity if unbounded. `period` matters only to `next` and `prev`."""
    inner = max((horizon(child, period) for child in node.children), default=0.0)
    match node:
        case Always() | Eventually() | Until():
            return round(inner + node.end_s, 12)
        case Next():
            return round(inner + period, 12)
        case Historically() | Once():
            return max(0.0, round(inner - node.start_s, 12))
        case Previous():
            return max(0.0, round(inner - period, 12))
    return inner


def clauses(formula: Formula) -> tuple[Formula, ...]:
    """The requirements that the top-level `and` joins."""
    if isinstance(formula, And):
        return tuple(clause for operand in formula.operands for clause in clauses(operand))
    return (formula,)
