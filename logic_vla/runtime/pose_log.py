"""The last few seconds of poses, to place a scan by the pose at its own time."""

from collections import deque

import numpy as np

from logic_vla.data.poses import Floats, rotate

_POSES_KEPT = 200


class PoseLog(deque[tuple[Floats, float]]):
    """Poses with their stamps, the latest last."""

    def __init__(self) -> None:
        super().__init__(maxlen=_POSES_KEPT)

    def at(self, stamp_s: float) -> Floats:
        nearest, apart_s = self[-1][0], np.inf
        for pose, seen_s in reversed(self):
            if abs(seen_s - stamp_s) > apart_s:
                break
            nearest, apart_s = pose, abs(seen_s - stamp_s)
        return nearest


def placed(points: Floats, seen_from: Floats) -> Floats:
    """From (points, 3) forward, left and up of a pose, to that pose's frame. Rays without an echo are dropped."""
    return seen_from[:3] + rotate(points[np.isfinite(points.sum(axis=1))], seen_from[3])
