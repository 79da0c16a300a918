"""The warehouse's scripted expert. It only records demos and witnesses; it never flies for a policy."""

import math

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from logic_vla.data.poses import Floats, arc_lengths_m, wrap_angle
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla.stl import Box
from logic_vla_sim.scenes import NoRoute
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.layout import TARGET_OF_TASK, Layout, centre

DURATION_S = 16.0

_TIMES_S = np.linspace(0, DURATION_S, round(DURATION_S / CONTROL_PERIOD_S) + 1)
_HEIGHTS_M = (0.75, 3.8)
_CORRIDOR_HEIGHTS_M = (0.9, 2.2)
_CLEARANCE_M = (0.75, 0.5)  # from the drone's centre: on the way, and over the last stretch
_LAST_STRETCH_M = 1.5
_TOP_SPEED_MPS = 2.35
_LATEST_ARRIVAL_S = 14.0
_PAUSES = (0, 0, 1, 1, 1, 2)
_PAUSE_S = (1.5, 4.5)
_MOST_ROUTES_TRIED = 5000
_PREVIEW_STEPS = 4
_GAIN_PER_S = 1.5


def fly(drone: SimulatedDrone, task: str, rng: np.random.Generator) -> Floats:
    """Flies a random route and schedule from where the drone is. Returns its true pose at each control period."""
    plan = _plan(drone.layout, task, drone.true_pose(), rng)
    later = np.minimum(np.arange(len(plan)) + _PREVIEW_STEPS, len(plan) - 1)
    aims = np.gradient(plan, CONTROL_PERIOD_S, axis=0)[later] + _GAIN_PER_S * plan
    poses = [drone.true_pose()]
    for aim in aims[:-1]:
        x, y, z, yaw_rate = (aim - _GAIN_PER_S * poses[-1]).tolist()
        cos, sin = math.cos(poses[-1][3]), math.sin(poses[-1][3])
        drone.step(np.array([cos * x + sin * y, cos * y - sin * x, z, yaw_rate]), CONTROL_PERIOD_S)
        poses.append(drone.true_pose())
    return np.array(poses)


def _plan(layout: Layout, task: str, start: Floats, rng: np.random.Generator) -> Floats:
    """The drone looks at its target all the way."""
    name = TARGET_OF_TASK[task]
    for _ in range(_MOST_ROUTES_TRIED):
        route, arc_m = _route(_knots(layout, name, start[:3], rng))
        needed_m = np.where(arc_m[-1] - arc_m > _LAST_STRETCH_M, *_CLEARANCE_M)
        if (layout.clearance_m(route) >= needed_m).all() and arc_m[-1] < 0.7 * _TOP_SPEED_MPS * _LATEST_ARRIVAL_S:
            break
    else:
        raise NoRoute(f"The expert finds no route to the {name} in layout {layout.number}.")
    travelled_m = _schedule(arc_m[-1], rng)
    positions = np.column_stack([np.interp(travelled_m, arc_m, axis) for axis in route.T])
    towards = centre(layout.targets[name]) - positions
    bearings = np.unwrap(np.arctan2(towards[:, 1], towards[:, 0]))
    yaws = bearings + wrap_angle(start[3] - bearings[0]) * np.exp(-np.square(_TIMES_S))
    return np.column_stack([positions, yaws])


def _knots(layout: Layout, name: str, start: Floats, rng: np.random.Generator) -> list[Floats]:
    target, corridor = layout.targets[name], layout.corridor
    if name != "barrel":
        detours = _detours(start, centre(target), (rng.uniform(0.2, 0.4), rng.uniform(0.55, 0.72)), rng)
        return [start, *detours, *_approach(target, detours[-1], rng)]
    middle_y, heights = centre(corridor)[1], rng.uniform(*_CORRIDOR_HEIGHTS_M, 2)
    entry = np.array([corridor.low[0] - 0.9, middle_y + rng.uniform(-0.2, 0.2), heights[0]])
    within = np.array([corridor.low[0] + 1.2, middle_y + rng.uniform(-0.1, 0.1), heights[1]])
    return [
        start,
        *_detours(start, entry, (rng.uniform(0.35, 0.55),), rng),
        entry,
        within,
        *_approach(target, within, rng),
    ]


def _detours(start: Floats, end: Floats, shares: tuple[float, ...], rng: np.random.Generator) -> list[Floats]:
    """Points to either side of the straight line, at any height. Mostly they lie on the same side."""
    line = (end - start)[:2]
    sideways = np.array([-line[1], line[0]])
    swing = rng.uniform(-0.26, 0.26)
    return [
        np.append(start[:2] + share * line + (swing + rng.uniform(-0.09, 0.09)) * sideways, rng.uniform(*_HEIGHTS_M))
        for share in shares
    ]


def _approach(target: Box, origin: Floats, rng: np.random.Generator) -> list[Floats]:
    """It comes to rest a little above the target and short of it, where the camera still sees it."""
    middle = centre(target)[:2]
    inwards = (middle - origin[:2]) / np.linalg.norm(middle - origin[:2])
    edge = middle - inwards / np.max(np.abs(inwards) / (middle - target.low[:2]))
    height_m = target.high[2] + rng.uniform(0.5, 0.56)
    before = np.append(edge - inwards, height_m + max(0, 0.25 * (origin[2] - height_m)))
    return [before, np.append(edge - rng.uniform(0.1, 0.2) * inwards, height_m)]


def _route(knots: list[Floats]) -> tuple[Floats, Floats]:
    """Points on a smooth curve through the knots, and the distance along it to each."""
    chords_m = arc_lengths_m(np.array(knots))
    points = PchipInterpolator(chords_m, knots)(np.linspace(0, chords_m[-1], 100))
    return points, arc_lengths_m(points)


def _schedule(length_m: float, rng: np.random.Generator) -> Floats:
    """The distance flown by each time: at a pace that varies, with pauses, and sometimes a wait at the start."""
    pauses = rng.choice(_PAUSES)
    while True:
        arrival_s = rng.uniform(length_m / _TOP_SPEED_MPS, _LATEST_ARRIVAL_S)
        pace = np.interp(_TIMES_S, np.linspace(0, arrival_s, 4), rng.uniform(0.45, 1, 4))
        pace[(_TIMES_S < 0.6) | (arrival_s < _TIMES_S)] = 0
        for _ in range(pauses):
            begin_s = max(0, rng.uniform(-0.2, 0.85)) * arrival_s
            pace[(begin_s <= _TIMES_S) & (begin_s + rng.uniform(*_PAUSE_S) > _TIMES_S)] = 0
        travelled = np.append(0, gaussian_filter1d(pace, 0.35 / CONTROL_PERIOD_S, mode="constant")[:-1].cumsum())
        if pace.max() * length_m < _TOP_SPEED_MPS * CONTROL_PERIOD_S * travelled[-1]:
            return travelled * (length_m / travelled[-1])
        if rng.random() < 0.1:  # a long route leaves no time for them
            pauses = max(0, pauses - 1)
