"""A stage's schedule, its optimisers, and the file from which they resume."""

import math
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import BaseModel, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer

from logic_vla.data.atomic import replacing
from logic_vla.data.yaml_files import in_any_case
from logic_vla_training.precision import optimiser_precision

_WARMUP_SHARE = 0.03
_LEAST_MUON_SIDE = 16  # narrower matrices, such as those that read and write actions, stay with AdamW

OptimiserName = Literal["adamw", "muon"]


class Schedule(BaseModel, frozen=True, extra="forbid"):
    steps: PositiveInt
    batch: PositiveInt
    micro_batch: PositiveInt | None = None  # the most of a batch that one pass holds; processes share out the passes
    learning_rate: PositiveFloat
    optimiser: Annotated[OptimiserName, in_any_case(OptimiserName)] = "adamw"

    @property
    def pass_sizes(self) -> list[int]:
        passes = math.ceil(self.batch / (self.micro_batch or self.batch))
        return [len(range(number, self.batch, passes)) for number in range(passes)]

    def rate_at(self, step: int) -> float:
        """A linear warm-up, then a cosine to zero."""
        warmed = min(1.0, (step + 1) / (_WARMUP_SHARE * self.steps))
        return self.learning_rate * warmed * (1 + math.cos(math.pi * step / self.steps)) / 2


class Optimisers:
    """Over a model's unfrozen weights."""

    def __init__(self, model: nn.Module, name: OptimiserName) -> None:
        def is_muons(weight: nn.Parameter) -> bool:
            return name == "muon" and weight.ndim == 2 and min(weight.shape) >= _LEAST_MUON_SIDE

        self.weights = {key: weight for key, weight in model.named_parameters() if weight.requires_grad}
        self._each: list[Optimizer] = []
        if others := [weight for weight in self.weights.values() if not is_muons(weight)]:
            self._each.append(torch.optim.AdamW(others, betas=(0.9, 0.95), weight_decay=0.0, fused=True))
        if matrices := list(filter(is_muons, self.weights.values())):
            self._each.append(torch.optim.Muon(matrices, weight_decay=0.0, adjust_lr_fn="match_rms_adamw"))

    def step(self, learning_rate: float) -> float:
        """Uses up the gradients, and returns their norm before clipping."""
        norm = nn.utils.clip_grad_norm_(self.weights.values(), 1.0, foreach=True)
        for optimiser in self._each:
            optimiser.param_groups[0]["lr"] = learning_rate
            with optimiser_precision(norm.device):
                optimiser.step()
            optimiser.zero_grad()
        return norm.item()

    def save(self, path: Path, losses: list[float]) -> None:
        tensors = {"losses": torch.tensor(losses), **{name: weight.detach() for name, weight in self.weights.items()}}
        for number, optimiser in enumerate(self._each):
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in moments.items()}
        with replacing(path) as draft:
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, draft)

    @torch.no_grad()
    def restore(self, path: Path) -> list[float]:
        """Returns the loss of each step taken so far."""
        tensors = load_file(path)
        losses = tensors.pop("losses").tolist()
        for name, weight in self.weights.items():
            weight.copy_(tensors.pop(name))
        states = [optimiser.state_dict() for optimiser in self._each]
        for name, value in tensors.items():
            number, index, key = name.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[key] = value
        for optimiser, state in zip(self._each, states, strict=True):
            optimiser.load_state_dict(state)
        return losses
