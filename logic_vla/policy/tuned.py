"""The network rearranged for sampling alone: adapters merged, projections fused, time modulations tabulated."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from logic_vla.policy.cuda_graphs import Replayed
from logic_vla.policy.network import PADDING_TOKEN, PrefixTokens, VlaNetwork, attention_bias
from logic_vla.policy.projection import projection
from logic_vla.policy.tuned_layers import KeysValues, Layer, Module, Norm, Norms, rope_turns

_TOKENS_A_GRAPH = 16  # a graph has fixed shapes, and the state's digits change a prompt's length


class Committed(NamedTuple):
    """Actions that are already fixed, and which of their entries count."""

    actions: Tensor  # (observations, 1, chunk length, action dimensions)
    mask: Tensor


class TunedNetwork:
    """Gives what `flow.sample_actions` does. It takes the layers out of `network`, so that each weight is held once."""

    @torch.no_grad()
    def __init__(self, network: VlaNetwork, *, int8: bool = False) -> None:
        pi05 = network.pi05
        self._network, self._backbone, self._expert = network, pi05.model.vlm.language_model, pi05.model.dit
        steps = pi05.config.num_inference_steps
        self._flow_times = [1 - step / steps for step in range(steps)]
        anything = torch.zeros(1, pi05.config.max_action_dim, device=pi05.device)
        times = [pi05.embed_action_time(anything, anything.new_tensor([time]))[1] for time in self._flow_times]
        self._action_norms = [[Norms.of(layer, time) for layer in self._expert.layers] for time in times]
        self._last_norms = [Norm.of(self._expert.norm, time) for time in times]
        self._prefix_norms = [Norms.of(layer) for layer in self._backbone.layers]
        self._action_layers, self._prefix_layers = _taken(self._expert, int8), _taken(self._backbone, int8)
        for parent in list(pi05.model.vlm.vision_tower.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, projection(child.weight, child.bias, int8=int8))
        self._replayed = Replayed(self._sample)

    @torch.no_grad()
    def sample(
        self, pixels: Tensor, tokens: Tensor, spec: Tensor | None, noise: Tensor, committed: Committed, adapted: bool
    ) -> Tensor:
        """From noise of shape (observations, candidates, chunk length, action dimensions) to actions of the same.

        `spec` holds encoded formulas. With `adapted=False` the base answers, without its LoRA weights.
        """
        if not noise.is_cuda:
            return self._sample(pixels, tokens, spec, noise, *committed, adapted)
        tokens = functional.pad(tokens, (0, -tokens.shape[1] % _TOKENS_A_GRAPH), value=PADDING_TOKEN)
        return self._replayed(pixels, tokens, spec, noise, *committed, adapted)

    def _sample(
        self,
        pixels: Tensor,
        tokens: Tensor,
        spec: Tensor | None,
        noise: Tensor,
        fixed: Tensor,
        mask: Tensor,
        adapted: bool,
    ) -> Tensor:
        pi05, (_, candidates, length, _) = self._network.pi05, noise.shape
        prefix = self._network.prefix_tokens(self._network.image_tokens(pixels), tokens, spec)
        per_candidate = partial(torch.repeat_interleave, repeats=candidates, dim=0)
        memory = [(per_candidate(keys), per_candidate(values)) for keys, values in self._keys_values(prefix, adapted)]
        bias = per_candidate(attention_bias(functional.pad(prefix.valid, (0, length), value=True), memory[0][0].dtype))
        positions = prefix.action_position[:, None] + torch.arange(length, device=noise.device)
        turns, actions = rope_turns(self._expert, per_candidate(positions)), noise
        for time, all_norms, last_norm in zip(self._flow_times, self._action_norms, self._last_norms, strict=True):
            # The fixed entries follow their straight path from the noise, and the rest adapts to them.
            actions = torch.where(mask, fixed.lerp(noise, time), actions)
            hidden = pi05.embed_action_time.action_in_proj(actions.flatten(0, 1))
            for layer, norms, earlier in zip(self._action_layers, all_norms, memory, strict=True):
                queries, *own = layer.heads(hidden, norms, turns, adapted)
                keys, values = (torch.cat(parts, dim=2) for parts in zip(earlier, own, strict=True))
                hidden = layer.finish(hidden, norms, queries, (keys, values), bias, adapted)
            actions = actions - pi05.action_out_proj(last_norm(hidden)).view(noise.shape) / len(self._flow_times)
        return torch.where(mask, fixed, actions)

    def _keys_values(self, prefix: PrefixTokens, adapted: bool) -> list[KeysValues]:
        hidden, turns = prefix.embeddings.float(), rope_turns(self._backbone, prefix.positions)
        bias, memory = attention_bias(prefix.valid, prefix.embeddings.dtype), []
        for layer, norms in zip(self._prefix_layers, self._prefix_norms, strict=True):
            queries, keys, values = layer.heads(hidden, norms, turns, adapted)
            memory.append((keys, values))
            if len(memory) < len(self._prefix_layers):  # the expert reads nothing after the last keys and values
                hidden = layer.finish(hidden, norms, queries, memory[-1], bias, adapted)
        return memory


def _taken(gemma: Module, int8: bool) -> list[Layer]:
    return [Layer(gemma.layers.pop(0), int8) for _ in range(len(gemma.layers))]
