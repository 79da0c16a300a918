"""Between poses, images and text and the network's tensors. Training and serving both go through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field, FiniteFloat
from tokenizers import Tokenizer
from torch import Tensor
from torch_geometric.data import Data
from transformers import PI05Config

from logic_vla.data.demos import Demos, shift_left
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats, pose_offset, wrap_angle
from logic_vla.errors import InputError
from logic_vla.policy.encoder import batch_graphs, graph_tensors
from logic_vla.policy.network import PADDING_TOKEN
from logic_vla.policy.spelling import spelled
from logic_vla.policy.tuned import Committed
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.stl.graph import SyntaxGraph

STATE_BINS = 256
STATE_DIMENSIONS = 5  # x, y, z, yaw, and the time since the formula's clock started
ACTION_DIMENSIONS = 8  # a waypoint's pose offset, then the look-ahead's

_LEAST_HALF_SPAN = 0.005  # keeps a constant dimension, such as a wheeled base's z, from being divided by zero


class Scale(BaseModel, frozen=True, extra="forbid"):
    """Maps centre ± half_span to ±1. Both are flattened over the trailing axes of what they scale."""

    centre: tuple[FiniteFloat, ...]
    half_span: tuple[Annotated[FiniteFloat, Field(gt=0)], ...]

    @staticmethod
    def fit(samples: Floats, tail: float) -> "Scale":
        """Spans each dimension's quantiles `tail` and 1 - `tail`."""
        low, high = np.quantile(samples.reshape(len(samples), -1), [tail, 1 - tail], axis=0)
        return Scale(centre=(low + high) / 2, half_span=np.maximum((high - low) / 2, _LEAST_HALF_SPAN))

    def apply(self, samples: Floats) -> Floats:
        return ((samples.reshape(len(samples), -1) - self.centre) / self.half_span).reshape(samples.shape)


class Normalisation(BaseModel, frozen=True, extra="forbid"):
    state: Scale
    actions: Scale  # for each waypoint and dimension


def state_vectors(poses: Floats, times_s: ArrayLike) -> Floats:
    return np.column_stack([poses[:, :3], wrap_angle(poses[:, 3]), times_s])


def steps_ahead(card: PolicyCard) -> NDArray[np.int64]:
    """(chunk length, 2): when each waypoint is due, and each point of the look-ahead."""
    return np.outer(np.arange(1, card.chunk_length + 1), [1, card.lookahead_stride])


def demo_actions(card: PolicyCard, demos: Demos, frames: NDArray[np.int64]) -> Floats:
    """The (frames, chunk length, 8) offsets of what each demo did after its frame. A demo rests at its last pose."""
    poses, demo, step, ahead = demos.poses, demos.frame_demo[frames], demos.frame_step[frames], steps_ahead(card)
    future = poses[demo[:, None, None], np.minimum(step[:, None, None] + ahead, poses.shape[1] - 1)]
    way_back = demos.frame_shift[frames, None, None] * (shift_left(ahead * card.period_s) - 1)[..., None]
    return (pose_offset(future, poses[demo, step][:, None, None]) + way_back).reshape(len(demo), -1, ACTION_DIMENSIONS)


def prompt_text(task: str, state_bins: Sequence[int]) -> str:
    """pi0.5's prompt, to the character."""
    cleaned = task.strip().replace("_", " ").replace("\n", " ")
    return f"Task: {cleaned}, State: {' '.join(map(str, state_bins))};\nAction: "


Spec: TypeAlias = Data | str  # a formula as a policy takes it: a graph for its encoder, or words for its prompt


class Inputs(NamedTuple):
    """The arguments of `VlaNetwork.prefix`."""

    pixels: Tensor
    tokens: Tensor
    graphs: Data | None


@dataclass(frozen=True)
class Transforms:
    card: PolicyCard
    normalisation: Normalisation
    tokenizer: Tokenizer
    formula_as_text: bool = False

    def check_fits(self, config: PI05Config) -> None:
        """Raises InputError unless the sizes here are the network's."""
        state, actions = self.normalisation.state, self.normalisation.actions
        sizes = {
            "chunk length": {self.card.chunk_length, config.chunk_size},
            "image size": {self.card.image_size, config.vlm_config.vision_config.image_size},
            "state normalisation": {len(state.centre), len(state.half_span), STATE_DIMENSIONS},
            "action normalisation": {
                len(actions.centre),
                len(actions.half_span),
                config.chunk_size * ACTION_DIMENSIONS,
            },
        }
        for name, values in sizes.items():
            if len(values) > 1:
                raise InputError(f"its {name} does not fit its network: {' against '.join(map(str, sorted(values)))}.")

    def inputs(
        self,
        images_rgb: Sequence[NDArray[np.uint8]] | NDArray[np.uint8],
        tasks: Sequence[str],
        poses: Floats,
        times_s: ArrayLike,
        specs: Sequence[Spec] | None,
        device: torch.device,
    ) -> Inputs:
        """With fewer `specs` than images, each serves an equal run of them, and is encoded only once."""
        graphs = None
        if specs is not None and self.formula_as_text:
            tasks = [f"{task} {specs[row * len(specs) // len(tasks)]}" for row, task in enumerate(tasks)]
        elif specs is not None:
            graphs = batch_graphs(specs).to(device)
        return Inputs(self.pixels(images_rgb).to(device), self.tokens(tasks, poses, times_s).to(device), graphs)

    def pixels(self, images_rgb: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Tensor:
        squares = np.stack([letterbox(image, self.card.image_size) for image in images_rgb])
        return torch.from_numpy(squares).float().div_(127.5).sub_(1).permute(0, 3, 1, 2)

    def tokens(self, tasks: Sequence[str], poses: Floats, times_s: ArrayLike) -> Tensor:
        state = self.normalisation.state.apply(state_vectors(poses, times_s))
        bins = np.clip(np.floor((state + 1) * STATE_BINS / 2), -1, STATE_BINS - 1).astype(int).tolist()
        rows = [self.tokenizer.encode(prompt_text(task, row)).ids for task, row in zip(tasks, bins, strict=True)]
        longest = max(map(len, rows))
        return torch.tensor([row + [PADDING_TOKEN] * (longest - len(row)) for row in rows])

    def spec(self, graph: SyntaxGraph) -> Spec:
        state = self.normalisation.state
        return spelled(graph) if self.formula_as_text else graph_tensors(graph, state.centre, state.half_span)

    def targets(self, actions: Floats, padded_dimensions: int) -> Tensor:
        scaled = torch.from_numpy(self.normalisation.actions.apply(actions)).float()
        return torch.nn.functional.pad(scaled, (0, padded_dimensions - ACTION_DIMENSIONS))

    def committed(self, observations: Sequence[Observation], padded_dimensions: int) -> Committed:
        offsets = np.full((len(observations), self.card.chunk_length, ACTION_DIMENSIONS), np.nan)
        for row, seen in zip(offsets, observations, strict=True):
            row[: len(seen.committed), :4] = pose_offset(seen.committed, seen.pose)
        actions = self.targets(offsets, padded_dimensions)[:, None]
        mask = actions.isfinite()
        mask[..., ACTION_DIMENSIONS:] = False
        return Committed(actions.nan_to_num(), mask)

    def offsets(self, actions: Tensor) -> Tensor:
        """The inverse of `targets`, which gradients pass through."""
        scale, real = self.normalisation.actions, actions[..., :ACTION_DIMENSIONS]
        return (real.flatten(1) * real.new_tensor(scale.half_span) + real.new_tensor(scale.centre)).view(real.shape)

    def proposal(self, sampled: Tensor, pose: Floats) -> Proposal:
        offsets = self.offsets(sampled.double()).cpu().numpy()
        chunk, lookahead = np.split(offsets, 2, axis=-1)
        return Proposal(candidates=pose + chunk, lookahead=pose + lookahead)
