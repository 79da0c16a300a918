"""Flow-matching imitation of demos: of all of them for the STL-blind base, of the satisfying ones for STL-SFT."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from logic_vla.data.demos import Demos
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import flow_loss
from logic_vla.policy.network import Prefix
from logic_vla_training.frames import Frames
from logic_vla_training.lessons import Lessons, Specs, are_held_out
from logic_vla_training.loop import Draw, optimise
from logic_vla_training.recipe import BaseImitation, Imitation


def train_base(
    checkpoint: Checkpoint, demos: Demos, held_out_share: float, settings: BaseImitation, seed: int, folder: Path
) -> None:
    network, frames = checkpoint.network, Frames(checkpoint, demos, settings.start_weight)
    trained = nn.ModuleDict({"pi05": network.pi05})
    if settings.destination_weight:
        text = network.pi05.config.vlm_config.text_config
        trained["destination"] = _DestinationLoss(text.num_key_value_heads * text.head_dim).to(network.pi05.device)

    is_held = are_held_out(demos, held_out_share)

    def step_loss(draw: Draw) -> Tensor:
        chosen = draw.rng.choice(np.flatnonzero(is_held == draw.held_out), draw.size)
        inputs, targets = frames.batch(frames.at(chosen, draw.rng.random(draw.size)), None)
        prefix = network.prefix(*inputs)
        loss = flow_loss(network, prefix, targets, settings.noise_draws).mean()
        if settings.destination_weight:
            loss = loss + settings.destination_weight * trained["destination"](prefix, targets)
        return loss

    optimise(trained, step_loss, settings, seed, folder, has_held_out=bool(is_held.any()))


def train_sft(checkpoint: Checkpoint, lessons: Lessons, settings: Imitation, seed: int, folder: Path) -> None:
    network, frames = checkpoint.network, Frames(checkpoint, lessons.demos, settings.start_weight)
    specs = Specs(lessons, checkpoint.transforms)

    def step_loss(draw: Draw) -> Tensor:
        formulas, chosen = lessons.draw_satisfying(draw)
        inputs, targets = frames.batch(frames.at(chosen, draw.rng.random(draw.size)), specs[formulas])
        return flow_loss(network, network.prefix(*inputs), targets, settings.noise_draws).mean()

    optimise(network, step_loss, settings, seed, folder, has_held_out=lessons.has_held_out)


class _DestinationLoss(nn.Module):
    """Reads the way to where the demo ends, the look-ahead's last point, off the last text token. It is thrown away.

    Under the flow loss alone, a new model takes long to start looking at the image.
    """

    def __init__(self, value_width: int) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Linear(value_width, 128), nn.SiLU(), nn.Linear(128, 4))

    def forward(self, prefix: Prefix, targets: Tensor) -> Tensor:
        _, values = prefix.keys_values[-1]
        last = values[torch.arange(len(values)), :, prefix.action_position - 1].flatten(1)
        return nn.functional.smooth_l1_loss(self.head(last).float(), targets[:, -1, 4:8], beta=0.05)
