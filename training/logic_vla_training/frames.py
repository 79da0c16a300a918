"""Draws frames from demos, and turns them into a network's inputs and targets."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from logic_vla.data.demos import Demos
from logic_vla.data.poses import Floats
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.transforms import Inputs, Spec, demo_actions


class Frames:
    def __init__(self, checkpoint: Checkpoint, demos: Demos, start_weight: float) -> None:
        self._checkpoint, self._demos = checkpoint, demos
        self._weight_edges = np.append(0, np.where(demos.frame_step == 0, start_weight, 1.0).cumsum())
        self._demo_edges = self._weight_edges[np.searchsorted(demos.frame_demo, np.arange(len(demos.poses) + 1))]

    def at(self, demos: NDArray[np.int64], shares: Floats) -> NDArray[np.int64]:
        """The frame that lies each share, from 0 up to 1, of the way through each demo's frames."""
        first, end = self._demo_edges[demos], self._demo_edges[demos + 1]
        return np.searchsorted(self._weight_edges, first + (end - first) * shares, side="right") - 1

    def batch(self, frames: NDArray[np.int64], specs: Sequence[Spec] | None) -> tuple[Inputs, Tensor]:
        demos, pi05, transforms = self._demos, self._checkpoint.network.pi05, self._checkpoint.transforms
        inputs = transforms.inputs(
            demos.frame_image[frames],
            demos.tasks[demos.frame_demo[frames]].tolist(),
            demos.frame_pose[frames],
            demos.frame_step[frames] * transforms.card.period_s,
            specs,
            pi05.device,
        )
        targets = transforms.targets(demo_actions(transforms.card, demos, frames), pi05.config.max_action_dim)
        return inputs, targets.to(pi05.device)
