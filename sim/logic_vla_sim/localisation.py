"""The error of a robot's own pose estimate: a slow wander, plus a jitter that is new at each step."""

import math

import numpy as np

from logic_vla.data.poses import Floats

_WANDER_TIME_S = 5.0


class PoseError:
    def __init__(self, wander: Floats, jitter: Floats, rng: np.random.Generator) -> None:
        """`wander` and `jitter` are standard deviations of (x, y, z, yaw)."""
        self._wander_spread, self._jitter_spread, self._rng = wander, jitter, rng
        self.offset = self._wander = rng.normal(0, wander)

    def advance(self, duration_s: float) -> None:
        kept = math.exp(-duration_s / _WANDER_TIME_S)
        wander_noise, jitter_noise = self._rng.standard_normal((2, 4))
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * self._wander_spread * wander_noise
        self.offset = self._wander + self._jitter_spread * jitter_noise
