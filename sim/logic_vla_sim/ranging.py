"""A laser scanner or a depth camera: rays cast from the robot against everything that stands still."""

from dataclasses import dataclass

import numpy as np

from logic_vla.data.poses import Floats, rotate
from logic_vla_sim.barrier import Barrier
from logic_vla_sim.rendering import mujoco

_ROBOT_BODY = 1


@dataclass(frozen=True)
class Ranger:
    directions: Floats  # (rays, 3), of unit length: forward, left and up from the robot's level heading
    reach_m: float
    noise_m: float
    mount_m: tuple[float, float, float] = (0.0, 0.0, 0.0)  # from the robot's centre

    def points(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        pose: Floats,
        rng: np.random.Generator,
        barrier: Barrier | None,
    ) -> Floats:
        """Where the rays end, from the centre of a robot at `pose`, along its axes. One that meets nothing is NaN."""
        rays, ranges_m = rotate(self.directions, pose[3]), np.empty(len(self.directions))
        origin, hit = pose[:3] + rotate(self.mount_m, pose[3]), np.empty(len(rays), np.int32)
        mujoco.mj_multiRay(
            model, data, origin, rays.ravel(), None, True, _ROBOT_BODY, hit, ranges_m, None, len(rays), self.reach_m
        )
        ranges_m[hit < 0] = np.inf
        if barrier:
            ranges_m = np.minimum(ranges_m, barrier.ranges_m(origin, rays))
        ranges_m[ranges_m > self.reach_m] = np.nan
        return self.mount_m + self.directions * (ranges_m + rng.normal(0, self.noise_m, len(rays)))[:, None]
