"""Notices a pose or a clock that jumps, as after a relocalisation or a step of the system's time."""

import math

from logic_vla.data.poses import Floats, pose_offset
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.tracker import Limits

_SPEED_ALLOWANCE = 1.5  # a robot overshoots its limits, and stamps jitter
_CLOCK_STEP_S = 0.2


class Continuity:
    def __init__(self, limits: Limits, longest_motion_s: float = math.inf) -> None:
        """`longest_motion_s` is how long the robot can go on after its last pose, for an owner that then holds it."""
        self.jump: Stop | None = None  # the first since its owner cleared it
        self._limits, self._longest_motion_s = limits, longest_motion_s
        self._seen: tuple[Floats, float] | None = None  # the last pose, and its stamp
        self._clocks_s: tuple[float, float] | None = None

    def see_pose(self, pose: Floats, stamp_s: float) -> None:
        (before, before_s), self._seen = self._seen or (pose, stamp_s), (pose, stamp_s)
        limits, (x, y, z, yaw) = self._limits, pose_offset(pose, before).tolist()
        moving_s = _SPEED_ALLOWANCE * min(abs(stamp_s - before_s), self._longest_motion_s)
        if stamp_s < before_s - _CLOCK_STEP_S:
            self._found(Reason.CLOCK_JUMP)
        elif (
            math.hypot(x, y) > limits.max_jump_m + limits.max_speed_mps * moving_s
            or abs(z) > limits.max_jump_m + limits.max_climb_mps * moving_s
            or abs(yaw) > limits.max_jump_rad + limits.max_yaw_rate_radps * moving_s
        ):
            self._found(Reason.POSE_JUMP)

    def see_clock(self, now_s: float, monotonic_s: float) -> None:
        """A simulator's clock may run slow or pause. No clock may go back, leap, or lag behind the poses' stamps."""
        (before_s, monotonic_before_s), self._clocks_s = self._clocks_s or (now_s, monotonic_s), (now_s, monotonic_s)
        is_steady = -_CLOCK_STEP_S / 4 <= now_s - before_s <= monotonic_s - monotonic_before_s + _CLOCK_STEP_S
        if not is_steady or (self._seen and self._seen[1] > now_s + 2 * _CLOCK_STEP_S):
            self._found(Reason.CLOCK_JUMP)

    def _found(self, reason: Reason) -> None:
        self.jump = self.jump or Stop(reason)
