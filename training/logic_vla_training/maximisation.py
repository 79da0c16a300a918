"""The paper's comparison for stage 2: go on imitating, and maximise the smooth robustness of the predicted flight."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import NoisyActions
from logic_vla.policy.smooth import smooth_robustness
from logic_vla.policy.transforms import Transforms, steps_ahead
from logic_vla_training.frames import Frames
from logic_vla_training.lessons import Lessons, Specs
from logic_vla_training.loop import Draw, optimise
from logic_vla_training.recipe import Maximisation


def predicted_flight(transforms: Transforms, actions: Tensor, history: Floats, pose: Floats, steps: int) -> Tensor:
    """(draws, steps, 4): the history, then from `pose` on the chunk, and after its end the look-ahead."""
    ahead, (chunk, lookahead) = steps_ahead(transforms.card), transforms.offsets(actions).chunk(2, dim=-1)
    is_later = ahead[:, 1] > ahead[-1, 0]
    knots, due = torch.cat([chunk, lookahead[:, is_later]], dim=1), np.append(ahead[:, 0], ahead[is_later, 1])
    place = actions.new_tensor(np.interp(np.arange(1, steps - len(history) + 1), due, np.arange(len(due))))
    future = torch.lerp(knots[:, place.floor().long()], knots[:, place.ceil().long()], place.frac()[:, None])
    return torch.cat([actions.new_tensor(history).expand(len(actions), -1, -1), future + actions.new_tensor(pose)], 1)


def train_maximisation(
    checkpoint: Checkpoint, lessons: Lessons, settings: Maximisation, seed: int, folder: Path
) -> None:
    network, transforms, demos = checkpoint.network, checkpoint.transforms, lessons.demos
    frames, specs = Frames(checkpoint, demos, settings.start_weight), Specs(lessons, transforms)

    def robustness(formula: int, frame: int, actions: Tensor) -> Tensor:
        history = demos.poses[demos.frame_demo[frame], : demos.frame_step[frame] + 1]
        flight = predicted_flight(transforms, actions, history, demos.frame_pose[frame], demos.poses.shape[1])
        signals = dict(zip(POSE_SIGNALS, flight.unbind(-1), strict=True))
        return smooth_robustness([lessons.formula(formula)], signals, transforms.card.period_s, settings.temperature)

    def step_loss(draw: Draw) -> Tensor:
        formulas, chosen = lessons.draw_satisfying(draw)
        drawn = frames.at(chosen, draw.rng.random(draw.size))
        inputs, targets = frames.batch(drawn, specs[formulas])
        noisy = NoisyActions.draw(network, targets, settings.noise_draws)
        velocity = noisy.velocity(network, network.prefix(*inputs))
        scores = map(robustness, formulas, drawn, noisy.denoised(velocity).split(settings.noise_draws))
        return noisy.loss(velocity).mean() - settings.weight * torch.cat(list(scores)).mean()

    optimise(network, step_loss, settings, seed, folder, has_held_out=lessons.has_held_out)
