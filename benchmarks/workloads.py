"""Seeded formulas of the paper's templates and random flights, in a syntax that every engine reads."""

import random

import numpy as np
from numpy.typing import NDArray

PERIOD_S = 0.1
_HORIZON_S = 16


def template_formulas(count: int, seed: int, per_second: int = 1) -> list[str]:
    """One to three clauses of F, G, FG, GF, FGF or GFG that look at most 16 s ahead.

    `per_second` scales the bounds, for engines that count samples.
    """
    rng = random.Random(seed)

    def clause() -> str:
        operators = rng.choice(["F", "G", "FG", "GF", "FGF", "GFG"])
        text = f"{rng.choice('xyz')} {rng.choice('<>')} {rng.uniform(0, 3):.2f}"
        for operator in reversed(operators):
            start, end = sorted(rng.sample(range(_HORIZON_S // len(operators) + 1), 2))
            text = f"{operator}[{start * per_second},{end * per_second}]({text})"
        return text

    def formula() -> str:
        text = clause()
        for _ in range(rng.randrange(3)):
            text = f"({text}) {rng.choice(['and', 'or'])} ({clause()})"
        return text

    return [formula() for _ in range(count)]


def flights(traces: int, samples: int = 161) -> dict[str, NDArray[np.float64]]:
    rng = np.random.default_rng(0)
    return {name: 1.5 + 0.15 * rng.normal(size=(traces, samples)).cumsum(axis=1) for name in "xyz"}
