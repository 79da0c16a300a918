"""Gives the encoder semantics before it meets the policy: it learns to predict tanh(robustness / c)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch_geometric.data import Data

from logic_vla.data.poses import Floats
from logic_vla.policy.encoder import SpecEncoder, batch_graphs
from logic_vla.policy.transforms import Scale
from logic_vla_training.loop import optimise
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

    def forward(self, graphs: Data, trajectories: Tensor) -> Tensor:
        """(formulas, trajectories)"""
        formulas = self.formula_head(self.encoder.summary(graphs))
        return self.pair_head(formulas[:, None] + self.trajectory_encoder(trajectories)).squeeze(-1).float()


def pretrain_encoder(
    encoder: SpecEncoder,
    graphs: Sequence[Data],
    poses: Floats,
    robustness: NDArray[np.float32],
    settings: Pretraining,
    seed: int,
    folder: Path,
) -> None:
    device = next(encoder.parameters()).device
    points = poses[:, np.linspace(0, poses.shape[1] - 1, _TRAJECTORY_POINTS).astype(int)]
    trajectories = torch.from_numpy(Scale.fit(points, tail=0.01).apply(points)).flatten(1).float().to(device)
    predictor = _RobustnessPredictor(encoder, trajectories.shape[1]).to(device)

    def step_loss(rng: np.random.Generator) -> Tensor:
        formulas = rng.integers(len(graphs), size=settings.batch)
        demos = rng.integers(len(poses), size=settings.demos_per_step)
        wanted = torch.from_numpy(np.tanh(robustness[np.ix_(formulas, demos)] / settings.robustness_scale))
        predicted = predictor(batch_graphs([graphs[index] for index in formulas]).to(device), trajectories[demos])
        return nn.functional.huber_loss(predicted, wanted.to(device), delta=_HUBER_DELTA)

    optimise(predictor, step_loss, settings, seed, folder)
