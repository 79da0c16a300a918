"""An agent in a batch of episodes: what it sees, and how far it believes each mission has come."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.table import Mission, outputs
from logic_vla.policy.missions.agent import Agent
from logic_vla.policy.missions.grounders import read_letters
from logic_vla_sim.missions.episodes import Episodes
from logic_vla_sim.missions.world import Rows


class Play:
    def __init__(self, agent: Agent, episodes: Episodes) -> None:
        self.agent, self.episodes, copies = agent, episodes, len(episodes.steps)
        self.sites = np.zeros((copies, *agent.retina.shape), np.uint8)
        self.tasks = np.zeros((copies, agent.task_width), np.float32)
        self.claimed_end = np.zeros(copies, bool)  # whether its own symbols have ever passed or failed the mission
        self.frames_seen = self.frames_right = 0
        self._believed = episodes.starts.copy()

    def begin(self, rows: Rows, missions: Sequence[Mission], rng: np.random.Generator) -> None:
        self.episodes.begin(rows, missions, rng)
        self._believed[rows], self.claimed_end[rows] = self.episodes.starts[rows], False
        self._look(rows, is_new=True)

    def step(self, rows: Rows, headings: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        rewards, ended = self.episodes.step(rows, self.episodes.world.moves[headings])
        self._look(rows, is_new=False)
        return rewards, ended

    def _look(self, rows: Rows, is_new: bool) -> None:
        world, table, before = self.episodes.world, self.episodes.table, self._believed[rows]
        self.sites[rows] = sites = self.agent.retina.read(world.images(rows))
        truth, grounder = world.true_letters(rows), self.agent.grounder
        likeliest, taken = read_letters(grounder, sites, self.agent.card.confidence) if grounder else (truth, truth)
        self.frames_seen += len(rows)
        self.frames_right += int((likeliest == truth).sum())

        after = table.after(before, taken)
        self.claimed_end[rows] |= (is_over := outputs(after) != 0)
        if self.agent.card.conditioning == "subgoals":  # were the mission over, the agent would not be asked again
            after[is_over] = before[is_over]
        if (changed := (after != before).any(axis=1) | is_new).any():
            self._believed[rows] = after
            self.tasks[rows[changed]] = self.agent.task_vectors(table, after[changed])
