"""Seeded episodes of an agent in its flat scene, and their score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from logic_vla.ltl.table import Mission
from logic_vla.policy.missions.agent import Agent
from logic_vla.report.progress import progress_bar
from logic_vla_sim.missions.episodes import Episodes
from logic_vla_sim.missions.play import Play

DISCOUNT = 0.94  # of the paper's Table 4

_BATCH = 500


class Score(BaseModel):
    episodes: int
    succeeded: int
    failed: int  # the mission could no longer be done; the rest ran out of steps
    success_rate: float
    total_return: float
    discounted_return: float
    mean_steps: float
    grounder_accuracy: float | None  # over every frame, by the likeliest symbol

    def summary(self) -> str:
        accuracy = "" if self.grounder_accuracy is None else f" Grounder accuracy {self.grounder_accuracy:.2%}."
        return (
            f"{self.succeeded} of {self.episodes} succeeded ({self.success_rate:.1%}), {self.failed} failed and "
            f"{self.episodes - self.succeeded - self.failed} ran out of steps.\nReturn {self.total_return:.3f}, "
            f"discounted {self.discounted_return:.3f}, in {self.mean_steps:.1f} steps on average.{accuracy}"
        )


@dataclass(frozen=True)
class Outcomes:
    rewards: NDArray[np.intp]
    steps: NDArray[np.intp]
    grounder_accuracy: float | None

    def score(self, step_limit: int) -> Score:
        """The limit may be lower than the one played to: no episode depends on it before it runs out."""
        rewards, steps = self.rewards * (self.steps <= step_limit), np.minimum(self.steps, step_limit)
        return Score(
            episodes=len(rewards),
            succeeded=(rewards == 1).sum(),
            failed=(rewards == -1).sum(),
            success_rate=(rewards == 1).mean(),
            total_return=rewards.mean(),
            discounted_return=(rewards * DISCOUNT ** (steps - 1)).mean(),
            mean_steps=steps.mean(),
            grounder_accuracy=self.grounder_accuracy,
        )


def play_missions(agent: Agent, missions: Sequence[Mission], seed: int, step_limit: int) -> Outcomes:
    """One episode of each."""
    play = Play(agent, Episodes(agent.card.scene, _BATCH, max(map(len, missions)), step_limit))
    rewards, steps = np.zeros((2, len(missions)), np.intp)
    with progress_bar("episodes", len(missions)) as advance:
        for first in range(0, len(missions), _BATCH):
            rng, batch = np.random.default_rng([seed, first]), missions[first : first + _BATCH]
            rows = np.arange(len(batch))
            play.begin(rows, batch, rng)
            while len(rows):
                rewards[first + rows], ended = play.step(rows, agent.act(play.sites[rows], play.tasks[rows], rng))
                steps[first + rows] += 1
                rows = rows[~ended]
                for _ in range(ended.sum()):
                    advance("")
    return Outcomes(rewards, steps, play.frames_right / play.frames_seen if agent.grounder else None)
