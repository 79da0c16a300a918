"""pi0.5 at a size that trains from nothing on a CPU, with a tokenizer to match."""

from collections.abc import Iterable

import torch
from pydantic import BaseModel, Field, PositiveInt
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.policy.attention import PLAIN_ATTENTION
from logic_vla.policy.network import PADDING_TOKEN, VlaNetwork
from logic_vla.policy.transforms import ACTION_DIMENSIONS, STATE_BINS, prompt_text
from logic_vla.runtime.card import PolicyCard

_PATCH_PIXELS = 16
_BIN_WORDS = [str(number) for number in range(-1, STATE_BINS)]


class NanoSize(BaseModel, frozen=True, extra="forbid"):
    width: int = Field(default=96, gt=0, multiple_of=2)
    layers: int = Field(default=3, ge=2)
    vision_width: int = Field(default=64, gt=0, multiple_of=32)
    vision_layers: PositiveInt = 2


def nano_tokenizer(instructions: Iterable[str]) -> Tokenizer:
    """One token for each word of the instructions and for each state bin. Punctuation is dropped."""
    lower = normalizers.Lowercase()
    split = pre_tokenizers.Split(Regex(r"-?\w+"), behavior="removed", invert=True)
    text = lower.normalize_str(" ".join(prompt_text(instruction, []) for instruction in instructions))
    words = dict.fromkeys(["<unk>", *_BIN_WORDS, *(word for word, _ in split.pre_tokenize_str(text))])
    vocabulary = {"<pad>": PADDING_TOKEN} | {word: index for index, word in enumerate(words, PADDING_TOKEN + 1)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = lower, split
    return tokenizer


def nano_network(card: PolicyCard, tokenizer: Tokenizer, size: NanoSize) -> VlaNetwork:
    """A new network with random weights."""
    gemma = {
        "model_type": "gemma",
        "hidden_size": size.width,
        "intermediate_size": 2 * size.width,
        "num_hidden_layers": size.layers,
        "num_attention_heads": 4,
        "num_key_value_heads": 1,
        "head_dim": 32,
        "vocab_size": tokenizer.get_vocab_size(),
        "initializer_range": 0.06,
        "rope_parameters": {"rope_type": "default", "rope_theta": 100.0},  # suits sequences of under 100 tokens
    }
    siglip = {
        "model_type": "siglip_vision_model",
        "hidden_size": size.vision_width,
        "intermediate_size": 2 * size.vision_width,
        "num_hidden_layers": size.vision_layers,
        "num_attention_heads": size.vision_width // 32,
        "image_size": card.image_size,
        "patch_size": _PATCH_PIXELS,
        "vision_use_head": False,
    }
    config = PI05Config(
        vlm_config={
            "model_type": "paligemma",
            "text_config": dict(gemma),
            "vision_config": siglip,
            "projection_dim": size.width,
        },
        dit_config=dict(gemma),
        chunk_size=card.chunk_length,
        max_action_dim=ACTION_DIMENSIONS,
        min_period=0.1,
        time_sampling_beta_alpha=2.5,  # trains mostly at high noise, where the route is chosen
        attn_implementation=PLAIN_ATTENTION,
    )
    pi05 = PI05ForConditionalGeneration(config)
    _embed_bins_smoothly(pi05.get_input_embeddings(), tokenizer)
    return VlaNetwork(pi05)


@torch.no_grad()
def _embed_bins_smoothly(embedding: torch.nn.Embedding, tokenizer: Tokenizer) -> None:
    """Near bins get near vectors, and keep them: training would make the table ragged."""
    width = embedding.embedding_dim
    angles = torch.linspace(-1, 1, len(_BIN_WORDS))[:, None] * torch.logspace(-0.2, 1.2, width // 2)
    rows = [tokenizer.token_to_id(word) for word in _BIN_WORDS]
    embedding.weight[rows] = torch.cat([angles.sin(), angles.cos()], dim=1) / width**0.5
    embedding.requires_grad_(False)
