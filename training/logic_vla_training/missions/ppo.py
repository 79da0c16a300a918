"""Stable-Baselines3's PPO, over a batch of episodes that step together and a network of our own."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

from logic_vla.report.progress import progress_bar
from logic_vla_training.loop import SAVE_EVERY_S
from logic_vla_training.missions.recipe import Ppo
from logic_vla_training.optimisers import Optimisers

Observations = dict[str, NDArray[Any]]  # by the names of the network's arguments

_GRADIENT_CLIP = 0.5


class Copies(VecEnv):
    """Episodes that step together. Subclasses say how they begin, advance and look."""

    render_mode = None

    def __init__(self, actions: int) -> None:
        seen = self.observe()
        boxes = {name: spaces.Box(0, 255, part.shape[1:], part.dtype.type) for name, part in seen.items()}
        self.rows = np.arange(len(next(iter(seen.values()))))
        self.returns: list[int] = []  # of the episodes that have ended since this was last cleared
        super().__init__(len(self.rows), spaces.Dict(dict(boxes)), spaces.Discrete(actions))

    def begin(self, rows: NDArray[np.intp]) -> None:
        raise NotImplementedError

    def advance(self, actions: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """The rewards, and which episodes have ended."""
        raise NotImplementedError

    def observe(self) -> Observations:
        raise NotImplementedError

    def reset(self) -> Observations:
        self.begin(self.rows)
        return self.observe()

    def step_async(self, actions: NDArray[np.intp]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observations, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        rewards, ended = self.advance(self._actions)
        if ended.any():
            self.returns += rewards[ended].tolist()
            self.begin(self.rows[ended])
        return self.observe(), rewards.astype(np.float32), ended, [{}] * len(ended)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def _has_no_inner_environments(self, *_: Any, **__: Any) -> Any:
        return None

    close = set_attr = env_method = env_is_wrapped = _has_no_inner_environments


def fading(done: float) -> float:
    """Scales the learning rates and the entropy bonus: 1 for the first half of a run, and then down to 0."""
    return min(1.0, 2 * (1 - done))


def reinforce(
    network: nn.Module,
    copies: Copies,
    settings: Ppo,
    folder: Path,
    after_update: Callable[[int], dict[str, float]] = lambda frames: {},
    also_saved: Mapping[str, Optimisers] | None = None,
) -> None:
    """Trains a network from observations to (logits, value), going on from the state in `folder` if there is one.

    `after_update` is given the frames so far, and returns figures to log.
    """
    optimisers = Optimisers(network, settings.optimiser)
    saved = {**(also_saved or {}), "state": optimisers}  # the last is written last, and counts the updates
    paths = {name: folder / f"{name}.safetensors" for name in saved}
    returns = [each.restore(paths[name]) for name, each in saved.items()][-1] if paths["state"].exists() else []
    per_update = settings.copies * settings.steps
    updates, ppo, saved_at = math.ceil(settings.frames / per_update), _ppo(network, optimisers, copies, settings), 0.0
    with (
        progress_bar(folder.name, updates, done=len(returns)) as advance,
        SummaryWriter(folder, purge_step=len(returns) * per_update + 1) as curves,
    ):
        for update in range(len(returns), updates):
            share = fading(update / updates)
            ppo.lr_schedule = ConstantSchedule(settings.learning_rate * share)
            ppo.ent_coef = settings.entropy_weight * share
            ppo.learn(per_update, reset_num_timesteps=False)
            returns.append(float(np.mean(copies.returns or [0])))
            copies.returns.clear()
            figures = {"return": returns[-1]} | after_update(len(returns) * per_update)
            for name, value in figures.items():
                curves.add_scalar(name, value, len(returns) * per_update)
            advance(" ".join(f"{name} {value:.3f}" for name, value in figures.items()))
            if len(returns) == updates or time.monotonic() - saved_at > SAVE_EVERY_S:
                for name, each in saved.items():
                    each.save(paths[name], returns)
                saved_at = time.monotonic()


def _ppo(network: nn.Module, optimisers: Optimisers, copies: Copies, settings: Ppo) -> PPO:
    ppo = PPO(
        _Policy,  # type: ignore[arg-type]
        copies,
        policy_kwargs={"network": network, "optimisers": optimisers},
        n_steps=settings.steps,
        batch_size=settings.batch,
        n_epochs=settings.epochs,
        gamma=settings.discount,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        max_grad_norm=_GRADIENT_CLIP,
        device="cpu",
    )
    ppo.set_logger(Logger(None, []))
    return ppo


class _Stepper:
    """Lets PPO drive the optimisers that every other stage saves and resumes with."""

    def __init__(self, optimisers: Optimisers) -> None:
        self._optimisers, self.param_groups = optimisers, [{"lr": 0.0}]

    def zero_grad(self) -> None:
        """A step uses them up."""

    def step(self) -> None:
        self._optimisers.step(self.param_groups[0]["lr"])


class _Policy(BasePolicy):
    def __init__(self, seen: Any, actions: Any, _: Any, network: nn.Module, optimisers: Optimisers, **__: Any) -> None:
        super().__init__(seen, actions)
        self.network, self.optimizer = network, _Stepper(optimisers)  # type: ignore[assignment]

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        choice, values = self._choice(seen)
        actions = choice.sample()
        return actions, values, choice.log_prob(actions)

    def evaluate_actions(self, seen: dict[str, Tensor], actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        choice, values = self._choice(seen)
        return values, choice.log_prob(actions), choice.entropy()

    def predict_values(self, seen: dict[str, Tensor]) -> Tensor:
        return self.network(**seen)[1]

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self(observation)[0]

    def _choice(self, seen: dict[str, Tensor]) -> tuple[Categorical, Tensor]:
        logits, values = self.network(**seen)
        return Categorical(logits=logits, validate_args=False), values
