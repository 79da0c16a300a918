"""transformers' pi0.5 split into its two passes, with specification tokens appended to the prefix."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torch_geometric.data import Data
from transformers import DynamicCache, PI05ForConditionalGeneration
from transformers.models.gemma.modeling_gemma import apply_rotary_pos_emb

from logic_vla.policy.encoder import SpecEncoder

PADDING_TOKEN = 0


class PrefixTokens(NamedTuple):
    """What goes into the backbone: image, text and specification tokens, which all see each other."""

    embeddings: Tensor  # (batch, tokens, width)
    valid: Tensor  # (batch, tokens), false on padding
    positions: Tensor
    action_position: Tensor  # (batch,), of the first action token


@dataclass(frozen=True)
class Prefix:
    """What the action expert reads of a batch of observations."""

    keys_values: list[tuple[Tensor, Tensor]]  # by layer
    valid: Tensor  # (batch, tokens), false on padding
    action_position: Tensor  # (batch,), of the first action token

    def repeated(self, times: int) -> "Prefix":
        """Each observation `times` over, so that one prefix pass serves several noise draws."""

        def repeat(tensor: Tensor) -> Tensor:
            return tensor.repeat_interleave(times, dim=0)

        keys_values = [(repeat(keys), repeat(values)) for keys, values in self.keys_values]
        return Prefix(keys_values, repeat(self.valid), repeat(self.action_position))


class VlaNetwork(nn.Module):
    def __init__(self, pi05: PI05ForConditionalGeneration) -> None:
        super().__init__()
        self.pi05 = pi05
        self.spec_encoder: SpecEncoder | None = None  # the STL-blind base has none
        self.recomputes = False  # gradient checkpointing of the backbone: transformers' own loses the keys and values

    def prefix(self, pixels: Tensor, tokens: Tensor, graphs: Data | None = None) -> Prefix:
        return self.fuse(self.image_tokens(pixels), tokens, self.spec_tokens(graphs))

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return self.pi05.model.vlm.get_image_features(pixels).pooler_output

    def spec_tokens(self, graphs: Data | None) -> Tensor | None:
        if graphs is None:
            return None
        if self.spec_encoder is None:
            raise ValueError("This network has no specification encoder.")
        return self.spec_encoder(graphs)

    def fuse(self, image: Tensor, tokens: Tensor, spec: Tensor | None) -> Prefix:
        embeddings, valid, positions, action_position = self.prefix_tokens(image, tokens, spec)
        keys_values = self.keys_values(embeddings, attention_bias(valid, embeddings.dtype), positions)
        return Prefix(keys_values, valid, action_position)

    def prefix_tokens(self, image: Tensor, tokens: Tensor, spec: Tensor | None) -> PrefixTokens:
        """With fewer formulas than observations, each formula serves an equal run of them."""
        vlm = self.pi05.model.vlm
        text = vlm.get_input_embeddings()(tokens)
        embeddings = torch.cat([image.to(text.dtype), text], dim=1)
        valid = nn.functional.pad(tokens != PADDING_TOKEN, (image.shape[1], 0), value=True)
        counted = valid
        if spec is not None:
            spec = spec.to(text.dtype).repeat_interleave(len(text) // len(spec), dim=0)
            embeddings = torch.cat([embeddings, spec], dim=1)
            # They share the last text token's position, so the actions stay where the base learned them.
            counted = nn.functional.pad(valid, (0, spec.shape[1]), value=False)
            valid = nn.functional.pad(valid, (0, spec.shape[1]), value=True)
        return PrefixTokens(embeddings, valid, counted.cumsum(dim=1) - 1, counted.sum(dim=1))

    def keys_values(self, hidden: Tensor, bias: Tensor, positions: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The backbone, stopped at its last layer's keys and values, since the expert reads nothing after them."""
        backbone, keys_values = self.pi05.model.vlm.language_model, []
        *layers, last = backbone.layers
        rotation = backbone.rotary_emb(hidden, position_ids=positions)
        through_layer = partial(checkpoint, _through_layer, use_reentrant=False) if self.recomputes else _through_layer
        for layer in layers:
            hidden, own = through_layer(layer, hidden, bias, rotation)
            keys_values.append(own)
        attention, hidden = last.self_attn, last.input_layernorm(hidden)
        keys, values = (
            project(hidden).unflatten(-1, (-1, attention.head_dim)).transpose(1, 2)
            for project in (attention.k_proj, attention.v_proj)
        )
        return [*keys_values, (apply_rotary_pos_emb(keys, keys, *rotation)[1], values)]

    def velocity(self, prefix: Prefix, noisy_actions: Tensor, flow_time: Tensor) -> Tensor:
        """The action expert's estimate of noise minus actions."""
        actions, time = self.pi05.embed_action_time(noisy_actions, flow_time)
        length = actions.shape[1]
        hidden = self.pi05.model.dit(
            inputs_embeds=actions,
            timestep_embeds=time,
            attention_mask=attention_bias(nn.functional.pad(prefix.valid, (0, length), value=True), actions.dtype),
            position_ids=prefix.action_position[:, None] + torch.arange(length, device=actions.device),
            cache=DynamicCache(prefix.keys_values),  # a new one, because the expert appends to it
        ).last_hidden_state
        return self.pi05.action_out_proj(hidden).float()


def _through_layer(
    layer: nn.Module, hidden: Tensor, bias: Tensor, rotation: tuple[Tensor, Tensor]
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    cache = DynamicCache()
    hidden = layer(hidden, attention_mask=bias, cache=cache, position_embeddings=rotation)
    return hidden, (cache.layers[-1].keys, cache.layers[-1].values)


def attention_bias(valid: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(valid, 0.0, torch.finfo(dtype).min).to(dtype)[:, None, None, :]
