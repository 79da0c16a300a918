"""Q-learning, Double Q and SARSA, on three published ways to turn an LTL objective into rewards."""

from typing import NamedTuple

import numpy as np
from numba import njit

from logic_vla.ltl.learnability.product import Floats, Product, best_action, greedy, outcome

EPISODE_STEPS = 10
_DISCOUNT = 0.99999
_LAST_EXPLORATION = 0.1
_RATE_EPISODES = 10  # after which the learning rate has halved


class Scheme(NamedTuple):
    """What an accepting transition brings. Any other pays nothing."""

    reward: float
    discount: float
    ending: float  # the chance that it ends the episode with a reward of 1 instead


SCHEMES = {
    "bozkurt": Scheme(1 - 0.99, 0.99, 0.0),
    "hahn": Scheme(0.0, _DISCOUNT, 1 - 0.99),
    "sadigh": Scheme(1.0, _DISCOUNT, 0.0),
}
LEARNERS = "q-learning", "double-q", "sarsa"


def learned_policy(problem: Product, samples: int, rng: np.random.Generator, *, scheme: str, learner: str) -> Floats:
    return greedy(_learned_values(problem, samples, rng, SCHEMES[scheme], learner == "double-q", learner == "sarsa"))


@njit(cache=True)
def _learned_values(
    problem: Product, samples: int, rng: np.random.Generator, scheme: Scheme, is_double: bool, is_sarsa: bool
) -> Floats:
    """Double Q's two tables lie one after the other, and it acts on their sum."""
    successors, chances, outputs = problem.successors, problem.chances, problem.outputs
    states, actions, _ = successors.shape
    tables, sums = np.zeros((2 * states, actions)), np.zeros((states, actions))
    sample = episode = 0
    while sample < samples:
        rate = _RATE_EPISODES / (_RATE_EPISODES + episode)
        exploration = 1 - (1 - _LAST_EXPLORATION) * sample / samples
        state, action = 0, _behaviour(sums, 0, exploration, rng.random())
        for _ in range(min(EPISODE_STEPS, samples - sample)):
            sample += 1
            end = successors[state, action, outcome(chances, state, action, rng.random())]
            following = _behaviour(sums, end, exploration, rng.random())
            learning = states * (is_double and rng.random() < 0.5)
            judging = states - learning if is_double else 0
            chosen = following if is_sarsa else best_action(tables, learning + end, rng.random() if is_double else 0.0)
            target, is_over = _DISCOUNT * tables[judging + end, chosen], False
            if outputs[end] > 0:
                is_over = scheme.ending > 0 and rng.random() < scheme.ending
                target = 1.0 if is_over else scheme.reward + scheme.discount * tables[judging + end, chosen]
            tables[learning + state, action] += rate * (target - tables[learning + state, action])
            sums[state, action] = tables[state, action] + tables[states + state, action]
            if is_over:
                break
            state, action = end, following
        episode += 1
    return sums


@njit(cache=True, inline="always")
def _behaviour(values: Floats, state: int, exploration: float, draw: float) -> int:
    """Epsilon-greedy, from one draw between 0 and 1."""
    if draw < exploration:
        return int(draw / exploration * values.shape[1])
    return best_action(values, state, (draw - exploration) / (1 - exploration))
