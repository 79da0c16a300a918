"""The next reach-avoid subgoal of each episode, read off its machines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.table import FAILED, MachineTable, States


class Subgoals(NamedTuple):
    """Each is (episodes, letters)."""

    reach: NDArray[np.bool_]  # brings the mission nearer its end
    avoid: NDArray[np.bool_]  # fails it, or undoes progress
    worth: NDArray[np.float64]  # of what `reach` holds, from 0 to 1: more for serving several parts, and longer ones


def subgoals(table: MachineTable, states: States) -> Subgoals:
    successors = table.transitions[states]
    gain = (table.distances[states][..., None] ** 2 - table.distances[successors] ** 2).sum(axis=1)
    avoid = (successors == FAILED).any(axis=1) | (gain < 0)
    gain = np.where(avoid, 0, gain)
    return Subgoals(gain > 0, avoid, gain / np.maximum(gain.max(axis=1, keepdims=True), 1))
