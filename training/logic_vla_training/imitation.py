"""Flow-matching imitation of demos: of all of them for the STL-blind base, of the satisfying ones for STL-SFT."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import Data

from logic_vla.data.demos import Demos
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.encoder import batch_graphs
from logic_vla.policy.flow import flow_loss
from logic_vla.policy.transforms import Normalisation, Scale, demo_actions, state_vectors
from logic_vla.runtime.card import PolicyCard
from logic_vla_training.loop import optimise
from logic_vla_training.recipe import Imitation

_MOST_FRAMES_FOR_STATISTICS = 20_000


def fit_normalisation(card: PolicyCard, demos: Demos) -> Normalisation:
    """Actions take pi0.5's 1% quantiles. States take their whole range, because a state's bins end at the limits."""
    some = slice(None, None, len(demos.frame_step) // _MOST_FRAMES_FOR_STATISTICS + 1)
    return Normalisation(
        state=Scale.fit(state_vectors(demos.frame_pose, demos.frame_step * card.period_s), tail=0.0),
        actions=Scale.fit(demo_actions(card, demos.poses, demos.frame_demo[some], demos.frame_step[some]), tail=0.01),
    )


def train_base(checkpoint: Checkpoint, demos: Demos, settings: Imitation, seed: int, folder: Path) -> None:
    imitate = _DemoLoss(checkpoint, demos, settings)

    def step_loss(rng: np.random.Generator) -> Tensor:
        return imitate(rng.integers(len(demos.poses), size=settings.batch), None, rng)

    optimise(checkpoint.network, step_loss, settings, seed, folder)


def train_sft(
    checkpoint: Checkpoint,
    demos: Demos,
    graphs: Sequence[Data],
    satisfying: Sequence[NDArray[np.int64]],
    settings: Imitation,
    seed: int,
    folder: Path,
) -> None:
    """Draws a formula, then one of its `satisfying` demos, so rare behaviours are taught as much as common ones."""
    imitate = _DemoLoss(checkpoint, demos, settings)

    def step_loss(rng: np.random.Generator) -> Tensor:
        formulas = rng.integers(len(graphs), size=settings.batch)
        chosen = np.array([rng.choice(satisfying[formula]) for formula in formulas])
        return imitate(chosen, batch_graphs([graphs[formula] for formula in formulas]), rng)

    optimise(checkpoint.network, step_loss, settings, seed, folder)


class _DemoLoss:
    """The flow loss at one random frame of each given demo."""

    def __init__(self, checkpoint: Checkpoint, demos: Demos, settings: Imitation) -> None:
        self._checkpoint, self._demos, self._draws = checkpoint, demos, settings.noise_draws
        self._weight_edges = np.append(0, np.where(demos.frame_step == 0, settings.start_weight, 1.0).cumsum())
        self._demo_edges = self._weight_edges[np.searchsorted(demos.frame_demo, np.arange(len(demos.poses) + 1))]

    def __call__(self, chosen: NDArray[np.int64], graphs: Data | None, rng: np.random.Generator) -> Tensor:
        demos, network, transforms = self._demos, self._checkpoint.network, self._checkpoint.transforms
        drawn = rng.uniform(self._demo_edges[chosen], self._demo_edges[chosen + 1])
        frames = np.searchsorted(self._weight_edges, drawn, side="right") - 1
        steps, device = demos.frame_step[frames], network.pi05.device
        pixels = transforms.pixels(demos.frame_image[frames])
        tokens = transforms.tokens(
            demos.tasks[chosen].tolist(), demos.frame_pose[frames], steps * transforms.card.period_s
        )
        actions = demo_actions(transforms.card, demos.poses, chosen, steps)
        targets = transforms.targets(actions, network.pi05.config.max_action_dim)
        prefix = network.prefix(pixels.to(device), tokens.to(device), None if graphs is None else graphs.to(device))
        return flow_loss(network, prefix, targets.to(device), self._draws).mean()
