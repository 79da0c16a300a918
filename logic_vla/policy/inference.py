"""A checkpoint as a `Policy`."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.encoder import batch_graphs
from logic_vla.policy.tuned import Committed, TunedNetwork
from logic_vla.runtime.admission import admit, known_instruction, policy_graph
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.stl import Region

_CHUNKS_A_PASS = 32  # more would leave a processor's cache


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class VlaPolicy:
    def __init__(self, checkpoint: Checkpoint, seed: int | None = None, *, int8: bool = False) -> None:
        """Uses up the checkpoint's network."""
        self._device = best_device()
        self._network = checkpoint.network.to(self._device).eval()
        self._transforms = checkpoint.transforms
        self._tuned = TunedNetwork(self._network, int8=int8)
        self._encoded = lru_cache(maxsize=256)(self._encode)  # every chunk of a task has the same formula
        self._generator = self.noise_source(seed)

    @property
    def card(self) -> PolicyCard:
        return self._transforms.card

    @staticmethod
    def noise_source(seed: int | None) -> torch.Generator:
        generator = torch.Generator()
        return generator.manual_seed(generator.seed() if seed is None else seed)

    def propose(self, observation: Observation, candidates: int = 1) -> Proposal:
        return self.propose_batch([observation], [self._generator], candidates)[0]

    def propose_batch(
        self, observations: Sequence[Observation], generators: Sequence[torch.Generator], candidates: int = 1
    ) -> list[Proposal]:
        """Each observation takes its noise from its own generator. All of them have a formula, or none has."""
        size = max(1, _CHUNKS_A_PASS // candidates)
        parts = (slice(first, first + size) for first in range(0, len(observations), size))
        return [one for part in parts for one in self._propose(observations[part], generators[part], candidates)]

    @torch.no_grad()
    def _propose(
        self, observations: Sequence[Observation], generators: Sequence[torch.Generator], candidates: int
    ) -> list[Proposal]:
        transforms, config = self._transforms, self._network.pi05.config
        for seen in observations:
            admit(self.card, seen.task, seen.spec, seen.regions)
            if len(seen.committed) > config.chunk_size:
                raise InputError(f"{len(seen.committed)} waypoints are committed, but a chunk has {config.chunk_size}.")
        specs = [self._encoded(seen.spec, *seen.regions.items()) for seen in observations if seen.spec is not None]
        if 0 < len(specs) < len(observations):
            raise ValueError("A batch cannot mix observations with and without a formula.")
        inputs = transforms.inputs(
            [seen.image_rgb for seen in observations],
            [known_instruction(self.card, seen.task) for seen in observations],
            np.array([seen.pose for seen in observations]),
            [seen.time_s for seen in observations],
            [spec for spec in specs if isinstance(spec, str)] or None,
            self._device,
        )
        shape = candidates, config.chunk_size, config.max_action_dim
        noise = torch.stack([torch.randn(shape, generator=generator) for generator in generators]).to(self._device)
        committed = Committed(*(part.to(self._device) for part in transforms.committed(observations, shape[-1])))
        encoded = [spec for spec in specs if isinstance(spec, torch.Tensor)]
        spec = torch.cat(encoded) if encoded else None
        actions = self._tuned.sample(inputs.pixels, inputs.tokens, spec, noise, committed, adapted=bool(specs)).cpu()
        return [transforms.proposal(own, seen.pose) for own, seen in zip(actions, observations, strict=True)]

    def _encode(self, formula: str, *regions: tuple[str, Region]) -> torch.Tensor | str | None:
        spec = self._transforms.spec(policy_graph(formula, dict(regions)))
        return spec if isinstance(spec, str) else self._network.spec_tokens(batch_graphs([spec]).to(self._device))


def load_policy(folder: Path, seed: int | None = None, *, int8: bool = False, tune_threads: bool = False) -> VlaPolicy:
    """With `tune_threads`, a `nano` sets the whole process to one: its products are so small that threads spend their
    time waiting for each other, and on a busy machine a request then takes several times as long.
    """
    checkpoint = Checkpoint.load(folder)
    if tune_threads and not checkpoint.foundation:
        torch.set_num_threads(1)
    return VlaPolicy(checkpoint, seed, int8=int8)
