"""The Monte Carlo estimate of the PAC probability: how often a learner ends within epsilon of the best policy."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from logic_vla import ltl
from logic_vla.ltl.learnability import finite_horizon
from logic_vla.ltl.learnability.product import Floats, Product, best_satisfaction, product, satisfaction
from logic_vla.ltl.learnability.temporal_difference import EPISODE_STEPS, learned_policy
from logic_vla.ltl.learnability.worlds import World, grid, twins

EPSILON = 0.1
WANTED = 0.9  # the PAC probability at which the samples needed are read
PAC_LEARNER = "pac"


class Experiment(NamedTuple):
    worlds: Callable[[float], Sequence[World]]  # runs alternate among them
    goal: str
    chances: list[float]
    samples: list[int]
    floor: Callable[[float], float] | None = None  # the samples that any learner needs, at a chance p

    @property
    def formulas(self) -> tuple[str, str]:
        """The objective, and its finitary form."""
        return f"F {self.goal}", f"F[0,{EPISODE_STEPS}] {self.goal}"


def _sizes(first: int, last: int) -> list[int]:
    return np.geomspace(first, last, 21).round().astype(int).tolist()


def _twins_floor(p: float) -> float:
    """The samples that any learner needs for `F h`: until it sees a step leave g, it can only guess between twins."""
    return math.log(2 * (1 - WANTED)) / math.log1p(-p)


EXPERIMENTS = {
    "twins": Experiment(twins, "h", np.geomspace(0.1, 0.001, 5).tolist(), _sizes(10, 100_000), _twins_floor),
    "grid": Experiment(lambda p: [grid(p)], "goal", np.geomspace(0.9, 0.6, 5).tolist(), _sizes(3540, 150_000)),
}


class Method(NamedTuple):
    formula: str
    learner: str
    scheme: str | None  # None for the PAC learner, whose rewards are the reduction's


class Estimate(NamedTuple):
    samples: int
    probability: float
    standard_error: float
    runs: int


@dataclass(frozen=True)
class Curve:
    method: Method
    p: float
    estimates: list[Estimate]

    @property
    def samples_needed(self) -> float | None:
        """Where it rises past WANTED for the last time, on a log scale. None if it ends below."""
        below = [index for index, each in enumerate(self.estimates) if each.probability < WANTED]
        if not below:
            return self.estimates[0].samples
        if below[-1] == len(self.estimates) - 1:
            return None
        low, high = self.estimates[below[-1] : below[-1] + 2]
        share = (WANTED - low.probability) / (high.probability - low.probability)
        return low.samples * (high.samples / low.samples) ** share


def curve(
    experiment: Experiment, method: Method, p: float, standard_error: float, seed: int, advance: Callable[[str], None]
) -> Curve:
    """A curve's random numbers depend on the seed and on itself, not on which others are run."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{tuple(method)} {p:.6g}".encode())])
    learners = [_learner(world, method) for world in experiment.worlds(p)]
    bars = [best_satisfaction(problem) - EPSILON for problem, _ in learners]

    def succeeds(samples: int, run: int) -> bool:
        problem, learn = learners[run % len(learners)]
        return satisfaction(problem, learn(samples, rng)) >= bars[run % len(learners)]

    estimates = []
    for samples in experiment.samples:
        estimates.append(Estimate(samples, *share_of(partial(succeeds, samples), standard_error)))
        advance(f"{method.formula}, {method.learner}, p = {p:.2g}")
    return Curve(method, p, estimates)


def share_of(succeeds: Callable[[int], bool], standard_error: float) -> tuple[float, float, int]:
    """The share of runs that succeed, its standard error and the number of runs.

    The error counts two more runs of each kind, so that a few that agree do not pass for certainty.
    """
    successes, runs, error = 0, 0, math.inf
    while error > standard_error:
        successes, runs = successes + succeeds(runs), runs + 1
        smoothed = (successes + 2) / (runs + 4)
        error = math.sqrt(smoothed * (1 - smoothed) / runs)
    return successes / runs, error, runs


def _learner(world: World, method: Method) -> tuple[Product, Callable[[int, np.random.Generator], Floats]]:
    formula = ltl.parse(method.formula)
    if method.scheme is None:
        reduced = finite_horizon.reduction(world, formula)
        return reduced.problem, lambda samples, rng: finite_horizon.learn(reduced, samples, rng, 1 - WANTED).policy
    problem = product(world, formula)
    return problem, partial(learned_policy, problem, scheme=method.scheme, learner=method.learner)
