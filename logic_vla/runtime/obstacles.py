"""What the scans have shown lately, as points in the formula's frame."""

from collections import deque

import numpy as np
from scipy.spatial import KDTree

from logic_vla.data.poses import Floats
from logic_vla.runtime.selection import Selection


class Obstacles:
    def __init__(self, settings: Selection, *, is_flat: bool) -> None:
        """To a robot that `is_flat`, and so cannot climb, a point is in the way at any height."""
        self._settings, self._axes = settings, slice(2 if is_flat else 3)
        self._scans: deque[tuple[float, Floats]] = deque()
        self._tree: KDTree | None = None

    @property
    def sensed(self) -> bool:
        """False without a scanner, or with one that shows nothing at all: no space is then known to be free."""
        return self._tree is not None and self._tree.n > 0

    def see(self, points: Floats | None, time_s: float) -> None:
        if points is None:
            return
        self._scans.append((time_s, points))
        while self._scans[0][0] < time_s - self._settings.memory_s:
            self._scans.popleft()
        known = np.concatenate([points[:, self._axes] for _, points in self._scans])
        self._tree = KDTree(known, leafsize=32, balanced_tree=False, compact_nodes=False)

    def distances_m(self, positions: Floats) -> Floats:
        """From (..., 3) to the nearest point, up to the clearance that suffices."""
        enough_m = max(self._settings.clearance_m, self._settings.radius_m)
        if self._tree is None:
            return np.full(positions.shape[:-1], enough_m)
        return np.minimum(self._tree.query(positions[..., self._axes], distance_upper_bound=enough_m)[0], enough_m)
