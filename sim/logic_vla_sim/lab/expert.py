"""The lab's scripted expert. It only records demos; it never drives for a policy."""

import math

import numpy as np
from scipy.interpolate import PchipInterpolator

from logic_vla.data.poses import Floats, arc_lengths_m, rotate
from logic_vla_sim.lab import layout

_CLEARANCE_M = (0.16, 0.18)  # least gap between the robot's edge and an obstacle, and a wall
_ARRIVAL_S = (15.5, 28.0)  # aims under what the route allows give demos at the speed limit
_STOP_X_M = (4.85, 5.0)
_PURSUIT_M = 0.3
_KEEP_OFF_M = (0.12, 0.3)  # after a drift, the expert slides along an obstacle's side, and its front, at these gaps


class LabExpert:
    """Pursues a random smooth route, left or right of each obstacle, at the pace that meets a random arrival time."""

    def __init__(self, start_pose: Floats, rng: np.random.Generator) -> None:
        self._route = _sample_route(start_pose, rng)
        self._arc_m = arc_lengths_m(self._route)
        self._goal_arc_m = np.interp(layout.GOAL.x[0], self._route[:, 0], self._arc_m)
        self._arrival_s = rng.uniform(*_ARRIVAL_S)
        self._sway, self._sway_period_s, self._sway_phase = rng.uniform([0, 12, 0], [0.3, 30, 2 * np.pi])
        self._velocity = np.zeros(2)
        self._time_s = 0.0

    def command(self, time_s: float, pose: Floats) -> Floats:
        position = pose[:2]
        arc_m = self._arc_m[np.square(self._route - position).sum(axis=1).argmin()]
        ahead = min(int(np.searchsorted(self._arc_m, arc_m + _PURSUIT_M)), len(self._route) - 1)
        direction = self._route[ahead] - position
        distance_m = math.hypot(*direction)
        speed = min(self._pace_mps(time_s, arc_m), 1.5 * distance_m)
        wanted = _kept_off_obstacles(direction * (speed / max(distance_m, 1e-6)), position)

        change = wanted - self._velocity
        allowed = layout.MAX_ACCELERATION_MPS2 * (time_s - self._time_s)
        self._velocity = self._velocity + change * min(1, allowed / max(math.hypot(*change), 1e-9))
        self._time_s = time_s

        # Half turned into its motion, the camera sees both the way ahead and the cabinets.
        heading = 0.5 * math.atan2(direction[1], direction[0]) if position[0] < layout.GOAL.x[0] else 0.0
        return rotate([*self._velocity, 0, 1.5 * (heading - pose[3])], -pose[3])

    def _pace_mps(self, time_s: float, arc_m: float) -> float:
        # Aiming a little past the goal line keeps the ratio finite on arrival.
        left_m, left_s = self._goal_arc_m - arc_m + 0.25, self._arrival_s - time_s + 1.0
        pace = left_m / left_s if left_s > 0 else layout.MAX_SPEED_MPS
        sway = 1 + self._sway * math.sin(2 * math.pi * time_s / self._sway_period_s + self._sway_phase)
        return min(max(pace * sway, 0.12), layout.MAX_SPEED_MPS)


def _sample_route(start_pose: Floats, rng: np.random.Generator) -> Floats:
    """Points a centimetre apart in x, on a curve that runs level past each obstacle."""
    knots = [tuple(start_pose[:2])]
    widest_m = layout.FLOOR.y[1] - layout.ROBOT_RADIUS_M - _CLEARANCE_M[1]
    for obstacle in (layout.TABLE, layout.BOX):
        closest_m = obstacle.y[1] + layout.ROBOT_RADIUS_M + _CLEARANCE_M[0]
        width = rng.random() ** 1.5  # favours close passes, which alone meet tight deadlines
        y = rng.choice([-1, 1]) * (closest_m + width * (widest_m - closest_m))
        knots += [(obstacle.x[0] - rng.uniform(0.15, 0.4), y), (obstacle.x[1] + rng.uniform(0.1, 0.3), y)]
    knots.append((rng.uniform(*_STOP_X_M), y * rng.uniform(0.3, 1.0)))
    xs = np.arange(knots[0][0], knots[-1][0], 0.01)
    return np.column_stack([xs, PchipInterpolator(*np.transpose(knots))(xs)])


def _kept_off_obstacles(velocity: Floats, position: Floats) -> Floats:
    """Caps the speed towards each obstacle by the gap that is left."""
    x, y = position
    for obstacle in (layout.TABLE, layout.BOX):
        towards = np.array(
            [min(max(x, obstacle.x[0]), obstacle.x[1]) - x, min(max(y, obstacle.y[0]), obstacle.y[1]) - y]
        )
        distance_m = math.hypot(*towards)
        gap_m = _KEEP_OFF_M[0] + (_KEEP_OFF_M[1] - _KEEP_OFF_M[0]) * (towards[0] / distance_m) ** 4
        excess = velocity @ towards / distance_m - 2.0 * (distance_m - layout.ROBOT_RADIUS_M - gap_m)
        if excess > 0:
            velocity = velocity - excess * towards / distance_m
    return velocity
