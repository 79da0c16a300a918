"""Records the scripted expert's flights, with frames taken beside its route as well as on it."""

import numpy as np

from logic_vla.data.demos import RECOVERY_S, Demos, shift_left
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats
from logic_vla.errors import InputError
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla_sim.warehouse.drone import POSE_WANDER, SimulatedDrone
from logic_vla_sim.warehouse.expert import fly
from logic_vla_sim.warehouse.layout import Layout

_SHIFT_SPREAD = np.array([0.7, 0.7, 0.25, 0.3])  # the largest standard deviations
_LEAST_CLEARANCE_M = 0.35
_RESTING_FRAMES = 0.5  # how much less often a frame is taken once the drone has arrived


def record_demo(layout: int, task: str, card: PolicyCard, frame_share: float, rng: np.random.Generator) -> Demos:
    """Were every frame on the route, every late one would be on the right spot, and a policy would not look."""
    if card.period_s != CONTROL_PERIOD_S:
        raise InputError(f"The warehouse's demos have a period of {CONTROL_PERIOD_S:g} s, not {card.period_s:g} s.")
    drone = SimulatedDrone(layout)
    while True:
        drone.reset(task, rng)
        poses = fly(drone, task, rng)
        if drone.task_success():
            break
    chances = frame_share * np.where(np.linalg.norm(poses - poses[-1], axis=1) < 0.1, _RESTING_FRAMES, 1)
    chances[0] = 1
    steps = np.flatnonzero(rng.random(len(poses)) < chances)
    shifts = np.array([_shift(drone.layout, poses[step:], rng) if step else np.zeros(4) for step in steps])
    seen_from = poses[steps] + shifts
    images = [letterbox(drone.image_from(pose), card.image_size) for pose in seen_from]
    measured = seen_from + rng.normal(0, POSE_WANDER, seen_from.shape)
    return Demos.one(task, layout, poses, steps, measured, images, shifts)


def _shift(layout: Layout, ahead: Floats, rng: np.random.Generator) -> Floats:
    """An offset from which the way back to the route is clear."""
    way_back = ahead[: round(RECOVERY_S / CONTROL_PERIOD_S) : 2, :3]
    left = shift_left(2 * CONTROL_PERIOD_S * np.arange(len(way_back)))[:, None]
    for _ in range(5):
        shift = rng.normal(0, rng.random() * _SHIFT_SPREAD)
        if layout.clearance_m(way_back + left * shift[:3]).min() > _LEAST_CLEARANCE_M:
            return shift
    return np.zeros(4)
