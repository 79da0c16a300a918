"""Records the scripted expert, with drifts for it to recover from."""

from collections.abc import Callable

import numpy as np

from logic_vla.data.demos import Demos
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.lab.expert import LabExpert
from logic_vla_sim.lab.hsr import SimulatedHsr
from logic_vla_sim.lab.layout import MAX_SPEED_MPS

_DRIFTS_PER_DEMO = (0, 0, 1, 1, 1, 2, 2)
_LATEST_DRIFT_SHARE = 0.6  # of the duration; later ones would find the robot parked
_SHOVE_S = (0.5, 2.5)
_HESITATION_S = (1.5, 5.0)
_RECOVERY_S = 1.5
_RECOVERY_FRAMES = 3.0  # how much more often a frame is taken in a recovery, and at rest
_RESTING_FRAMES = 0.3
_RESTING_MPS = 0.02

Drift = Callable[[float, Floats, Floats], Floats]  # from the time, the pose and the expert's command to the base's


def record_demo(task: str, card: PolicyCard, frame_share: float, rng: np.random.Generator) -> Demos:
    """No frame is taken whose chunk would hold a drift, so a policy learns the recovery and not the drift."""
    simulator = SimulatedHsr()
    steps = round(card.duration_s / card.period_s) + 1
    while True:
        simulator.reset(task, rng)
        expert = LabExpert(simulator.true_pose(), rng)
        drifts = _sample_drifts(simulator.true_pose(), card, rng)
        chances = _frame_chances(steps, card, frame_share, list(drifts))

        poses, frame_steps, measured, images = [], [], [], []
        for step in range(steps):
            time_s, pose = step * card.period_s, simulator.true_pose()
            poses.append(pose)
            command = expert.command(time_s, pose)
            is_resting = step > 0 and np.linalg.norm(command[:3]) < _RESTING_MPS
            if rng.random() < chances[step] * (_RESTING_FRAMES if is_resting else 1):
                frame_steps.append(step)
                measured.append(simulator.measured_pose())
                images.append(letterbox(simulator.image_rgb(), card.image_size))
            simulator.step(drifts[step](time_s, pose, command) if step in drifts else command, card.period_s)
        if simulator.task_success() and images:
            return Demos.one(task, 0, poses, frame_steps, measured, images)


def _frame_chances(steps: int, card: PolicyCard, frame_share: float, drifting: list[int]) -> Floats:
    chances = np.full(steps, frame_share)
    chances[0] = 1  # every run starts there, at rest and with its route still open
    for step in drifting:
        chances[step + 1 : step + 1 + round(_RECOVERY_S / card.period_s)] = _RECOVERY_FRAMES * frame_share
    for step in drifting:
        chances[max(0, step - card.chunk_length + 1) : step + 1] = 0
    return chances


def _sample_drifts(start_pose: Floats, card: PolicyCard, rng: np.random.Generator) -> dict[int, Drift]:
    """By step."""
    drifts: dict[int, Drift] = {}
    for _ in range(rng.choice(_DRIFTS_PER_DEMO)):
        is_shove = rng.random() < 0.4
        drift = _shove(rng) if is_shove else _hesitation(start_pose, rng)
        first = int(max(0, rng.uniform(-0.1, _LATEST_DRIFT_SHARE)) * card.duration_s / card.period_s)
        length = round(rng.uniform(*(_SHOVE_S if is_shove else _HESITATION_S)) / card.period_s)
        drifts |= dict.fromkeys(range(first, first + length), drift)
    return drifts


def _shove(rng: np.random.Generator) -> Drift:
    velocity = rng.uniform([0, -0.8, 0, -0.8], [1, 0.8, 0, 0.8]) * MAX_SPEED_MPS
    return lambda *_: velocity


def _hesitation(start_pose: Floats, rng: np.random.Generator) -> Drift:
    """Steers between the demo's route and another, as a policy does that has not made up its mind."""
    other, share = LabExpert(start_pose, rng), rng.uniform(0.3, 0.7)
    return lambda time_s, pose, command: (1 - share) * command + share * other.command(time_s, pose)
