"""A checkpoint as a `Policy`."""

from contextlib import nullcontext
from pathlib import Path

import torch

from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.encoder import batch_graphs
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
        self._generator = torch.Generator()
        self.reseed(self._generator.seed() if seed is None else seed)

    @property
    def card(self) -> PolicyCard:
        return self._transforms.card

    def reseed(self, seed: int) -> None:
        """Fixes the noise of the samples that follow."""
        self._generator.manual_seed(seed)

    @torch.no_grad()
    def propose(self, observation: Observation, candidates: int = 1) -> Proposal:
        admit(self.card, observation.task, observation.spec)
        network, transforms, config = self._network, self._transforms, self._network.pi05.config
        task = known_instruction(self.card, observation.task)
        pixels = transforms.pixels([observation.image_rgb]).to(self._device)
        tokens = transforms.tokens([task], observation.pose[None], [observation.time_s]).to(self._device)
        graphs = None
        if observation.spec is not None:
            graphs = batch_graphs([transforms.graph(policy_graph(observation.spec))]).to(self._device)
        noise = torch.randn(candidates, config.chunk_size, config.max_action_dim, generator=self._generator)
        with adapters_disabled(network) if graphs is None else nullcontext():
            prefix = network.prefix(pixels, tokens, graphs).repeated(candidates)
            return transforms.proposal(sample_actions(network, prefix, noise.to(self._device)), observation.pose)


def load_policy(folder: Path, seed: int | None = None) -> VlaPolicy:
    return VlaPolicy(Checkpoint.load(folder), seed)
