"""The simulated HSR: a holonomic base with lag and speed limits, a head camera and noisy localisation."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats, rotate, wrap_angle
from logic_vla_sim.barrier import Barrier
from logic_vla_sim.lab import layout
from logic_vla_sim.lab.model import build_model
from logic_vla_sim.localisation import PoseError
from logic_vla_sim.ranging import Ranger
from logic_vla_sim.rendering import Camera, mujoco

_START_SPREAD = np.array([0.15, 0.15, math.radians(10)])  # x, y, yaw
_IMAGE_HEIGHT, _IMAGE_WIDTH = 96, 128

_WANDER = np.array([0.01, 0.01, 0.0, 0.005])
_JITTER = np.array([0.003, 0.003, 0.0, 0.002])

_ANGLES = np.linspace(-2.1, 2.1, 481)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros_like(_ANGLES)])
_LASER = Ranger(_RAYS, reach_m=10.0, noise_m=0.01, mount_m=(0.1675, 0.0, 0.1844))  # it sees only the table's legs


class SimulatedHsr:
    def __init__(self) -> None:
        self._model = _physics()
        self._data = mujoco.MjData(self._model)
        self.reset("", np.random.default_rng(0))

    def reset(self, task: str, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:] = rng.uniform(-_START_SPREAD, _START_SPREAD)
        self._tint = rng.uniform(0.8, 1.15) * rng.uniform(0.95, 1.05, 3)
        self._error = PoseError(_WANDER, _JITTER, rng)
        self._scan_noise = rng.spawn(1)[0]
        self._due_s = 0.0
        self._barrier: Barrier | None = None
        self._touching = self._collided = False

    def step(self, velocity_body: Floats, duration_s: float) -> None:
        vx, vy, _, yaw_rate = rotate(velocity_body, self._data.qpos[2])
        scale = layout.MAX_SPEED_MPS / max(math.hypot(vx, vy), layout.MAX_SPEED_MPS)
        yaw_limit = layout.MAX_YAW_RATE_RADPS
        self._data.ctrl[:] = vx * scale, vy * scale, min(max(yaw_rate, -yaw_limit), yaw_limit)

        self._due_s += duration_s
        self._touching = False
        for _ in range(round((self._due_s - self._data.time) / self._model.opt.timestep)):
            mujoco.mj_step(self._model, self._data)
            self._touching |= self._data.ncon > 0
        if self._barrier:
            self._touching |= self._barrier.distance_m(self.true_pose()) < layout.ROBOT_RADIUS_M
        self._collided |= self._touching
        self._error.advance(duration_s)

    def measured_pose(self) -> Floats:
        return self.true_pose() + self._error.offset

    def image_rgb(self) -> NDArray[np.uint8]:
        mujoco.mj_forward(self._model, self._data)  # a step leaves the camera where it was before the step
        tinted, camera = _stage()
        tinted.geom_rgba[:, :3] = np.clip(self._model.geom_rgba[:, :3] * self._tint, 0, 1)
        return camera.image_rgb(self._data)

    def scan(self) -> Floats:
        mujoco.mj_kinematics(self._model, self._data)
        return _LASER.points(self._model, self._data, self.true_pose(), self._scan_noise, self._barrier)

    def block_the_way(self) -> None:
        self._barrier = Barrier.ahead(self.true_pose(), self._data.qvel, layout.ROBOT_RADIUS_M)

    def bumper_pressed(self) -> bool:
        return self._touching

    def true_pose(self) -> Floats:
        x, y, yaw = self._data.qpos
        return np.array([x, y, 0.0, wrap_angle(yaw)])

    def task_success(self) -> bool:
        return bool(self._data.qpos[0] > layout.GOAL.x[0]) and not self._collided


_physics = cache(build_model)


@cache
def _stage() -> tuple[mujoco.MjModel, Camera]:
    """A copy of the model to tint, and the one camera of every simulated HSR in this process."""
    model = build_model()
    return model, Camera(model, "head", _IMAGE_HEIGHT, _IMAGE_WIDTH)
