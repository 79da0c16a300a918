"""A world and a co-safe formula as one MDP with rewards, whose total is the chance of satisfying the formula."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from logic_vla import ltl
from logic_vla.errors import InputError
from logic_vla.ltl.learnability.worlds import World

Floats = NDArray[np.float64]

_SETTLED = 1e-10  # the largest change of a value in the last sweep


class Product(NamedTuple):
    """A state is a state of the world and one of the formula's Moore machine. State 0 is the start."""

    successors: NDArray[np.int64]  # (states, actions, outcomes)
    chances: Floats  # the same. A learner sees them only through `outcome`
    rewards: Floats  # the same: 1 for the step that satisfies the formula
    places: NDArray[np.int64]  # (states,): in the world
    outputs: NDArray[np.int8]  # (states,): the machine's


def product(world: World, formula: ltl.Formula) -> Product:
    if not ltl.is_co_safe(formula):
        raise InputError(f"{formula} is not co-safe, so no single step can be rewarded for satisfying it.")
    symbols = ltl.symbols_of(formula)
    machine = ltl.moore_machine(formula, symbols, exclusive=False)
    letters = [machine.letters.index(label.intersection(symbols)) for label in world.labels]
    after = machine.transitions[:, letters].tolist()
    states = [(0, after[0][0])]

    def number(place: int, memory: int) -> int:
        if (state := (place, after[memory][place])) not in states:
            states.append(state)
        return states.index(state)

    successors = np.array(  # `states` grows meanwhile
        [[[number(end, memory) for end in ends] for ends in world.successors[place]] for place, memory in states],
        np.int64,
    )
    places, memories = np.array(states, np.int64).T
    outputs = machine.outputs[memories]
    if outputs[0]:
        raise InputError(f"The start alone decides {formula}, so there is nothing to learn.")
    rewards = (outputs[successors] > 0) & (outputs == 0)[:, None, None]
    return Product(successors, world.chances[places], rewards.astype(np.float64), places.copy(), outputs)


def satisfaction(problem: Product, policy: Floats) -> float:
    """The exact chance that a policy, given as each action's chance in each state, satisfies the formula."""
    weighted = (problem.chances * policy[:, :, None]).reshape(len(policy), 1, -1)
    merged = problem._replace(successors=problem.successors.reshape(weighted.shape))
    return float(action_values(merged, weighted, problem.rewards.reshape(weighted.shape))[0, 0])


def best_satisfaction(problem: Product) -> float:
    return float(action_values(problem, problem.chances, problem.rewards)[0].max())


def greedy(values: Floats) -> Floats:
    """The policy that shares its chance equally among the best actions."""
    is_best = values == values.max(axis=-1, keepdims=True)
    return is_best / is_best.sum(axis=-1, keepdims=True)


@njit(cache=True)
def action_values(problem: Product, chances: Floats, rewards: Floats) -> Floats:
    """The most total reward until the formula is decided, if each action is repeated for as long as it stays.

    Summing the stays in closed form keeps the iteration short, however rarely an action leaves.
    """
    states, actions, outcomes = chances.shape
    values, best = np.zeros((states, actions)), np.zeros(states)
    change = 1.0
    while change > _SETTLED:
        change = 0.0
        for state in range(states - 1, -1, -1):
            for action in range(actions if problem.outputs[state] == 0 else 0):
                total, staying = 0.0, 0.0
                for index in range(outcomes):
                    chance, end = chances[state, action, index], problem.successors[state, action, index]
                    total += chance * (rewards[state, action, index] + (end != state) * best[end])
                    staying += chance * (end == state)
                values[state, action] = value = total / (1 - staying) if staying < 1 else 0.0
                change, best[state] = max(change, value - best[state]), max(best[state], value)
    return values


@njit(cache=True, inline="always")
def outcome(chances: Floats, state: int, action: int, draw: float) -> int:
    """Samples one step, from a draw between 0 and 1."""
    index, left = 0, draw - chances[state, action, 0]
    while left >= 0 and index + 1 < chances.shape[2]:
        index += 1
        left -= chances[state, action, index]
    return index


@njit(cache=True, inline="always")
def best_action(values: Floats, state: int, draw: float) -> int:
    """`draw`, from 0 to 1, breaks ties."""
    best, ties, chosen = values[state, 0], 0, 0
    for action in range(1, values.shape[1]):
        best = max(best, values[state, action])
    for action in range(values.shape[1]):
        ties += values[state, action] == best
    wanted = int(draw * ties)
    for action in range(values.shape[1]):
        wanted -= values[state, action] == best
        chosen += wanted >= 0
    return chosen
