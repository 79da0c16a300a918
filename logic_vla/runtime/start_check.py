"""Before a trial: is the robot at its start, and at rest?"""

import math
from collections import deque

import numpy as np

from logic_vla.data.campaigns import Start
from logic_vla.data.poses import Floats, pose_offset
from logic_vla.runtime.watchdog import Watchdog

_WINDOW_S = 1.0
_POSES_KEPT = 2000


class StartCheck:
    def __init__(self, pose_timeout_s: float) -> None:
        self._poses: deque[tuple[float, Floats]] = deque(maxlen=_POSES_KEPT)
        self._watchdog = Watchdog(pose_timeout_s)

    def see_pose(self, pose: Floats, stamp_s: float, monotonic_s: float) -> None:
        if not np.isfinite(pose).all():
            return
        if self._watchdog.expired(monotonic_s) or (self._poses and stamp_s < self._poses[-1][0] - _WINDOW_S):
            self.forget()
        self._watchdog.feed(monotonic_s)
        self._poses.append((stamp_s, pose))
        while len(self._poses) > 1 and self._poses[1][0] <= stamp_s - _WINDOW_S:
            self._poses.popleft()

    def forget(self) -> None:
        self._poses.clear()

    def lacking(self, start: Start, monotonic_s: float, *, anywhere: bool = False) -> tuple[str, str]:
        """What to wait for, and figures that change as one waits. Both are empty if nothing lacks."""
        if self._watchdog.expired(monotonic_s):
            return "fresh poses", ""
        if not self._poses or self._poses[-1][0] - self._poses[0][0] < _WINDOW_S:
            return "a second of poses", ""
        x, y, z, yaw = latest = self._poses[-1][1]
        moved = np.ptp(pose_offset([pose for _, pose in self._poses], latest), axis=0)
        if np.linalg.norm(moved[:3]) > start.still_m or moved[3] > start.still_rad:
            return "the robot to come to rest", ""
        off = pose_offset(latest, (start.x, start.y, z if start.z is None else start.z, start.yaw))
        if anywhere or (math.hypot(*off[:3]) <= start.within_m and abs(off[3]) <= start.within_rad):
            return "", ""
        place = f"x {x:.2f}, y {y:.2f}, z {z:.2f}, yaw {yaw:.2f}"
        return "the robot to be at the start", (
            f"it is at {place}, off by {math.hypot(*off[:3]):.2f} m and {abs(off[3]):.2f} rad, "
            f"where {start.within_m:g} m and {start.within_rad:g} rad are allowed"
        )
