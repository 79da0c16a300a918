"""Stage 2: Identity Preference Optimisation over windows of whole flights, against the frozen stage-1 policy."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import NoisyActions
from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.transforms import Inputs
from logic_vla_training.clearance import intrusion_m
from logic_vla_training.frames import Frames
from logic_vla_training.lessons import Lessons, Specs
from logic_vla_training.loop import Draw, optimise
from logic_vla_training.recipe import Preference


def preference_loss(policy: Tensor, reference: Tensor, beta: float, anchor_weight: float) -> Tensor:
    """From flow losses of shape (pairs, 2, windows), with the satisfying flight first.

    With l the mean over windows, q = l_reference - l_policy stands in for the log-likelihood ratio. The margin is
    beta (q+ - q-), which IPO pulls to 1/2. The anchor, max(0, -q+), keeps the policy from winning the margin by
    fitting the satisfying flight worse than the reference does.
    """
    gains = (reference.detach() - policy).mean(dim=2)
    margins = beta * (gains[:, 0] - gains[:, 1])
    return ((margins - 0.5).square() + anchor_weight * torch.relu(-gains[:, 0])).mean()


def frozen_copy(network: VlaNetwork) -> VlaNetwork:
    """It shares the frozen base with the original, and copies only what is being trained."""
    shared = {id(weight): weight for weight in network.parameters() if not weight.requires_grad}
    return copy.deepcopy(network, shared).requires_grad_(False)


def both_velocities(
    network: VlaNetwork, reference: VlaNetwork, inputs: Inputs, noisy: NoisyActions
) -> tuple[Tensor, Tensor]:
    """The policy's and the reference's at each window, under the same noise and flow times."""
    image = network.image_tokens(inputs.pixels)  # the vision tower is frozen, so one pass serves both

    def velocity(model: VlaNetwork) -> Tensor:
        return noisy.velocity(model, model.fuse(image, inputs.tokens, model.spec_tokens(inputs.graphs)))

    with torch.no_grad():
        theirs = velocity(reference)
    return velocity(network), theirs


def train_preference(checkpoint: Checkpoint, lessons: Lessons, settings: Preference, seed: int, folder: Path) -> None:
    network, reference, transforms = checkpoint.network, frozen_copy(checkpoint.network), checkpoint.transforms
    frames, specs = Frames(checkpoint, lessons.demos, settings.start_weight), Specs(lessons, transforms)
    shape, draws = (-1, 2, settings.windows), settings.noise_draws

    def step_loss(draw: Draw) -> Tensor:
        formulas, pairs = lessons.draw_pairs(draw)
        # A pair's windows are spread over its flights, at the same shares of both.
        shares = (np.arange(settings.windows) + draw.rng.random((draw.size, 1, settings.windows))) / settings.windows
        windows = frames.at(pairs[..., None], shares).ravel()
        inputs, targets = frames.batch(windows, specs[formulas])
        noisy = NoisyActions.draw(network, targets, draws)
        ours, theirs = both_velocities(network, reference, inputs, noisy)
        losses = noisy.loss(ours).view(shape), noisy.loss(theirs).view(shape)
        loss = preference_loss(*losses, settings.beta, settings.anchor_weight)
        if settings.clearance_weight:
            chunks = windows.repeat(draws), noisy.denoised(ours), targets.repeat_interleave(draws, dim=0)
            loss = loss + settings.clearance_weight * intrusion_m(
                transforms, lessons.demos, *chunks, settings.clearance_m
            )
        return loss

    optimise(network, step_loss, settings, seed, folder, has_held_out=lessons.has_held_out_pairs)
