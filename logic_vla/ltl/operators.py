"""Builds formulas, simplifying as it goes. Every rule holds whether or not symbols exclude each other."""

import functools
from collections.abc import Iterable
from operator import attrgetter

from logic_vla.ltl.formula import FALSE, TRUE, And, Formula, Junction, Literal, Next, Or, Release, Truth, Until

CACHE_SIZE = 1 << 17
_MAX_COMPARED = 32  # operands; comparing each pair of more would cost more than it saves


def symbol(name: str) -> Formula:
    return Literal(name, True)


def all_of(operands: Iterable[Formula]) -> Formula:
    return _join(And, frozenset(operands))


def any_of(operands: Iterable[Formula]) -> Formula:
    return _join(Or, frozenset(operands))


def next_step(operand: Formula) -> Formula:
    return operand if isinstance(operand, Truth) else Next(operand)


def until(left: Formula, right: Formula) -> Formula:
    is_redundant = isinstance(right, Truth) or left in (FALSE, right)
    return right if is_redundant or (isinstance(right, Until) and right.left is left) else Until(left, right)


def release(left: Formula, right: Formula) -> Formula:
    is_redundant = isinstance(right, Truth) or left in (TRUE, right)
    return right if is_redundant or (isinstance(right, Release) and right.left is left) else Release(left, right)


def eventually(operand: Formula) -> Formula:
    return until(TRUE, operand)


def always(operand: Formula) -> Formula:
    return release(FALSE, operand)


@functools.lru_cache(CACHE_SIZE)
def negation(formula: Formula) -> Formula:
    match formula:
        case Truth(value):
            return Truth(not value)
        case Literal(name, holds):
            return Literal(name, not holds)
        case Next(operand):
            return next_step(negation(operand))
        case Until(left, right):
            return release(negation(left), negation(right))
        case Release(left, right):
            return until(negation(left), negation(right))
    return (any_of if isinstance(formula, And) else all_of)(map(negation, formula.children))


@functools.lru_cache(CACHE_SIZE)
def implies(strong: Formula, weak: Formula) -> bool:
    """Whether the syntax shows that every run of `strong` satisfies `weak`. False may only mean that it does not."""
    if strong is weak or strong is FALSE or weak is TRUE:
        return True
    if isinstance(weak, And):
        return all(implies(strong, part) for part in weak.operands)
    if isinstance(strong, Or):
        return all(implies(part, weak) for part in strong.operands)
    return _strong_part_implies(strong, weak) or _implies_weak_part(strong, weak)


def _strong_part_implies(strong: Formula, weak: Formula) -> bool:
    if isinstance(strong, And):
        return any(implies(part, weak) for part in strong.operands)
    if isinstance(strong, Until):
        return implies(strong.left, weak.left if isinstance(weak, Until) else weak) and implies(strong.right, weak)
    if isinstance(strong, Next):
        return isinstance(weak, Next) and implies(strong.operand, weak.operand)
    return isinstance(strong, Release) and implies(strong.right, weak)


def _implies_weak_part(strong: Formula, weak: Formula) -> bool:
    if isinstance(weak, Or):
        return any(implies(strong, part) for part in weak.operands)
    if isinstance(weak, Release):
        releaser = strong.left if isinstance(strong, Release) else strong
        return implies(releaser, weak.left) and implies(strong, weak.right)
    return isinstance(weak, Until) and implies(strong, weak.right)


@functools.lru_cache(CACHE_SIZE)
def _join(kind: type[Junction], operands: frozenset[Formula]) -> Formula:
    neutral, decisive = (TRUE, FALSE) if kind is And else (FALSE, TRUE)
    flat = {part for operand in operands for part in (operand.operands if isinstance(operand, kind) else (operand,))}
    if decisive in flat or any(isinstance(part, Literal) and negation(part) in flat for part in flat):
        return decisive
    kept = sorted(flat - {neutral}, key=attrgetter("rank"))
    for part in list(kept) if len(kept) <= _MAX_COMPARED else ():
        for other in kept:
            if other is not part and (implies(other, part) if kind is And else implies(part, other)):
                kept.remove(part)
                break
    return kind(tuple(kept)) if len(kept) > 1 else kept[0] if kept else neutral
