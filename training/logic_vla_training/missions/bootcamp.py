"""LTL-Bootcamp: pretrains the formula encoder with no scene, in a game where each action is a symbol."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from logic_vla.ltl.table import MachineTable, outputs
from logic_vla.policy.missions.formula_encoder import WIDTH, FormulaEncoder
from logic_vla_sim.missions.tasks import TaskPool
from logic_vla_sim.missions.world import EPISODE_STEPS
from logic_vla_training.missions.ppo import Copies, Observations, reinforce
from logic_vla_training.missions.recipe import Ppo


def pretrain(encoder: FormulaEncoder, symbols: Sequence[str], tasks: TaskPool, ppo: Ppo, folder: Path) -> None:
    table = MachineTable(symbols)
    reinforce(_Speller(encoder, table), _Spelling(table, tasks, ppo.copies), ppo, folder)


class _Speller(nn.Module):
    """Its heads are linear, so the encoder has to do the work."""

    def __init__(self, encoder: FormulaEncoder, table: MachineTable) -> None:
        super().__init__()
        self.encoder, self._table, self.heads = encoder, table, nn.Linear(WIDTH, len(table.symbols) + 1)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        heads = self.heads(self.encoder([self._table.remaining(row) for row in states.long().tolist()]))
        return heads[:, :-1], heads[:, -1]


class _Spelling(Copies):
    def __init__(self, table: MachineTable, tasks: TaskPool, copies: int) -> None:
        self._table, self._tasks = table, tasks
        self._states = np.zeros((copies, tasks.most_parts), np.intp)
        self._steps = np.zeros(copies, np.intp)
        super().__init__(len(table.symbols))

    def begin(self, rows: NDArray[np.intp]) -> None:
        missions = self._tasks.take(len(rows))
        self._states[rows], self._steps[rows] = self._table.starts(missions, self._states.shape[1]), 0

    def advance(self, actions: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        self._states, self._steps = self._table.after(self._states, actions), self._steps + 1
        rewards = outputs(self._states)
        return rewards, (rewards != 0) | (self._steps >= EPISODE_STEPS)

    def observe(self) -> Observations:
        return {"states": self._states.copy()}
