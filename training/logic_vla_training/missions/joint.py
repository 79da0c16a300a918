"""Trains an agent's policy and its grounder together, on the same episodes."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logic_vla import ltl
from logic_vla.policy.missions.agent import Agent
from logic_vla_sim.missions.episodes import Episodes
from logic_vla_sim.missions.play import Play
from logic_vla_sim.missions.tasks import TaskPool
from logic_vla_training.missions.grounding import GrounderTraining, is_informative
from logic_vla_training.missions.ppo import Copies, Observations, reinforce
from logic_vla_training.missions.recipe import Grounding, Ppo
from logic_vla_training.missions.reward_machines import Experience


def train_jointly(
    agent: Agent, tasks: TaskPool, ppo: Ppo, grounding: Grounding, rng: np.random.Generator, folder: Path
) -> None:
    grounder = GrounderTraining(agent.grounder, grounding, rng) if agent.grounder else None
    copies = _Playing(agent, tasks, ppo.copies, grounder, rng)
    if grounder is None:
        return reinforce(agent.policy, copies, ppo, folder)

    def after_update(frames: int) -> dict[str, float]:
        play, loss = copies.play, grounder.update(frames)
        accuracy, play.frames_right, play.frames_seen = play.frames_right / play.frames_seen, 0, 0
        return {"accuracy": accuracy} | ({} if loss is None else {"grounder_loss": loss})

    return reinforce(agent.policy, copies, ppo, folder, after_update, {"grounder": grounder.optimisers})


class _Playing(Copies):
    def __init__(
        self, agent: Agent, tasks: TaskPool, copies: int, grounder: GrounderTraining | None, rng: np.random.Generator
    ) -> None:
        self.play = Play(agent, Episodes(agent.card.scene, copies, tasks.most_parts))
        self._tasks, self._grounder, self._rng = tasks, grounder, rng
        self._frames = np.zeros((copies, self.play.episodes.step_limit + 1, *agent.retina.shape), np.uint8)
        super().__init__(len(agent.retina.sectors))

    def begin(self, rows: NDArray[np.intp]) -> None:
        self.play.begin(rows, self._tasks.take(len(rows)), self._rng)
        self._frames[rows, 0] = self.play.sites[rows]

    def advance(self, actions: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        play, episodes = self.play, self.play.episodes
        rewards, ended = play.step(self.rows, actions)
        self._frames[self.rows, episodes.steps] = play.sites
        for row in self.rows[ended]:
            if self._grounder and self._grounder.room and is_informative(rewards[row], play.claimed_end[row]):
                mission = episodes.table.remaining(episodes.starts[row].tolist())
                machine = ltl.moore_machine(mission, episodes.table.symbols, exclusive=True)
                frames = self._frames[row, : episodes.steps[row] + 1].copy()
                self._grounder.add(Experience(frames, machine, int(rewards[row])))
        return rewards, ended

    def observe(self) -> Observations:
        return {"sites": self.play.sites.copy(), "tasks": self.play.tasks.copy()}
