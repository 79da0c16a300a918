"""The optimisation loop of every stage. It saves as it goes, and a resumed run matches an unbroken one."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from filelock import FileLock
from pydantic import BaseModel, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from logic_vla.data.atomic import replacing
from logic_vla.data.yaml_files import in_any_case
from logic_vla.errors import InputError
from logic_vla.report.progress import progress_bar

SAVE_EVERY_S = 30.0
_WARMUP_SHARE = 0.03
_LEAST_MUON_SIDE = 16  # narrower matrices, such as those that read and write actions, stay with AdamW

OptimiserName = Literal["adamw", "muon"]


class Schedule(BaseModel, frozen=True, extra="forbid"):
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    optimiser: Annotated[OptimiserName, in_any_case(OptimiserName)] = "adamw"

    def rate_at(self, step: int) -> float:
        """A linear warm-up, then a cosine to zero."""
        warmed = min(1.0, (step + 1) / (_WARMUP_SHARE * self.steps))
        return self.learning_rate * warmed * (1 + math.cos(math.pi * step / self.steps)) / 2


def optimise(
    model: nn.Module, step_loss: Callable[[np.random.Generator], Tensor], schedule: Schedule, seed: int, folder: Path
) -> None:
    """Minimises `step_loss` over the model's unfrozen weights, going on from the state in `folder` if there is one.

    Each step's randomness comes from the seed and the step's number alone, so no generator has to be saved.
    """
    with FileLock(folder / "lock"):  # two methods may share a stage: the second waits, then finds it done
        _optimise(model, step_loss, schedule, seed, folder)


def _optimise(
    model: nn.Module, step_loss: Callable[[np.random.Generator], Tensor], schedule: Schedule, seed: int, folder: Path
) -> None:
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimisers = _optimisers(list(weights.values()), schedule)
    state_path = folder / "state.safetensors"
    losses = _restore(state_path, weights, optimisers) if state_path.exists() else []
    device = next(model.parameters()).device
    saved_at = time.monotonic()
    with progress_bar(folder.name, schedule.steps, done=len(losses)) as advance:
        for step in range(len(losses), schedule.steps):
            rng = np.random.default_rng([seed, step])
            torch.manual_seed(int(rng.integers(2**63)))
            with mixed_precision(device):
                loss = step_loss(rng)
            if not loss.isfinite():
                raise InputError(f"The loss of {folder.name} is {loss.item()} at step {step}. Lower its learning_rate.")
            model.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
                optimiser.step()
            losses.append(loss.item())
            advance(f"loss {np.mean(losses[-100:]):.4f}")
            if time.monotonic() - saved_at > SAVE_EVERY_S or len(losses) == schedule.steps:
                _save(state_path, weights, optimisers, losses)
                saved_at = time.monotonic()


def _optimisers(weights: list[nn.Parameter], schedule: Schedule) -> list[Optimizer]:
    def is_muons(weight: nn.Parameter) -> bool:
        return schedule.optimiser == "muon" and weight.ndim == 2 and min(weight.shape) >= _LEAST_MUON_SIDE

    optimisers: list[Optimizer] = []
    if others := [weight for weight in weights if not is_muons(weight)]:
        optimisers.append(torch.optim.AdamW(others, betas=(0.9, 0.95), weight_decay=0.0, fused=True))
    if matrices := list(filter(is_muons, weights)):
        optimisers.append(torch.optim.Muon(matrices, weight_decay=0.0, adjust_lr_fn="match_rms_adamw"))
    return optimisers


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, where there is hardware for it: without, it is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16)


def _save(path: Path, weights: dict[str, nn.Parameter], optimisers: list[Optimizer], losses: list[float]) -> None:
    tensors = {"losses": torch.tensor(losses), **{name: weight.detach() for name, weight in weights.items()}}
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{key}": value for key, value in moments.items()}
    with replacing(path) as draft:
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, draft)


@torch.no_grad()
def _restore(path: Path, weights: dict[str, nn.Parameter], optimisers: list[Optimizer]) -> list[float]:
    """Returns the loss of each step taken so far."""
    tensors = load_file(path)
    losses = tensors.pop("losses").tolist()
    for name, weight in weights.items():
        weight.copy_(tensors.pop(name))
    states = [optimiser.state_dict() for optimiser in optimisers]
    for name, value in tensors.items():
        number, index, key = name.split("/")
        states[int(number)]["state"].setdefault(int(index), {})[key] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return losses
