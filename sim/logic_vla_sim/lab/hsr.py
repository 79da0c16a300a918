"""The simulated HSR: a holonomic base with lag and speed limits, a head camera and noisy localisation."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats, rotate, wrap_angle
from logic_vla_sim.lab import layout
from logic_vla_sim.lab.model import build_model
from logic_vla_sim.rendering import Camera, mujoco

_START_SPREAD = np.array([0.15, 0.15, math.radians(10)])  # x, y, yaw
_IMAGE_HEIGHT, _IMAGE_WIDTH = 96, 128

# The localisation error is a slow wander plus a jitter that is new at each step. Both are standard deviations.
_WANDER = np.array([0.01, 0.01, 0.0, 0.005])
_WANDER_TIME_S = 5.0
_JITTER = np.array([0.003, 0.003, 0.0, 0.002])


class SimulatedHsr:
    def __init__(self) -> None:
        self._model = build_model()
        self._data = mujoco.MjData(self._model)
        self._nominal_rgba = self._model.geom_rgba.copy()
        self.reset("", np.random.default_rng(0))

    def reset(self, task: str, rng: np.random.Generator) -> None:
        self._rng = rng
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:] = rng.uniform(-_START_SPREAD, _START_SPREAD)
        tint = rng.uniform(0.8, 1.15) * rng.uniform(0.95, 1.05, 3)
        self._model.geom_rgba[:, :3] = np.clip(self._nominal_rgba[:, :3] * tint, 0, 1)
        self._wander = self._error = rng.normal(0, _WANDER)
        self._due_s = 0.0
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
        self._collided |= self._touching

        kept = math.exp(-duration_s / _WANDER_TIME_S)
        wander_noise, jitter_noise = self._rng.standard_normal((2, 4))
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * _WANDER * wander_noise
        self._error = self._wander + _JITTER * jitter_noise

    def measured_pose(self) -> Floats:
        return self.true_pose() + self._error

    def image_rgb(self) -> NDArray[np.uint8]:
        mujoco.mj_forward(self._model, self._data)  # a step leaves the camera where it was before the step
        return self._camera.image_rgb(self._data)

    def bumper_pressed(self) -> bool:
        return self._touching

    def true_pose(self) -> Floats:
        x, y, yaw = self._data.qpos
        return np.array([x, y, 0.0, wrap_angle(yaw)])

    def task_success(self) -> bool:
        return bool(self._data.qpos[0] > layout.GOAL.x[0]) and not self._collided

    def close(self) -> None:
        if camera := self.__dict__.pop("_camera", None):
            camera.close()

    @cached_property
    def _camera(self) -> Camera:
        """Made at first use, since an OpenGL context belongs to the thread that made it."""
        return Camera(self._model, "head", _IMAGE_HEIGHT, _IMAGE_WIDTH)
