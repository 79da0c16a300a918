"""LTL formulas in negation normal form. `F a` is `true U a`, and `G a` is `false R a`.

Nodes are interned: equal formulas are one object, so comparing and hashing take no time. Build them with the functions
of `operators.py`, which simplify; the classes are for `match`.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakValueDictionary


class _Interned(type):
    _nodes: ClassVar[WeakValueDictionary[tuple[Any, ...], Any]] = WeakValueDictionary()

    def __call__(cls, *fields: Any) -> Any:
        key = (cls, *fields)
        node = cls._nodes.get(key)
        if node is None:
            node = cls._nodes[key] = super().__call__(*fields)
        return node


class Formula(metaclass=_Interned):
    __match_args__: ClassVar[tuple[str, ...]] = ()

    @property
    def children(self) -> tuple["Formula", ...]:
        return ()

    @cached_property
    def rank(self) -> int:
        """Orders operands the same way in every process."""
        label = type(self).__name__ if self.children else str(self)
        return hash((zlib.crc32(label.encode()), *(child.rank for child in self.children)))

    @cached_property
    def size(self) -> int:
        """Nodes when written out, where a shared subformula counts each time."""
        return 1 + sum(child.size for child in self.children)

    def __str__(self) -> str:
        return _text(self)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, name) for name in self.__match_args__)


@dataclass(frozen=True, eq=False)
class Truth(Formula):
    value: bool


@dataclass(frozen=True, eq=False)
class Literal(Formula):
    """A symbol if `holds`, and otherwise its negation."""

    name: str
    holds: bool


@dataclass(frozen=True, eq=False)
class Junction(Formula):
    """Two or more operands, in order of rank."""

    operands: tuple[Formula, ...]

    @property
    def children(self) -> tuple[Formula, ...]:
        return self.operands


@dataclass(frozen=True, eq=False)
class Next(Formula):
    operand: Formula

    @property
    def children(self) -> tuple[Formula]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Binary(Formula):
    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, Formula]:
        return self.left, self.right


class And(Junction):
    pass


class Or(Junction):
    pass


class Until(Binary):
    """`right` holds at some step, and `left` at every step before it."""


class Release(Binary):
    """`right` holds up to and at the first step where `left` does, or for ever."""


TRUE: Formula = Truth(True)
FALSE: Formula = Truth(False)


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Each distinct one once, the formula itself first."""
    seen, pending = {formula}, [formula]
    while pending:
        yield (node := pending.pop())
        for child in node.children:
            if child not in seen:
                seen.add(child)
                pending.append(child)


def symbols_of(formula: Formula) -> tuple[str, ...]:
    return tuple(sorted({node.name for node in subformulas(formula) if isinstance(node, Literal)}))


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.operands if isinstance(formula, And) else (formula,)


def is_co_safe(formula: Formula) -> bool:
    """By its syntax: nothing must last for ever, so every run that satisfies it shows so after finitely many steps."""
    return not any(isinstance(node, Release) for node in subformulas(formula))


def is_safe(formula: Formula) -> bool:
    """By its syntax: nothing is awaited, so every run that violates it shows so after finitely many steps."""
    return not any(isinstance(node, Until) for node in subformulas(formula))


def _text(formula: Formula) -> str:
    match formula:
        case Truth(value):
            return "true" if value else "false"
        case Literal(name, holds):
            return name if holds else f"!{name}"
        case Next(operand):
            return f"X{_operand(operand, ' ')}"
        case Until(Truth(True), operand):
            return f"F{_operand(operand, ' ')}"
        case Release(Truth(False), operand):
            return f"G{_operand(operand, ' ')}"
        case Binary(left, right):
            return f"{_operand(left)} {'U' if isinstance(formula, Until) else 'R'} {_operand(right)}"
    texts = sorted(map(_operand, formula.children), key=lambda text: (" " in text, text))
    return (" & " if isinstance(formula, And) else " | ").join(texts)


def _operand(formula: Formula, gap: str = "") -> str:
    is_loose = isinstance(formula, Junction) or (isinstance(formula, Binary) and not isinstance(formula.left, Truth))
    return f"({_text(formula)})" if is_loose else gap + _text(formula)
