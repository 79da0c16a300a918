"""Seeded random formulas, and the definition of robustness written as plainly as possible to check the engines by."""

import functools
import math
import operator

import numpy as np
import pytest

from logic_vla.stl import formula as f

UNKNOWN = (-math.inf, math.inf)
HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "abs": abs, "neg": operator.neg}
EVERY_KIND = "not and or -> iff G F U X H O S Y s_prev"


def draw_formula(rng, depth, kinds=EVERY_KIND, unbounded=0.3, longest=4):
    """Fully parenthesised text over x, y and z, which rtamt can read too if `kinds` leaves out `true`."""

    def window():
        if rng.random() < unbounded:
            return f"[{rng.randint(1, 2)},inf]" if "true" in kinds and rng.random() < 0.2 else ""
        start = rng.choice([0, 0, rng.randint(0, longest)])
        return f"[{start},{start + rng.randint(0, longest)}]"

    def draw(depth):
        kind = rng.choice(kinds.split())
        if kind == "true":
            return rng.choice(["true", "false", "(2 > 1)", "(1 >= 1)"])
        if depth == 0 or rng.random() < 0.1:
            term = rng.choice(["x", "y", "z", "x", "y", "(x - y)", "abs(z)", "(x * z)"])
            return f"({term} {rng.choice(['<', '<=', '>', '>=', '>', '<', '==', '!=='])} {rng.choice('0012y')})"
        symbol = kind + (window() if kind in "GFUHOS" else "")
        if kind in ("and", "or", "->", "iff", "U", "S"):
            return f"({draw(depth - 1)} {symbol} {draw(depth - 1)})"
        return f"({symbol} {draw(depth - 1)})"

    return draw(depth)


def draw_signals(rng, samples, missing=0.0):
    """Small whole numbers, so that ties are common."""
    values = [[math.nan if rng.random() < missing else rng.randint(-3, 4) for _ in range(samples)] for _ in "xyz"]
    return dict(zip("xyz", np.array(values, float), strict=True))


def by_definition(formula, signals, finished, time=0):
    """(lower, upper, verdict) at a period of 1. The verdict comes from three-valued logic, not from the bounds."""
    lower, upper = _interval(formula, signals, finished, time, truth=False)
    surely, possibly = _interval(formula, signals, finished, time, truth=True)
    return lower, upper, "satisfied" if surely > 0 else "violated" if possibly < 0 else "pending"


def _interval(formula, signals, finished, time, truth):
    samples = len(signals["x"])

    def number(term, t):
        if isinstance(term, f.Arithmetic):
            return ARITHMETIC[term.function](*(number(argument, t) for argument in term.arguments))
        return term.value if isinstance(term, f.Constant) else signals[term.name][t] if t < samples else math.nan

    def negated(bounds):
        return -bounds[1], -bounds[0]

    def best(options):
        return tuple(max(side) for side in zip((-math.inf, -math.inf), *options, strict=True))

    def worst(options):
        return negated(best(map(negated, options)))

    def reach(node, t, hold, goal):
        past = isinstance(node, f.Once | f.Historically | f.Since)
        is_open = math.isinf(node.end_s) and not past
        end = min(node.end_s, t) if past else samples - 1 - t if is_open else node.end_s
        options, held = [], (math.inf, math.inf)
        for step in range(int(max(end + 1, node.start_s if is_open else 0))):
            when = t - step if past else t + step
            if step >= node.start_s:
                options.append(worst([held, goal(when)]))
            held = worst([held, hold(when)])
        if is_open and (not finished or t + node.start_s >= samples):
            options.append(worst([held, UNKNOWN]))
        return best(options)

    nodes = {id(node): node for node in f.walk(formula)}

    def at(node, t):
        return remembered(id(node), t)

    @functools.cache
    def remembered(key, t):
        match node := nodes[key]:
            case f.Truth(value):
                return (math.inf, math.inf) if value else (-math.inf, -math.inf)
            case f.Predicate(left, comparison, right):
                a, b = number(left, t), number(right, t)
                margin = {"==": -abs(a - b), "!=": abs(a - b)}.get(comparison, a - b if ">" in comparison else b - a)
                value = (1 if HOLDS[comparison](a, b) else -1) if truth else margin
                return UNKNOWN if math.isnan(margin) else (value, value)
            case f.Not(operand):
                return negated(at(operand, t))
            case f.Junction(operands):
                return (worst if isinstance(node, f.And) else best)(at(operand, t) for operand in operands)
            case f.Implies(left, right):
                return best([negated(at(left, t)), at(right, t)])
            case f.Iff(left, right):
                a, b = at(left, t), at(right, t)
                return worst([best([negated(a), b]), best([a, negated(b)])])
            case f.Next(operand):
                return at(operand, t + 1)
            case f.Previous(operand, strong):
                return at(operand, t - 1) if t else best([]) if strong else worst([])
            case f.Eventually(operand) | f.Once(operand):
                return reach(node, t, lambda _: worst([]), lambda when: at(operand, when))
            case f.Always(operand) | f.Historically(operand):
                return negated(reach(node, t, lambda _: worst([]), lambda when: negated(at(operand, when))))
        return reach(node, t, lambda when: at(node.left, when), lambda when: at(node.right, when))

    return at(formula, time)


@pytest.fixture
def random_formula():
    return draw_formula


@pytest.fixture
def random_signals():
    return draw_signals


@pytest.fixture
def definition():
    return by_definition
