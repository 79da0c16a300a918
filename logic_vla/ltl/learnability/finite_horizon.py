"""A finitary formula as a finite-horizon reward problem, and a PAC learner for it.

The learner counts transitions, explores where its model is least sure, and returns the best policy of that model, as
reward-free UCRL does. A step's chances are off by at most `_error` in total variation, with probability 1 - delta for
all steps and counts at once. Values lie in [0, 1], so any policy's value is off by at most the errors summed along its
episode, and the returned policy is within twice the largest such sum of the best. That sum has at most `steps` terms,
each falling as its count grows, so the samples needed for a given epsilon do not depend on the chances.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from logic_vla import ltl
from logic_vla.errors import InputError
from logic_vla.ltl.classes import classification
from logic_vla.ltl.learnability.product import Floats, Product, action_values, best_action, greedy, outcome, product
from logic_vla.ltl.learnability.worlds import World
from logic_vla.stl.bounding import WHY_BOUND


class FiniteHorizon(NamedTuple):
    """A policy's expected reward over `steps` steps is its chance of satisfying the formula."""

    problem: Product
    steps: int


class Learned(NamedTuple):
    policy: Floats
    epsilon: float  # with probability 1 - delta, no policy is better by more than this


class _Model(NamedTuple):
    counts: NDArray[np.int64]  # (places, actions, outcomes): for the world's states, since the machine is known
    tries: NDArray[np.int64]  # (places, actions)
    chances: Floats  # estimated, and shaped like the product's
    errors: Floats
    delta: float


def reduction(world: World, formula: ltl.Formula) -> FiniteHorizon:
    kind, horizon, _ = classification(formula)
    if kind != "finitary":
        raise InputError(f"{formula} has no horizon. {WHY_BOUND[kind]}")
    return FiniteHorizon(product(world, formula), int(horizon) - 1)  # the first letter is the start's


def learn(reduced: FiniteHorizon, samples: int, rng: np.random.Generator, delta: float = 0.1) -> Learned:
    problem = reduced.problem
    counts = np.zeros((problem.places.max() + 1, *problem.chances.shape[1:]), np.int64)
    model = _Model(counts, counts.sum(axis=2), np.zeros_like(problem.chances), np.zeros_like(problem.chances), delta)
    _explore(problem, model, reduced.steps, samples, rng)
    doubt = _refit(problem, model)[0].max()
    return Learned(greedy(action_values(problem, model.chances, problem.rewards)), min(2 * doubt, 1.0))


@njit(cache=True)
def _explore(problem: Product, model: _Model, steps: int, samples: int, rng: np.random.Generator) -> None:
    """It plans again whenever a count has doubled."""
    successors, chances, places, outputs = problem.successors, problem.chances, problem.places, problem.outputs
    counts, tries, is_stale = model.counts, model.tries, True
    while samples > 0:
        if is_stale:
            doubts, is_stale = _refit(problem, model), False
        state = 0
        for _ in range(min(steps, samples)):
            samples -= 1
            place, action = places[state], best_action(doubts, state, rng.random())
            index = outcome(chances, state, action, rng.random())
            counts[place, action, index] += 1
            tries[place, action] += 1
            is_stale |= tries[place, action] & (tries[place, action] - 1) == 0
            state = successors[state, action, index]
            if outputs[state] != 0:
                break


@njit(cache=True)
def _refit(problem: Product, model: _Model) -> Floats:
    """Returns the largest sum of errors after each action. What was never tried is taken to stay in its place."""
    places, actions, outcomes = model.counts.shape
    for state, place in enumerate(problem.places):
        for action in range(actions):
            tries = model.tries[place, action]
            error = _error(tries, places, actions, model.delta)
            for index in range(outcomes):
                chance = model.counts[place, action, index] / tries if tries else 1.0 * (index == outcomes - 1)
                model.chances[state, action, index], model.errors[state, action, index] = chance, error
    return action_values(problem, model.chances, model.errors)


@njit(cache=True)
def _error(count: int, places: int, actions: int, delta: float) -> float:
    """Hoeffding's bound on each set of successors, with delta shared among the sets, the steps and every count."""
    tries = max(count, 0.5)
    return math.sqrt((places * math.log(2) + math.log(places * actions * tries * (tries + 1) / delta)) / (2 * tries))
