"""The network rearranged for sampling alone: adapters merged, projections fused, time modulations tabulated."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from logic_vla.policy.lora import merged_weight
from logic_vla.policy.network import PrefixTokens, VlaNetwork, attention_bias
from logic_vla.policy.projection import Projection

_Module: TypeAlias = Any  # one of transformers', which has no types
_KeysValues = tuple[Tensor, Tensor]  # each (rows, key heads, tokens, head size)


class Committed(NamedTuple):
    """Actions that are already fixed, shaped like one observation's noise, and which of their entries count."""

    actions: Tensor  # (observations, 1, chunk length, action dimensions)
    mask: Tensor


class TunedNetwork:
    """Gives what `flow.sample_actions` does. With `adapted=False` it is the base, without the LoRA weights."""

    @torch.no_grad()
    def __init__(self, network: VlaNetwork, *, adapted: bool) -> None:
        pi05 = network.pi05
        self._network, self._backbone, self._expert = network, pi05.model.vlm.language_model, pi05.model.dit
        self._prefix_layers, self._action_layers = (
            [_Layer.of(layer, adapted) for layer in gemma.layers] for gemma in (self._backbone, self._expert)
        )
        self._prefix_norms = [[_Norm.plain(norm) for norm in _norms(layer)] for layer in self._backbone.layers]
        steps = pi05.config.num_inference_steps
        self._flow_times = [1 - step / steps for step in range(steps)]
        anything = torch.zeros(1, pi05.config.max_action_dim, device=pi05.device)
        times = [pi05.embed_action_time(anything, anything.new_tensor([time]))[1] for time in self._flow_times]
        self._action_norms = [
            [[_Norm.adaptive(norm, time) for norm in _norms(layer)] for layer in self._expert.layers] for time in times
        ]
        self._last_norms = [_Norm.adaptive(self._expert.norm, time) for time in times]

    def sample(self, prefix: PrefixTokens, noise: Tensor, committed: Committed | None = None) -> Tensor:
        """From noise of shape (observations, candidates, chunk length, action dimensions) to actions of the same."""
        pi05, (_, candidates, length, _) = self._network.pi05, noise.shape
        per_candidate = partial(torch.repeat_interleave, repeats=candidates, dim=0)
        memory = [(per_candidate(keys), per_candidate(values)) for keys, values in self._keys_values(prefix)]
        bias = per_candidate(attention_bias(functional.pad(prefix.valid, (0, length), value=True), memory[0][0].dtype))
        positions = prefix.action_position[:, None] + torch.arange(length, device=noise.device)
        rotation = _Rotation.at(self._expert, per_candidate(positions))
        actions = noise
        for time, norms, last_norm in zip(self._flow_times, self._action_norms, self._last_norms, strict=True):
            if committed:  # the fixed entries follow their straight path from the noise, and the rest adapts to them
                actions = torch.where(committed.mask, committed.actions.lerp(noise, time), actions)
            hidden = pi05.embed_action_time.action_in_proj(actions.flatten(0, 1))
            for layer, (first, second), earlier in zip(self._action_layers, norms, memory, strict=True):
                queries, *own = layer.heads(first(hidden), rotation)
                keys, values = (torch.cat(parts, dim=2) for parts in zip(earlier, own, strict=True))
                hidden = layer.finish(hidden, first, second, queries, (keys, values), bias)
            velocity = pi05.action_out_proj(last_norm(hidden))
            actions = actions - velocity.view(noise.shape) / len(self._flow_times)
        return torch.where(committed.mask, committed.actions, actions) if committed else actions

    def _keys_values(self, prefix: PrefixTokens) -> list[_KeysValues]:
        hidden, rotation = prefix.embeddings, _Rotation.at(self._backbone, prefix.positions)
        bias, memory = attention_bias(prefix.valid, hidden.dtype), []
        for layer, (first, second) in zip(self._prefix_layers, self._prefix_norms, strict=True):
            queries, keys, values = layer.heads(first(hidden), rotation)
            memory.append((keys, values))
            if len(memory) < len(self._prefix_layers):  # the expert reads nothing after the last keys and values
                hidden = layer.finish(hidden, first, second, queries, memory[-1], bias)
        return memory


def _norms(layer: _Module) -> tuple[_Module, _Module]:
    return layer.get_submodule("input_layernorm"), layer.get_submodule("post_attention_layernorm")


@dataclass(frozen=True)
class _Norm:
    """An RMS norm, with the gate on the branch that follows it."""

    gain: Tensor
    shift: Tensor
    gate: Tensor
    eps: float

    @staticmethod
    def plain(norm: _Module) -> "_Norm":
        gain = 1 + norm.weight.float()
        return _Norm(gain, torch.zeros_like(gain), torch.ones_like(gain), norm.eps)

    @staticmethod
    def adaptive(norm: _Module, time: Tensor) -> "_Norm":
        scale, shift, gate = norm.dense(time)[0].float().chunk(3)
        return _Norm(1 + scale, shift, gate, norm.eps)

    def __call__(self, hidden: Tensor) -> Tensor:
        squares = torch.linalg.vecdot(hidden, hidden)[..., None]
        return torch.addcmul(self.shift, hidden * (squares / hidden.shape[-1] + self.eps).rsqrt(), self.gain)


class _Rotation(NamedTuple):
    """RoPE as a complex product, for heads whose elements i and i + half have been put side by side."""

    turns: Tensor  # (rows, tokens, 1, half a head)

    @staticmethod
    def at(gemma: _Module, positions: Tensor) -> "_Rotation":
        angles = positions[..., None, None] * gemma.rotary_emb.inv_freq.float()
        return _Rotation(torch.complex(angles.cos(), angles.sin()))

    def apply_in_place(self, heads: Tensor) -> None:
        torch.view_as_complex(heads.unflatten(-1, (-1, 2))).mul_(self.turns)


@dataclass(frozen=True)
class _Layer:
    head_size: int
    key_heads: int
    to_heads: Projection
    from_heads: Projection
    gate: Projection
    up: Projection
    down: Projection

    @staticmethod
    def of(layer: _Module, adapted: bool) -> "_Layer":
        attention, mlp = layer.self_attn, layer.mlp
        weight = partial(merged_weight, adapted=adapted)
        size = attention.head_dim

        def paired(projection: _Module) -> Tensor:
            return weight(projection).unflatten(0, (-1, 2, size // 2)).transpose(1, 2).flatten(0, 2)

        keys = paired(attention.k_proj)
        to_heads = torch.cat([paired(attention.q_proj), keys, weight(attention.v_proj)])
        weights = to_heads, *map(weight, (attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj))
        return _Layer(size, len(keys) // size, *map(Projection, weights))

    def heads(self, normed: Tensor, rotation: _Rotation) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values. Heads that share keys come as more queries, so the keys are never copied."""
        heads, shared = self.to_heads(normed).unflatten(-1, (-1, self.head_size)), self.key_heads
        rotation.apply_in_place(heads[:, :, :-shared])
        queries = heads[:, :, : -2 * shared].unflatten(2, (shared, -1)).transpose(1, 2).flatten(2, 3)
        return queries, *heads[:, :, -2 * shared :].transpose(1, 2).chunk(2, dim=1)

    def finish(
        self, hidden: Tensor, first: _Norm, second: _Norm, queries: Tensor, memory: _KeysValues, bias: Tensor
    ) -> Tensor:
        attended = functional.scaled_dot_product_attention(queries, *memory, bias)
        attended = attended.unflatten(2, (hidden.shape[1], -1)).transpose(1, 2).flatten(2)
        hidden = torch.addcmul(hidden, first.gate, self.from_heads(attended))
        normed = second(hidden)
        return torch.addcmul(hidden, second.gate, self.down(self.gate.with_gelu(normed).mul_(self.up(normed))))
