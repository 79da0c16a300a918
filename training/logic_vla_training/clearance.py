"""A training loss on chunks that pass nearer to a solid than the demo did. The policy itself never gets the map."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from logic_vla.data.demos import Demos
from logic_vla.data.poses import Floats
from logic_vla.policy.transforms import Transforms
from logic_vla_sim.scenes import get_scene

_FAR_M = 1000.0


def signed_distances(points: Tensor, corners: Tensor) -> Tensor:
    """From (rows, points, 3) to the nearest of each row's boxes, (rows, boxes, low and high, 3). Negative inside."""
    low, high = corners[:, None].unbind(dim=3)
    beyond = torch.maximum(low - points[:, :, None], points[:, :, None] - high)
    return (beyond.relu().norm(dim=-1) + beyond.amax(dim=-1).clamp(max=0)).amin(dim=-1)


def intrusion_m(
    transforms: Transforms,
    demos: Demos,
    frames: NDArray[np.int64],
    predicted: Tensor,
    wanted: Tensor,
    clearance_m: float,
) -> Tensor:
    """The mean, over waypoints, of how far inside `clearance_m` they are, or inside the demo's own if that is less.

    `predicted` and `wanted` are scaled actions, one row for each of `frames`.
    """
    solids = [_corners(transforms.card.scene, layout) for layout in demos.layouts[demos.frame_demo[frames]].tolist()]
    corners = np.full((len(solids), max(map(len, solids)), 2, 3), _FAR_M)
    for row, some in zip(corners, solids, strict=True):
        row[: len(some)] = some
    origins = predicted.new_tensor(demos.frame_pose[frames, None, :3])
    ours, theirs = (
        signed_distances(origins + transforms.offsets(actions)[..., :3], predicted.new_tensor(corners))
        for actions in (predicted, wanted)
    )
    return (theirs.clamp(max=clearance_m) - ours).relu().mean()


@cache
def _corners(scene: str, layout: int) -> Floats:
    """Every solid stands on the floor. Here it goes on below, so that the way out is never downwards."""
    return np.array([[(*box.low[:2], -_FAR_M), box.high] for box in get_scene(scene, layout).solids])
