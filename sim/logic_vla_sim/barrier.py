"""The `obstacle` fault: a wall that appears across the robot's way. Scans and bumpers meet it; cameras do not."""

import math
from dataclasses import dataclass

import numpy as np

from logic_vla.data.poses import Floats

_GAP_M, _WARNING_S = 0.3, 0.6  # it appears this far beyond the robot's edge, plus this much of its travel
_AT_REST_MPS = 0.05


@dataclass(frozen=True)
class Barrier:
    """The upright plane `normal @ position = offset_m`."""

    normal: Floats  # level, away from the robot
    offset_m: float

    @staticmethod
    def ahead(pose: Floats, velocity: Floats, radius_m: float) -> "Barrier":
        """Across the direction of travel, or of the heading for a robot at rest."""
        speed = math.hypot(*velocity[:2])
        bearing = math.atan2(velocity[1], velocity[0]) if speed > _AT_REST_MPS else pose[3]
        normal = np.array([math.cos(bearing), math.sin(bearing), 0])
        return Barrier(normal, normal @ pose[:3] + radius_m + _GAP_M + _WARNING_S * speed)

    def distance_m(self, position: Floats) -> float:
        return float(self.offset_m - self.normal @ position[:3])

    def ranges_m(self, origin: Floats, rays: Floats) -> Floats:
        closing = rays @ self.normal
        return np.divide(max(self.distance_m(origin), 0), closing, out=np.full(len(rays), np.inf), where=closing > 0)
