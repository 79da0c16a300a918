"""The parts of a Gemma, as `TunedNetwork` runs them. The residual stream, the norms and RoPE stay in float32."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from logic_vla.policy.attention import plain_attention
from logic_vla.policy.lora import adapter_factors, merged_weight
from logic_vla.policy.projection import Projection, projection

Module: TypeAlias = Any  # one of transformers', which has no types
KeysValues = tuple[Tensor, Tensor]  # each (rows, key heads, tokens, head size)


@dataclass(frozen=True)
class Norm:
    """An RMS norm, with the gate on the branch that follows it."""

    gain: Tensor
    shift: Tensor
    gate: Tensor
    eps: float

    @staticmethod
    def of(norm: Module, time: Tensor | None = None) -> "Norm":
        """The expert's norms depend on the embedded flow `time`, and on nothing else."""
        if time is None:
            gain = 1 + norm.weight.float()
            return Norm(gain, torch.zeros_like(gain), torch.ones_like(gain), norm.eps)
        scale, shift, gate = norm.dense(time)[0].float().chunk(3)
        return Norm(1 + scale, shift, gate, norm.eps)

    def __call__(self, hidden: Tensor) -> Tensor:
        return functional.rms_norm(hidden, self.gain.shape, self.gain, self.eps).add_(self.shift)


class Norms(NamedTuple):
    attention: Norm
    mlp: Norm

    @staticmethod
    def of(layer: Module, time: Tensor | None = None) -> "Norms":
        return Norms(Norm.of(layer.input_layernorm, time), Norm.of(layer.post_attention_layernorm, time))


def rope_turns(gemma: Module, positions: Tensor) -> Tensor:
    """(rows, tokens, 1, half a head): RoPE as complex factors."""
    angles = positions[..., None, None] * gemma.rotary_emb.inv_freq
    return torch.complex(angles.cos(), angles.sin())


class _Merged:
    """Layers that read the same input, as one, with their adapters added in. The base takes those out again."""

    def __init__(self, layers: list[Module], int8: bool, order: Tensor | slice = slice(None)) -> None:
        self._merged = projection(torch.cat([merged_weight(layer) for layer in layers])[order], int8=int8)
        downs, ups = zip(*map(adapter_factors, layers), strict=True)
        down, up = torch.cat(downs), torch.block_diag(*ups)[order]
        self._adapter: tuple[Projection, Projection] | None = (projection(down), projection(up)) if len(down) else None

    def __call__(self, rows: Tensor, adapted: bool) -> Tensor:
        if adapted or self._adapter is None:
            return self._merged(rows)
        down, up = self._adapter
        return self._merged(rows).sub_(up(down(rows)))

    def with_gelu(self, rows: Tensor, adapted: bool) -> Tensor:
        if adapted or self._adapter is None:
            return self._merged.with_gelu(rows)
        return functional.gelu(self(rows, adapted), approximate="tanh")


class Layer:
    def __init__(self, layer: Module, int8: bool) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self._head_size = size = attention.head_dim
        self._key_heads = attention.k_proj.out_features // size
        rotated = attention.q_proj.out_features + attention.k_proj.out_features
        # RoPE turns elements i and i + half of a head together. Side by side they are one complex number.
        order = torch.arange(rotated + attention.v_proj.out_features, device=attention.q_proj.weight.device)
        order[:rotated] = order[:rotated].view(-1, 2, size // 2).transpose(1, 2).flatten()
        self._to_heads = _Merged([attention.q_proj, attention.k_proj, attention.v_proj], int8, order)
        others = attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj
        self._from_heads, self._gate, self._up, self._down = (_Merged([one], int8) for one in others)

    def heads(self, hidden: Tensor, norms: Norms, turns: Tensor, adapted: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values. Heads that share keys come as more queries, so the keys are never copied."""
        projected, shared = self._to_heads(norms.attention(hidden), adapted), self._key_heads
        heads = projected.float().unflatten(-1, (-1, self._head_size))
        torch.view_as_complex(heads[:, :, :-shared].unflatten(-1, (-1, 2))).mul_(turns)
        heads = heads.to(projected.dtype)
        queries = heads[:, :, : -2 * shared].unflatten(2, (shared, -1)).transpose(1, 2).flatten(2, 3)
        keys, values = heads[:, :, -2 * shared :].transpose(1, 2).chunk(2, dim=1)
        return queries, keys, values

    def finish(
        self, hidden: Tensor, norms: Norms, queries: Tensor, memory: KeysValues, bias: Tensor, adapted: bool
    ) -> Tensor:
        attend = functional.scaled_dot_product_attention if queries.is_cuda else plain_attention
        attended = attend(queries, *memory, bias).unflatten(2, (hidden.shape[1], -1)).transpose(1, 2).flatten(2)
        hidden = torch.addcmul(hidden, norms.attention.gate, self._from_heads(attended, adapted))
        normed = norms.mlp(hidden).to(attended.dtype)
        inner = self._gate.with_gelu(normed, adapted).mul_(self._up(normed, adapted))
        return torch.addcmul(hidden, norms.mlp.gate, self._down(inner, adapted))
