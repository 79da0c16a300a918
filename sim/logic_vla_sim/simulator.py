"""What rollouts, demo collection and the sim node need of a simulator."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats


class Simulator(Protocol):
    """One robot that takes velocity commands. Time passes only in `step`."""

    def reset(self, task: str, rng: np.random.Generator) -> None:
        """Starts an episode. `rng` gives the start, the looks and the sensor noise."""

    def step(self, velocity_body: Floats, duration_s: float) -> None:
        """Holds the command (forward, left, up, yaw rate) for `duration_s`."""

    def measured_pose(self) -> Floats:
        """The pose as the robot's localisation gives it, with noise."""

    def image_rgb(self) -> NDArray[np.uint8]: ...

    def scan(self) -> Floats:
        """(rays, 3): where each ray ends, forward, left and up from the robot's level heading. NaN if nowhere."""

    def bumper_pressed(self) -> bool:
        """Whether the robot touched anything during the last step."""

    def block_the_way(self) -> None:
        """Puts up a `Barrier` until the next reset. Only the `obstacle` fault calls it."""

    def true_pose(self) -> Floats:
        """For judging only, like `task_success`: neither may reach the policy or the runtime."""

    def task_success(self) -> bool:
        """Whether the episode, ended now, has done the task without a collision."""
