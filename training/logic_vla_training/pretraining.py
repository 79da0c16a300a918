"""Gives the encoder semantics before it meets the policy: it learns to predict tanh(robustness / c)."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.encoder import SpecEncoder, batch_graphs
from logic_vla.policy.transforms import Scale
from logic_vla_training.lessons import Lessons, Specs
from logic_vla_training.loop import Draw, optimise
from logic_vla_training.recipe import Pretraining

_TRAJECTORY_POINTS = 60
_PAIR_WIDTH = 64
_HUBER_DELTA = 0.25


class _RobustnessPredictor(nn.Module):
    """Everything here but the formula encoder is thrown away afterwards."""

    def __init__(self, encoder: SpecEncoder, trajectory_features: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.formula_head = nn.Linear(encoder.width, _PAIR_WIDTH)
        self.trajectory_encoder = nn.Sequential(
            nn.Linear(trajectory_features, 256), nn.SiLU(), nn.Linear(256, 256), nn.SiLU(), nn.Linear(256, _PAIR_WIDTH)
        )
        self.pair_head = nn.Sequential(
            nn.SiLU(), nn.Linear(_PAIR_WIDTH, _PAIR_WIDTH), nn.SiLU(), nn.Linear(_PAIR_WIDTH, 1)
        )

    def forward(self, graphs: Data, trajectories: Tensor, paired: Tensor) -> Tensor:
        """`paired` is (formulas, pairs), like the result, and indexes the trajectories."""
        formulas = self.formula_head(self.encoder.summary(graphs))
        return self.pair_head(formulas[:, None] + self.trajectory_encoder(trajectories)[paired]).squeeze(-1).float()


def pretrain_encoder(checkpoint: Checkpoint, lessons: Lessons, settings: Pretraining, seed: int, folder: Path) -> None:
    encoder, device, poses = checkpoint.network.spec_encoder, checkpoint.network.pi05.device, lessons.demos.poses
    assert encoder is not None  # a recipe without one has no such stage
    points = poses[:, np.linspace(0, poses.shape[1] - 1, _TRAJECTORY_POINTS).astype(int)]
    trajectories = torch.from_numpy(Scale.fit(points, tail=0.01).apply(points)).flatten(1).float().to(device)
    predictor = _RobustnessPredictor(encoder, trajectories.shape[1]).to(device)
    specs, group_sizes = Specs(lessons, checkpoint.transforms), np.array(list(map(len, lessons.members)))

    def step_loss(draw: Draw) -> Tensor:
        formulas = draw.rng.integers(len(group_sizes), size=draw.size)
        # The same shares for every formula, so that those of one layout and task share their trajectories.
        columns = (group_sizes[formulas, None] * draw.rng.random(settings.demos_per_step)).astype(int)
        demos = [lessons.members[formula][row] for formula, row in zip(formulas, columns, strict=True)]
        distinct, paired = torch.from_numpy(np.array(demos)).to(device).unique(return_inverse=True)
        wanted = np.tanh(lessons.bank.robustness[formulas[:, None], columns] / settings.robustness_scale)
        predicted = predictor(batch_graphs(specs[formulas]).to(device), trajectories[distinct], paired)
        return nn.functional.huber_loss(predicted, torch.from_numpy(wanted).to(device), delta=_HUBER_DELTA)

    optimise(predictor, step_loss, settings, seed, folder)
