"""A checkpoint as a `Policy`."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import sample_actions
from logic_vla.policy.lora import adapters_disabled
from logic_vla.runtime.admission import admit, known_instruction, policy_graph
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation, Proposal


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class VlaPolicy:
    def __init__(self, checkpoint: Checkpoint, seed: int | None = None) -> None:
        self._device = best_device()
        self._network = checkpoint.network.to(self._device).eval()
        self._transforms = checkpoint.transforms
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

    @torch.no_grad()
    def propose_batch(
        self, observations: Sequence[Observation], generators: Sequence[torch.Generator], candidates: int = 1
    ) -> list[Proposal]:
        """Each observation takes its noise from its own generator. All of them have a formula, or none has."""
        network, transforms, config = self._network, self._transforms, self._network.pi05.config
        for seen in observations:
            admit(self.card, seen.task, seen.spec, seen.regions)
        specs = [
            transforms.spec(policy_graph(seen.spec, seen.regions)) for seen in observations if seen.spec is not None
        ]
        if 0 < len(specs) < len(observations):
            raise ValueError("A batch cannot mix observations with and without a formula.")
        inputs = transforms.inputs(
            [seen.image_rgb for seen in observations],
            [known_instruction(self.card, seen.task) for seen in observations],
            np.array([seen.pose for seen in observations]),
            [seen.time_s for seen in observations],
            specs or None,
            self._device,
        )
        shape = candidates, config.chunk_size, config.max_action_dim
        noise = torch.cat([torch.randn(shape, generator=generator) for generator in generators]).to(self._device)
        with nullcontext() if specs else adapters_disabled(network):
            actions = sample_actions(network, network.prefix(*inputs).repeated(candidates), noise).cpu()
        return [
            transforms.proposal(own, seen.pose)
            for own, seen in zip(actions.split(candidates), observations, strict=True)
        ]


def load_policy(folder: Path, seed: int | None = None) -> VlaPolicy:
    return VlaPolicy(Checkpoint.load(folder), seed)
