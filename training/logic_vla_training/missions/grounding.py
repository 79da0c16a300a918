"""Trains a grounder beside an agent, on the episodes that the agent plays."""

from collections import deque

import numpy as np
import torch
from torch import nn

from logic_vla_training.missions.ppo import fading
from logic_vla_training.missions.recipe import Grounding
from logic_vla_training.missions.reward_machines import Experience, reward_loss
from logic_vla_training.optimisers import Optimisers


def is_informative(reward: int, claimed_end: bool) -> bool:
    """The paper's filter: the mission ended, or the grounder wrongly said that it had."""
    return reward != 0 or claimed_end


class GrounderTraining:
    def __init__(self, grounder: nn.Module, settings: Grounding, rng: np.random.Generator) -> None:
        self._grounder, self._settings, self._rng = grounder, settings, rng
        self.optimisers = Optimisers(grounder, "adamw")
        self._episodes: deque[Experience] = deque(maxlen=settings.buffer)
        self.room = settings.new_episodes  # before the next update; each costs a machine

    def add(self, episode: Experience) -> None:
        self._episodes.append(episode)
        self.room -= 1

    def update(self, frames: int) -> float | None:
        """The mean loss of a few steps, if there are enough episodes."""
        settings, losses = self._settings, []
        self.room = settings.new_episodes * (frames < settings.frames)
        if len(self._episodes) < settings.batch or frames >= settings.frames:
            return None
        for _ in range(settings.steps):
            chosen = self._rng.choice(len(self._episodes), settings.batch, replace=False)
            loss = reward_loss(self._grounder, [self._episodes[index] for index in chosen])
            loss.backward()
            self.optimisers.step(settings.learning_rate * fading(frames / settings.frames))
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()
