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


def reduction(world: World, formula: ltl.Formula) -> FiniteHorizon:
    kind, horizon, _ = classification(formula)
    if kind != "finitary":
        raise InputError(f"{formula} has no horizon. {WHY_BOUND[kind]}")
    return FiniteHorizon(product(world, formula), int(horizon) - 1)  # the first letter is the start's


def learn(reduced: FiniteHorizon, samples: int, rng: np.random.Generator, delta: float = 0.1) -> Learned:
    problem = reduced.problem
    counts = _explored(problem, reduced.steps, samples, rng, delta)
    chances, errors = _model(problem, counts, delta)
    doubt = action_values(problem, chances, errors)[0].max()
    return Learned(greedy(action_values(problem, chances, problem.rewards)), min(2 * doubt, 1.0))


@njit(cache=True)
def _explored(problem: Product, steps: int, samples: int, rng: np.random.Generator, delta: float) -> NDArray[np.int64]:
    """Counts are kept for the world's states, since the machine is known. It plans again when one has doubled."""
    successors, chances, places, outputs = problem.successors, problem.chances, problem.places, problem.outputs
    counts = np.zeros((places.max() + 1, *successors.shape[1:]), np.int64)
    tries = np.zeros(counts.shape[:2], np.int64)
    is_stale = True
    while samples > 0:
        if is_stale:
            doubts, is_stale = action_values(problem, *_model(problem, counts, delta)), False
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
    return counts


@njit(cache=True)
def _model(problem: Product, counts: NDArray[np.int64], delta: float) -> tuple[Floats, Floats]:
    """Each step's estimated chances, and their error. What was never tried is taken to stay in its place."""
    places, actions, outcomes = counts.shape
    errors, tries = np.empty((places, actions)), counts.sum(axis=2)
    for place in range(places):
        for action in range(actions):
            errors[place, action] = _error(tries[place, action], places, actions, delta)
    chances, step_errors = np.zeros(problem.chances.shape), np.empty(problem.chances.shape)
    for state, place in enumerate(problem.places):
        for action in range(actions):
            for index in range(outcomes):
                count = counts[place, action, index] if tries[place, action] else index == outcomes - 1
                chances[state, action, index] = count / max(tries[place, action], 1)
                step_errors[state, action, index] = errors[place, action]
    return chances, step_errors


@njit(cache=True)
def _error(count: int, places: int, actions: int, delta: float) -> float:
    """Hoeffding's bound on each set of successors, with delta shared among the sets, the steps and every count."""
    tries = max(count, 0.5)
    return math.sqrt((places * math.log(2) + math.log(places * actions * tries * (tries + 1) / delta)) / (2 * tries))
