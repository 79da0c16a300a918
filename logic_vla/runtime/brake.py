"""Slows the robot for what its scanner shows in its way, at every control period and whatever the plan says."""

import math
from collections import deque

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Gains, Limits
from logic_vla.runtime.watchdog import Timeouts, Watchdog

_CRAWL_SHARE = 0.1  # of the top speed. Where less is allowed, the robot holds
_REMEMBERED_EVERY_S = 0.5


class Brake:
    """speed <= (free distance - coasting distance - gap) / braking time. All is in the pose topic's frame."""

    def __init__(self, limits: Limits, gains: Gains, selection: Selection, timeouts: Timeouts) -> None:
        self._limits, self._radius_m, self._memory_s = limits, selection.radius_m, selection.memory_s
        self._axes = slice(3 if limits.max_climb_mps else 2)  # what cannot climb is blocked at any height
        self._lag_s = max(gains.preview_s, CONTROL_PERIOD_S)
        self._watchdog = Watchdog(timeouts.scan_s)
        self._scans: deque[tuple[float, Floats]] = deque()
        self._velocity = np.zeros(3)  # the commands so far, through the base's lag

    def see_scan(self, points: Floats, heard_s: float) -> None:
        """Older scans stand in for what the robot has turned away from."""
        scans = self._scans
        if len(scans) > 1 and scans[-1][0] < scans[-2][0] + _REMEMBERED_EVERY_S:
            scans.pop()
        while scans and (scans[0][0] < heard_s - self._memory_s or not self._memory_s):
            scans.popleft()
        scans.append((heard_s, np.ascontiguousarray(points[:, self._axes].T)))
        self._watchdog.feed(heard_s)

    def see_command(self, velocity: Floats) -> None:
        """Once a control period."""
        self._velocity += (1 - math.exp(-CONTROL_PERIOD_S / self._lag_s)) * (velocity[:3] - self._velocity)

    def is_blind(self, monotonic_s: float) -> bool:
        return self._watchdog.expired(monotonic_s)

    def share(self, pose: Floats, velocity: Floats, monotonic_s: float) -> float | None:
        """How much of `velocity` is safe, up to 1, or None to hold. A scan that is getting old slows the robot too."""
        limits, speed = self._limits, math.hypot(*velocity[self._axes])
        if speed == 0:
            return 1.0
        direction = velocity[self._axes] / speed
        coasting_m = self._lag_s * max(float(self._velocity[self._axes] @ direction), 0)
        allowed = (self._free_m(pose[self._axes], direction) - coasting_m - limits.stop_gap_m) / limits.braking_s
        if allowed < min(speed, _CRAWL_SHARE * limits.max_speed_mps):
            return None
        if (freshness := 2 * self._watchdog.share_left(monotonic_s)) < 1:
            allowed = min(allowed, freshness * limits.max_speed_mps)
        return min(allowed / speed, 1.0)

    def _free_m(self, position: Floats, direction: Floats) -> float:
        """How far a ball of the robot's radius can go. One that is already too near a point may leave it."""
        offsets = np.concatenate([points for _, points in self._scans], axis=1) - position[:, None]
        along_m = direction @ offsets
        spare_m2 = self._radius_m**2 - np.einsum("ij,ij->j", offsets, offsets) + along_m**2
        in_way = (along_m > 0) & (spare_m2 > 0)
        return float((along_m[in_way] - np.sqrt(spare_m2[in_way])).min(initial=np.inf))
