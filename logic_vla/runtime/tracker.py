"""Turns a chunk and a pose into a velocity command."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from logic_vla.data.poses import Floats, pose_offset, rotate
from logic_vla.data.yaml_files import in_any_case
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.settings import Settings

CONTROL_PERIOD_S = 0.1

Drive = Literal["holonomic", "differential"]


class Limits(Settings, frozen=True):
    drive: Annotated[Drive, in_any_case(Drive)] = Field(
        default="holonomic", description="holonomic, or differential for a base that cannot move sideways"
    )
    max_speed_mps: float = Field(default=0.33, gt=0, description="Speed in the plane, m/s")
    max_climb_mps: float = Field(default=0.0, ge=0, description="Vertical speed, m/s; 0 for a ground robot")
    max_yaw_rate_radps: float = Field(default=1.0, ge=0, description="Yaw rate, rad/s")
    max_acceleration_mps2: float = Field(default=0.8, gt=0, description="Linear acceleration, m/s^2")
    max_yaw_acceleration_radps2: float = Field(default=2.0, gt=0, description="Yaw acceleration, rad/s^2")


class Gains(Settings, frozen=True):
    position_per_s: float = Field(default=1.5, gt=0, description="Speed commanded per metre of error, 1/s")
    yaw_per_s: float = Field(default=1.5, ge=0, description="Yaw rate commanded per radian of error, 1/s")
    window_s: float = Field(default=0.5, gt=0, description="Span over which the waypoints' velocity is fitted, s")
    preview_s: float = Field(default=0.2, ge=0, description="The base's lag plus half a control period, s")


class Tracker:
    """v = chunk velocity(t + preview) + gain * (chunk pose(t) - pose), within the limits."""

    def __init__(self, limits: Limits, gains: Gains) -> None:
        self._limits = limits
        self._gains = gains
        self._gain = np.array([gains.position_per_s] * 3 + [gains.yaw_per_s])
        self._velocity = np.zeros(4)

    def command(self, chunk: Chunk, pose: Floats, time_s: float) -> Floats:
        """The body velocity for the next control period."""
        ahead = chunk.velocity_around(time_s + self._gains.preview_s, self._gains.window_s)
        wanted = self._within_speed(ahead + self._gain * pose_offset(chunk.pose_at(time_s), pose))
        self._velocity = self._velocity + self._within_acceleration(wanted - self._velocity)
        return rotate(self._velocity, -pose[3])

    def halt(self) -> None:
        """The robot was stopped outright, so the next command ramps up from rest."""
        self._velocity = np.zeros(4)

    def _within_speed(self, velocity: Floats) -> Floats:
        limits = self._limits
        return np.concatenate(
            [
                _shortened(velocity[:2], limits.max_speed_mps),
                _shortened(velocity[2:3], limits.max_climb_mps),
                _shortened(velocity[3:], limits.max_yaw_rate_radps),
            ]
        )

    def _within_acceleration(self, change: Floats) -> Floats:
        limits = self._limits
        return np.concatenate(
            [
                _shortened(change[:3], limits.max_acceleration_mps2 * CONTROL_PERIOD_S),
                _shortened(change[3:], limits.max_yaw_acceleration_radps2 * CONTROL_PERIOD_S),
            ]
        )


def _shortened(vector: Floats, longest: float) -> Floats:
    length = math.hypot(*vector)
    return vector if length <= longest else vector * (longest / length)
