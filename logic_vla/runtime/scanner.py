"""Brings a laser scan or a point cloud to the robot's own axes, and to a size that is quick to check against."""

import numpy as np
from pydantic import Field

from logic_vla.data.poses import Floats
from logic_vla.runtime.settings import Settings

MOST_POINTS = 4096

_Triple = tuple[float, float, float]


class Scanner(Settings, frozen=True):
    """Where the scanner sits, as a URDF joint's origin would say it. The robot's axes are forward, left and up."""

    position_m: _Triple = Field(default=(0.0, 0.0, 0.0), description="Of the scanner, from the robot's centre, m")
    rpy_rad: _Triple = Field(default=(0.0, 0.0, 0.0), description="Roll, pitch and yaw of the scan's frame, rad")
    body_m: float = Field(default=0.15, ge=0, description="Points this near the robot's centre are the robot, m")
    heights_m: tuple[float, float] = Field(
        default=(-100.0, 100.0), description="Points outside these heights over the robot's centre are dropped, m"
    )

    @property
    def rotation(self) -> Floats:
        from scipy.spatial.transform import Rotation  # slow to import, and every node reads these settings

        return Rotation.from_euler("xyz", self.rpy_rad).as_matrix()

    def on_robot(self, points: Floats) -> Floats:
        """From (points, 3) in the scan's frame, where a ray without an echo is not finite."""
        points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
        points = points @ self.rotation.T + self.position_m
        points = points[(min(self.heights_m) <= points[:, 2]) & (points[:, 2] <= max(self.heights_m))]
        squares = np.einsum("ij,ij->i", points, points)
        points, squares = points[squares >= self.body_m**2], squares[squares >= self.body_m**2]
        if len(points) <= MOST_POINTS:
            return points
        run = -(-len(points) // MOST_POINTS)  # of neighbouring rays, of which the shortest stays
        squares = np.pad(squares, (0, -len(points) % run), constant_values=np.inf)
        return points[np.arange(0, len(points), run) + squares.reshape(-1, run).argmin(axis=1)]
