"""A checkpoint is a folder of JSON and safetensors that describes itself (docs/training.md). Loading is strict."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ValidationError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.data.atomic import replacing
from logic_vla.errors import InputError, validation_summary
from logic_vla.policy.attention import PLAIN_ATTENTION
from logic_vla.policy.encoder import EncoderSize, SpecEncoder
from logic_vla.policy.lora import LoraRanks, add_adapters, merge_adapters
from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.pretrained import Precision, check_finite, check_tensors, load_pi05
from logic_vla.policy.transforms import Normalisation, Transforms
from logic_vla.runtime.card import PolicyCard

FORMAT_VERSION = 2

_MANIFEST, _CONFIG, _TOKENIZER = "policy.json", "config.json", "tokenizer.json"
_BASE, _ADAPTER = "base.safetensors", "adapter.safetensors"
_HEADS = "embed_action_time", "action_out_proj"


class Adapter(BaseModel, frozen=True, extra="forbid"):
    ranks: LoraRanks
    encoder: EncoderSize | None  # None puts the formula in the prompt, as text


class Foundation(BaseModel, frozen=True, extra="forbid"):
    """The published weights under a fine-tune. The checkpoint holds only what was learned on top of them."""

    sha256: str
    precision: Precision
    ranks: LoraRanks  # of the adapters that make them the STL-blind base


class _Manifest(BaseModel, extra="forbid"):
    format_version: int
    base: str
    foundation: Foundation | None = None  # since version 2
    card: PolicyCard
    adapter: Adapter | None
    recipe: dict[str, Any]
    sha256: dict[str, str]
    normalisation: Normalisation


@dataclass
class Checkpoint:
    base: str  # "nano", or the hub name or path of the foundation's weights
    network: VlaNetwork
    transforms: Transforms
    recipe: dict[str, Any]
    adapter: Adapter | None = None
    foundation: Foundation | None = None
    tuning: dict[str, Tensor] = field(default_factory=dict)  # the adapters and heads on the foundation

    def found_on(self, foundation: Foundation) -> None:
        """Freezes published weights but for their heads, and gives them the adapters that learn the robot."""
        pi05 = self.network.pi05
        add_adapters(pi05, foundation.ranks)
        for head in _HEADS:
            pi05.get_submodule(head).requires_grad_(True)
        self.foundation = foundation
        self.tuning = {name: weight for name, weight in pi05.named_parameters() if weight.requires_grad}

    def add_adapter(self, adapter: Adapter) -> None:
        """Gives an STL-blind base new LoRA weights and a new encoder, and freezes everything else."""
        pi05 = self.network.pi05
        add_adapters(pi05, adapter.ranks)
        if adapter.encoder:
            self.network.spec_encoder = SpecEncoder(adapter.encoder, pi05.config.vlm_config.text_config.hidden_size)
            if self.foundation:  # its tokens start as large as the words' that they join
                words = pi05.get_input_embeddings()(torch.arange(1, 1000, device=pi05.device))
                self.network.spec_encoder.scale_tokens_to(words.float().square().mean().sqrt().item())
        self.adapter, self.transforms = adapter, replace(self.transforms, formula_as_text=adapter.encoder is None)

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            draft.mkdir()
            self.network.pi05.config.to_json_file(draft / _CONFIG)
            self.transforms.tokenizer.save(str(draft / _TOKENIZER), pretty=False)
            for name, weights in self.weights_by_file().items():
                save_file({key: weight.detach().contiguous() for key, weight in weights.items()}, draft / name)
            manifest = _Manifest(
                format_version=FORMAT_VERSION,
                base=self.base,
                foundation=self.foundation,
                card=self.transforms.card,
                adapter=self.adapter,
                recipe=self.recipe,
                sha256={path.name: _sha256(path) for path in sorted(draft.iterdir())},
                normalisation=self.transforms.normalisation,
            )
            (draft / _MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def weights_by_file(self) -> dict[str, dict[str, Tensor]]:
        """The base keeps transformers' own names, whether or not peft has wrapped its layers."""
        files: dict[str, dict[str, Tensor]] = {}
        for key, weight in self.network.state_dict().items():
            name = _ADAPTER if self.adapter and (".lora_" in key or key.startswith("spec_encoder.")) else _BASE
            files.setdefault(name, {})[key.removeprefix("pi05.").replace(".base_layer", "")] = weight
        return files | {_BASE: self.tuning} if self.foundation else files

    @staticmethod
    def load(folder: Path) -> "Checkpoint":
        with _naming(folder):
            return _load(folder)


def _load(folder: Path) -> Checkpoint:
    manifest = _read_manifest(folder)
    foundation = manifest.foundation
    for name in (_CONFIG, _TOKENIZER, _BASE, *([_ADAPTER] if manifest.adapter else [])):
        if not (folder / name).is_file():
            raise InputError(f"{name} is missing.")
        if _sha256(folder / name) != manifest.sha256.get(name):
            raise InputError(
                f"{name} is damaged or from another checkpoint: its SHA-256 is not the one in {_MANIFEST}."
            )

    config = PI05Config.from_pretrained(folder, attn_implementation="sdpa" if foundation else PLAIN_ATTENTION)
    transforms = Transforms(manifest.card, manifest.normalisation, Tokenizer.from_file(str(folder / _TOKENIZER)))
    transforms.check_fits(config)
    if (manifest.adapter is None) != (manifest.card.formulas is None):
        raise InputError("it must have both an adapter and the formulas that it was trained on, or neither.")
    pi05 = _foundation(manifest.base, foundation, config) if foundation else PI05ForConditionalGeneration(config)
    checkpoint = Checkpoint(manifest.base, VlaNetwork(pi05), transforms, manifest.recipe)
    if foundation:
        checkpoint.found_on(foundation)
    _fill(checkpoint, folder, _BASE)
    if foundation:
        merge_adapters(pi05)
    if manifest.adapter:
        checkpoint.add_adapter(manifest.adapter)
        _fill(checkpoint, folder, _ADAPTER)
    return checkpoint


def _foundation(source: str, foundation: Foundation, config: PI05Config) -> PI05ForConditionalGeneration:
    remedy = f"Set `base` in {_MANIFEST} to the hub name or path of the weights that it was fine-tuned from."
    try:
        pi05, sha256 = load_pi05(source, config, foundation.precision)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from error
    if sha256 != foundation.sha256:
        raise InputError(f"{source} holds other weights than it was trained on. {remedy}")
    return pi05


def is_fine_tune(folder: Path) -> bool:
    """Whether it rests on published weights, without loading any."""
    with _naming(folder):
        return _read_manifest(folder).foundation is not None


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"Cannot load the checkpoint {folder}: {_MANIFEST}: {validation_summary(error)}") from error
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot load the checkpoint {folder}: {error}") from error


def _read_manifest(folder: Path) -> _Manifest:
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"it has no {_MANIFEST}." if folder.is_dir() else "there is no such folder.")
    try:
        fields = json.loads((folder / _MANIFEST).read_bytes())
    except ValueError as error:
        raise InputError(f"{_MANIFEST} is not JSON ({error}).") from error
    if isinstance(fields, dict) and (version := fields.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"its format version is {version}, and this release reads up to {FORMAT_VERSION}.")
    return _Manifest.model_validate(fields)


def _fill(checkpoint: Checkpoint, folder: Path, name: str) -> None:
    weights, stored = checkpoint.weights_by_file()[name], load_file(folder / name)
    check_tensors(weights, {key: weight.shape for key, weight in stored.items()}, name)
    for key, weight in weights.items():
        check_finite(key, stored[key], name)
        weight.detach().copy_(stored[key])


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
