"""Turns a chunk and a pose into a velocity command."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from logic_vla.data.poses import Floats, pose_offset, rotate
from logic_vla.data.yaml_files import in_any_case
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.settings import Settings

CONTROL_PERIOD_S = 0.1

_REACH_M, _REACH_SPEEDS = 0.5, 2.0  # a policy's waypoints jitter and run a little fast
_LEVER_M = 0.08  # a differential base turns as though it were pulled from this far ahead of its axle
_PARKED_MPS, _PARKED_M = 0.07, 0.08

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
    braking_s: float = Field(default=1.0, ge=0.1, description="The robot keeps this long from what is in its way, s")
    stop_gap_m: float = Field(default=0.1, ge=0, description="The gap at which it holds, beyond its radius, m")
    max_jump_m: float = Field(default=0.2, gt=0, description="Step of the pose, beyond its motion, that disarms, m")
    max_jump_rad: float = Field(default=0.3, gt=0, description="The same for the yaw, rad")


class Gains(Settings, frozen=True):
    position_per_s: float = Field(default=1.5, gt=0, description="Speed commanded per metre of error, 1/s")
    yaw_per_s: float = Field(default=1.5, ge=0, description="Yaw rate commanded per radian of error, 1/s")
    window_s: float = Field(default=0.5, gt=0, description="Span over which the waypoints' velocity is fitted, s")
    preview_s: float = Field(default=0.2, ge=0, description="The base's lag plus half a control period, s")


class Tracker:
    """v = chunk velocity(t + preview) + gain * (chunk pose(t) - pose), within the limits."""

    def __init__(self, limits: Limits, gains: Gains) -> None:
        self.limits = limits
        self.gains = gains
        self._gain = np.array([gains.position_per_s] * 3 + [gains.yaw_per_s])
        self._velocity = np.zeros(4)

    def command(self, chunk: Chunk, pose: Floats, time_s: float) -> Floats:
        """The body velocity for the next control period."""
        ahead = chunk.velocity_around(time_s + self.gains.preview_s, self.gains.window_s)
        error = pose_offset(chunk.pose_at(time_s), pose)
        wanted, heading = self._within_speed(ahead + self._gain * error), pose[3]
        if self.limits.drive == "differential":  # its velocity turns with it, so it is kept along the body's axes
            is_parked = math.hypot(*ahead[:2]) < _PARKED_MPS and math.hypot(*error[:2]) < _PARKED_M
            wanted, heading = self._within_speed(_steered(rotate(wanted, -heading), is_parked)), 0.0
        self._velocity = self._velocity + self._within_acceleration(wanted - self._velocity)
        return rotate(self._velocity, -heading)

    def check_reach(self, chunk: Chunk, pose: Floats, time_s: float) -> None:
        """Raises ChunkError for waypoints far beyond where the robot could be, or one that leaps from the last."""
        limits = self.limits
        axes = slice(3 if limits.max_climb_mps else 2)
        positions, speed = chunk.waypoints[:, axes], math.hypot(limits.max_speed_mps, limits.max_climb_mps)
        since_s = np.maximum(chunk.period_s * np.arange(1, len(positions) + 1), time_s - chunk.time_s)
        away_m, steps_m = (np.linalg.norm(way, axis=1) for way in (positions - pose[axes], np.diff(positions, axis=0)))
        for distances_m, times_s in (away_m, since_s), (steps_m, chunk.period_s):
            if (distances_m > _REACH_M + _REACH_SPEEDS * speed * times_s).any():
                raise ChunkError("It is out of the robot's reach, at the speeds that its limits allow.")

    def slow(self, share: float) -> None:
        """The last command was cut to this share of its speed."""
        self._velocity[:3] *= share

    def halt(self) -> None:
        """The robot was stopped outright, so the next command ramps up from rest."""
        self._velocity = np.zeros(4)

    def _within_speed(self, velocity: Floats) -> Floats:
        limits = self.limits
        return np.concatenate(
            [
                _shortened(velocity[:2], limits.max_speed_mps),
                _shortened(velocity[2:3], limits.max_climb_mps),
                _shortened(velocity[3:], limits.max_yaw_rate_radps),
            ]
        )

    def _within_acceleration(self, change: Floats) -> Floats:
        limits = self.limits
        return np.concatenate(
            [
                _shortened(change[:3], limits.max_acceleration_mps2 * CONTROL_PERIOD_S),
                _shortened(change[3:], limits.max_yaw_acceleration_radps2 * CONTROL_PERIOD_S),
            ]
        )


def _steered(velocity_body: Floats, is_parked: bool) -> Floats:
    """Turns towards the way to go, and never backs along it. Only a parked base takes the waypoints' yaw."""
    forward, left, up, yaw_rate = velocity_body.tolist()
    if is_parked:
        return np.array([forward, 0, up, yaw_rate])
    aside = left if forward > 0 else math.copysign(math.hypot(forward, left), left)
    return np.array([max(forward, 0), 0, up, aside / _LEVER_M])


def _shortened(vector: Floats, longest: float) -> Floats:
    length = math.hypot(*vector)
    return vector if length <= longest else vector * (longest / length)
