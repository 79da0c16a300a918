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
from logic_vla_training.frames import Frames
from logic_vla_training.lessons import Lessons, Specs
from logic_vla_training.loop import optimise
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


def window_losses(
    network: VlaNetwork, reference: VlaNetwork, inputs: Inputs, noisy: NoisyActions
) -> tuple[Tensor, Tensor]:
    """The policy's and the reference's flow loss at each window, under the same noise and flow times."""
    image = network.image_tokens(inputs.pixels)  # the vision tower is frozen, so one pass serves both

    def losses(model: VlaNetwork) -> Tensor:
        return noisy.loss(noisy.velocity(model, model.fuse(image, inputs.tokens, model.spec_tokens(inputs.graphs))))

    with torch.no_grad():
        reference_losses = losses(reference)
    return losses(network), reference_losses


def train_preference(checkpoint: Checkpoint, lessons: Lessons, settings: Preference, seed: int, folder: Path) -> None:
    network, reference = checkpoint.network, frozen_copy(checkpoint.network)
    frames, specs = Frames(checkpoint, lessons.demos, settings.start_weight), Specs(lessons, checkpoint.transforms)
    shape = settings.batch, 2, settings.windows

    def step_loss(rng: np.random.Generator) -> Tensor:
        formulas, pairs = lessons.draw_pairs(settings.batch, rng)
        # A pair's windows are spread over its flights, at the same shares of both.
        shares = (np.arange(settings.windows) + rng.random((settings.batch, 1, settings.windows))) / settings.windows
        inputs, targets = frames.batch(frames.at(pairs[..., None], shares).ravel(), specs[formulas])
        ours, theirs = window_losses(
            network, reference, inputs, NoisyActions.draw(network, targets, settings.noise_draws)
        )
        return preference_loss(ours.view(shape), theirs.view(shape), settings.beta, settings.anchor_weight)

    optimise(network, step_loss, settings, seed, folder)
