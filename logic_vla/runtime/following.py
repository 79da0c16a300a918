"""Turns wished-for paths into ones that the robot can drive, starting from the motion that it already has."""

import math
from dataclasses import dataclass

import numba
import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.tracker import Limits

# Of the limits. The rest is left to the tracker, for correcting errors.
_SPEED_SHARE, _ACCELERATION_SHARE = 0.95, 0.5
_GAIN_PER_S = 2.0


@dataclass(frozen=True)
class Follower:
    limits: Limits
    period_s: float

    def follow(self, wishes: Floats, pose: Floats, velocity: Floats) -> Floats:
        """(paths, samples, 4) from `pose` at sample 0. A path that is smooth and starts there comes back unchanged."""
        limits = self.limits
        speeds = _SPEED_SHARE * np.array([limits.max_speed_mps, limits.max_climb_mps, limits.max_yaw_rate_radps])
        accelerations = np.array([limits.max_acceleration_mps2, limits.max_yaw_acceleration_radps2])
        changes = _ACCELERATION_SHARE * self.period_s * accelerations
        wishes, pose, velocity = map(np.ascontiguousarray, (wishes, pose, velocity))
        return _follow(wishes, pose, velocity, speeds, changes, self.period_s)


@numba.njit(cache=True)
def _follow(wishes: Floats, pose: Floats, velocity: Floats, speeds: Floats, changes: Floats, period_s: float) -> Floats:
    """Each sample's velocity is the wish's own, plus a pull towards it, within the limits."""
    paths = np.empty_like(wishes)
    wanted, now = np.empty(4), np.empty(4)
    for path in range(len(wishes)):
        wish, poses = wishes[path], paths[path]
        poses[0], now[:] = pose, velocity
        for step in range(len(wish) - 1):
            for axis in range(4):
                lead = (wish[step + 1, axis] - wish[step, axis]) / period_s
                wanted[axis] = lead + _GAIN_PER_S * (wish[step, axis] - poses[step, axis])
            share = speeds[0] / max(math.sqrt(wanted[0] ** 2 + wanted[1] ** 2), speeds[0])
            x, y = share * wanted[0] - now[0], share * wanted[1] - now[1]
            z = min(max(wanted[2], -speeds[1]), speeds[1]) - now[2]
            yaw = min(max(wanted[3], -speeds[2]), speeds[2]) - now[3]
            share = changes[0] / max(math.sqrt(x * x + y * y + z * z), changes[0])
            now[0], now[1], now[2] = now[0] + share * x, now[1] + share * y, now[2] + share * z
            now[3] += min(max(yaw, -changes[1]), changes[1])
            for axis in range(4):
                poses[step + 1, axis] = poses[step, axis] + period_s * now[axis]
    return paths
