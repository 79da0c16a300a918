"""Flow matching as pi0.5 defines it: x_t = t * noise + (1 - t) * actions, so t = 1 is noise and t = 0 is data."""

from dataclasses import dataclass

import torch
from torch import Tensor

from logic_vla.policy.network import Prefix, VlaNetwork


@dataclass(frozen=True)
class NoisyActions:
    """Several draws of noise and flow time for each observation's actions. Two networks can be scored on the same."""

    draws: int
    noisy: Tensor  # (observations x draws, chunk length, action dimensions)
    time: Tensor
    true_velocity: Tensor

    @staticmethod
    def draw(network: VlaNetwork, actions: Tensor, draws: int) -> "NoisyActions":
        config = network.pi05.config
        actions = actions.repeat_interleave(draws, dim=0)
        noise = torch.randn_like(actions)
        beta = torch.distributions.Beta(config.time_sampling_beta_alpha, config.time_sampling_beta_beta)
        time = beta.sample((len(actions),)).to(actions) * config.time_sampling_scale + config.time_sampling_offset
        return NoisyActions(draws, actions.lerp(noise, time[:, None, None]), time, noise - actions)

    def velocity(self, network: VlaNetwork, prefix: Prefix) -> Tensor:
        return network.velocity(prefix.repeated(self.draws), self.noisy, self.time)

    def loss(self, velocity: Tensor) -> Tensor:
        """The squared error for each observation, averaged over its draws and all action dimensions."""
        return (velocity - self.true_velocity).square().reshape(len(velocity) // self.draws, -1).mean(dim=1)

    def denoised(self, velocity: Tensor) -> Tensor:
        """The actions that one Euler step to t = 0 would give."""
        return self.noisy - self.time[:, None, None] * velocity


def flow_loss(network: VlaNetwork, prefix: Prefix, actions: Tensor, draws: int) -> Tensor:
    noisy = NoisyActions.draw(network, actions, draws)
    return noisy.loss(noisy.velocity(network, prefix))


def sample_actions(network: VlaNetwork, prefix: Prefix, noise: Tensor) -> Tensor:
    """Euler steps from `noise` at t = 1 to actions at t = 0."""
    steps = network.pi05.config.num_inference_steps
    actions = noise
    for step in range(steps):
        actions = actions - network.velocity(prefix, actions, noise.new_full((len(noise),), 1 - step / steps)) / steps
    return actions
