"""The optimisation loop of every stage. It saves as it goes, and a resumed run matches an unbroken one."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from logic_vla.errors import InputError
from logic_vla_training.optimisers import Optimisers, Schedule
from logic_vla_training.precision import mixed_precision
from logic_vla_training.processes import by_the_first, first_holding, group, shared_progress, summed

SAVE_EVERY_S = 30.0
_HELD_OUT_POINTS, _HELD_OUT_BATCHES = 20, 4


class Draw(NamedTuple):
    """What one pass takes its examples with."""

    rng: np.random.Generator
    size: int
    held_out: bool = False  # from the demos that are never trained on


Loss = Callable[[Draw], Tensor]  # the mean over the examples


def optimise(
    model: nn.Module, loss: Loss, schedule: Schedule, seed: int, folder: Path, *, has_held_out: bool = False
) -> None:
    """Minimises `loss` over the model's unfrozen weights, going on from the state in `folder` if there is one.

    A pass's randomness comes from the seed, the step and its own number alone. So no generator has to be saved, and
    it does not matter which process takes it.
    """
    with first_holding(lambda: FileLock(folder / "lock")):  # two methods may share a stage: the second finds it done
        optimisers, state = Optimisers(model, schedule.optimiser), folder / "state.safetensors"
        losses = optimisers.restore(state) if by_the_first(state.exists) else []
        if len(losses) == schedule.steps:
            return
        if (passes := len(schedule.pass_sizes)) < group().num_processes and schedule.micro_batch:
            group().print(
                f"warning: {folder.name} keeps {passes} processes busy. Lower its micro_batch.", file=sys.stderr
            )
        batches, saved_at = _Batches(model, loss, schedule, seed), time.monotonic()
        with (
            shared_progress(folder.name, schedule.steps, done=len(losses)) as advance,
            first_holding(lambda: SummaryWriter(folder, purge_step=len(losses) + 1)) as curves,
        ):
            for step in range(len(losses), schedule.steps):
                losses.append(batches.gradients(step))
                if not math.isfinite(losses[-1]):
                    raise InputError(
                        f"The loss of {folder.name} is {losses[-1]} at step {step}. Lower its learning_rate."
                    )
                rate, is_last = schedule.rate_at(step), len(losses) == schedule.steps
                figures = {"loss/training": losses[-1], "learning_rate": rate, "gradient_norm": optimisers.step(rate)}
                if has_held_out and (is_last or step % math.ceil(schedule.steps / _HELD_OUT_POINTS) == 0):
                    figures["loss/held_out"] = batches.held_out_loss()
                advance(f"loss {np.mean(losses[-100:]):.4f}")
                if curves:
                    for name, value in figures.items():
                        curves.add_scalar(name, value, len(losses))
                    if is_last or time.monotonic() - saved_at > SAVE_EVERY_S:
                        curves.flush()
                        optimisers.save(state, losses)
                        saved_at = time.monotonic()


class _Batches:
    def __init__(self, model: nn.Module, loss: Loss, schedule: Schedule, seed: int) -> None:
        self._loss, self._schedule, self._seed = loss, schedule, seed
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._precision = mixed_precision(
            self._weights[0].device, torch.bfloat16 in {w.dtype for w in model.parameters()}
        )

    def gradients(self, step: int) -> float:
        """Leaves the whole batch's in every process, and returns its loss."""
        loss = self._passes(step, held_out=False)
        if group().num_processes > 1:
            has_gradient = summed(loss.new_tensor([weight.grad is not None for weight in self._weights])).tolist()
            weights = [weight for weight, has in zip(self._weights, has_gradient, strict=True) if has]
            own = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
            totals = summed(nn.utils.parameters_to_vector(own)).split([weight.numel() for weight in weights])
            for weight, total in zip(weights, totals, strict=True):
                weight.grad = total.view_as(weight)
        return loss.item()

    @torch.no_grad()
    def held_out_loss(self) -> float:
        """On the same examples and noise each time, so that the curve shows the model alone."""
        return sum(self._passes(batch, held_out=True).item() for batch in range(_HELD_OUT_BATCHES)) / _HELD_OUT_BATCHES

    def _passes(self, step: int, held_out: bool) -> Tensor:
        total, passes = self._weights[0].new_zeros(()), list(enumerate(self._schedule.pass_sizes))
        for number, size in passes[group().process_index :: group().num_processes]:
            rng = np.random.default_rng([self._seed, step, number])
            torch.manual_seed(int(rng.integers(2**63)))
            with self._precision:
                loss = self._loss(Draw(rng, size, held_out)) * (size / self._schedule.batch)
            if not held_out:
                loss.backward()
            total += loss.detach()
        return summed(total)
