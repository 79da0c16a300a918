"""A few seconds of waypoints, pinned to the formula's clock."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from logic_vla.data.poses import Floats, resampled


class ChunkError(ValueError):
    """Waypoints that must not be driven."""


@dataclass(frozen=True)
class Chunk:
    """Waypoint i is due at `time_s + (i + 1) * period_s`, however late the chunk arrives."""

    task_id: str
    time_s: float  # of the observation, on the formula's clock
    period_s: float
    waypoints: Floats  # (length, 4)

    def __post_init__(self) -> None:
        shape = self.waypoints.shape
        if len(shape) != 2 or shape[0] < 2 or shape[1] != 4:
            raise ChunkError(f"A chunk needs two or more waypoints of (x, y, z, yaw); this one has shape {shape}.")
        if not (np.isfinite(self.waypoints).all() and np.isfinite(self.time_s) and 0 < self.period_s < np.inf):
            raise ChunkError("The chunk holds a value that is not finite, or its period is not positive.")

    @property
    def first_s(self) -> float:
        return self.time_s + self.period_s

    @property
    def end_s(self) -> float:
        return self.time_s + len(self.waypoints) * self.period_s

    def pose_at(self, time_s: ArrayLike) -> Floats:
        """Interpolates, and holds the first or last waypoint outside their span. Yaw is left unwrapped."""
        places = (np.asarray(time_s, np.float64) - self.first_s) / self.period_s
        return resampled(self._unwrapped[None], places.ravel()).reshape(*places.shape, 4)

    def velocity_around(self, time_s: float, window_s: float) -> Floats:
        """The least-squares slope over a window, which slides inwards at the chunk's ends."""
        width_s = min(window_s, self.end_s - self.first_s)
        middle_s = min(max(time_s, self.first_s + width_s / 2), self.end_s - width_s / 2)
        offsets_s = np.linspace(-width_s / 2, width_s / 2, max(2, round(width_s / self.period_s) + 1))
        return offsets_s @ self.pose_at(middle_s + offsets_s) / (offsets_s @ offsets_s)

    @cached_property
    def _unwrapped(self) -> Floats:
        return np.column_stack([self.waypoints[:, :3], np.unwrap(self.waypoints[:, 3])])
