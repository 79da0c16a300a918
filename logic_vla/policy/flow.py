"""Flow matching as pi0.5 defines it: x_t = t * noise + (1 - t) * actions, so t = 1 is noise and t = 0 is data."""

import torch
from torch import Tensor

from logic_vla.policy.network import Prefix, VlaNetwork


def flow_loss(network: VlaNetwork, prefix: Prefix, actions: Tensor, draws: int) -> Tensor:
    """The velocity's squared error for each observation, averaged over `draws` noises and all action dimensions."""
    config = network.pi05.config
    actions = actions.repeat_interleave(draws, dim=0)
    noise = torch.randn_like(actions)
    beta = torch.distributions.Beta(config.time_sampling_beta_alpha, config.time_sampling_beta_beta)
    time = beta.sample((len(actions),)).to(actions) * config.time_sampling_scale + config.time_sampling_offset
    velocity = network.velocity(prefix.repeated(draws), actions.lerp(noise, time[:, None, None]), time)
    return (velocity - (noise - actions)).square().reshape(len(actions) // draws, -1).mean(dim=1)


def sample_actions(network: VlaNetwork, prefix: Prefix, noise: Tensor) -> Tensor:
    """Euler steps from `noise` at t = 1 to actions at t = 0."""
    steps = network.pi05.config.num_inference_steps
    actions = noise
    for step in range(steps):
        actions = actions - network.velocity(prefix, actions, noise.new_full((len(noise),), 1 - step / steps)) / steps
    return actions
