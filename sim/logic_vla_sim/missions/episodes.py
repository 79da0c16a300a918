"""A batch of episodes in a flat scene, each with a mission that the true symbols judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.table import MachineTable, Mission, outputs
from logic_vla_sim.missions.flatworld import FlatWorld
from logic_vla_sim.missions.gridworld import GridWorld
from logic_vla_sim.missions.world import EPISODE_STEPS, Rows, World

WORLDS: dict[str, type[World]] = {"gridworld": GridWorld, "flatworld": FlatWorld}


class Episodes:
    """The reward is +1 once the mission is done and -1 once it cannot be. Either ends the episode, as time does."""

    def __init__(self, scene: str, copies: int, most_parts: int, step_limit: int = EPISODE_STEPS) -> None:
        self.world, self.step_limit = WORLDS[scene](copies), step_limit
        self.table = MachineTable(self.world.symbols)
        self.steps = np.zeros(copies, np.intp)
        self.starts = np.zeros((copies, most_parts), np.intp)
        self._states = self.starts.copy()

    def begin(self, rows: Rows, missions: Sequence[Mission], rng: np.random.Generator) -> None:
        """The start is the run's first letter."""
        self.world.reset(rows, rng)
        self.steps[rows], self.starts[rows] = 0, self.table.starts(missions, self.starts.shape[1])
        self._states[rows] = self.table.after(self.starts[rows], self.world.true_letters(rows))

    def step(self, rows: Rows, actions: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each one's reward, and whether it has ended."""
        self.world.step(rows, actions)
        self.steps[rows] += 1
        self._states[rows] = self.table.after(self._states[rows], self.world.true_letters(rows))
        rewards = outputs(self._states[rows])
        return rewards, (rewards != 0) | (self.steps[rows] >= self.step_limit)
