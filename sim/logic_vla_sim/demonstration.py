"""Records the scripted expert, with drifts for it to recover from."""

import numpy as np

from logic_vla.data.demos import Demos
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import Scene
from logic_vla_sim.simulator import Simulator

_DRIFT_S = (0.5, 2.0)
_DRIFTS_PER_DEMO = (0, 0, 1, 1, 2)


def record_demo(
    scene: Scene, simulator: Simulator, card: PolicyCard, frame_share: float, rng: np.random.Generator
) -> Demos:
    """One successful demo at the card's rate and image size, with frames at about `frame_share` of its steps.

    During a drift the base ignores the expert. No frame is taken whose chunk would hold a drift, so a policy learns
    the recovery and not the drift.
    """
    steps = round(card.duration_s / card.period_s) + 1
    while True:
        task = str(rng.choice(scene.tasks))
        simulator.reset(task, rng)
        expert = scene.make_expert(simulator.true_pose(), rng)
        drifts = _sample_drifts(steps, card.period_s, scene.max_speed_mps, rng)
        # Every run starts at rest at step 0, where the route is still open, so that frame is always wanted.
        wanted = rng.random(steps) < frame_share
        wanted[0] = True
        for step in drifts:
            wanted[max(0, step - card.chunk_length + 1) : step + 1] = False

        poses, measured, images = [], [], []
        for step in range(steps):
            poses.append(simulator.true_pose())
            if wanted[step]:
                measured.append(simulator.measured_pose())
                images.append(letterbox(simulator.image_rgb(), card.image_size))
            command = expert.command(step * card.period_s, poses[-1])
            simulator.step(drifts.get(step, command), card.period_s)
        if simulator.task_success() and images:
            return Demos(
                tasks=np.array([task]),
                poses=np.array([poses]),
                frame_demo=np.zeros(len(images), np.int64),
                frame_step=np.flatnonzero(wanted),
                frame_pose=np.array(measured),
                frame_image=np.array(images),
            )


def _sample_drifts(steps: int, period_s: float, max_speed_mps: float, rng: np.random.Generator) -> dict[int, Floats]:
    """The body velocity that replaces the expert's, by step. Late drifts would find the robot parked."""
    drifts: dict[int, Floats] = {}
    for _ in range(rng.choice(_DRIFTS_PER_DEMO)):
        first = int(rng.integers(0, steps * 3 // 4))
        velocity = rng.uniform([0, -0.8, 0, -0.8], [0.9, 0.8, 0, 0.8]) * max_speed_mps
        drifts |= dict.fromkeys(range(first, first + round(rng.uniform(*_DRIFT_S) / period_s)), velocity)
    return drifts
