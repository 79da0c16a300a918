"""A checkpoint is a folder of JSON and safetensors that describes itself (docs/training.md). Loading is strict."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.data.atomic import replacing
from logic_vla.errors import InputError, validation_summary
from logic_vla.policy.attention import PLAIN_ATTENTION
from logic_vla.policy.encoder import EncoderSize, SpecEncoder
from logic_vla.policy.lora import LoraRanks, add_adapters
from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.transforms import Normalisation, Transforms
from logic_vla.runtime.card import PolicyCard

FORMAT_VERSION = 1

_MANIFEST, _CONFIG, _TOKENIZER = "policy.json", "config.json", "tokenizer.json"
_BASE, _ADAPTER = "base.safetensors", "adapter.safetensors"


class Adapter(BaseModel, frozen=True, extra="forbid"):
    ranks: LoraRanks
    encoder: EncoderSize | None  # None puts the formula in the prompt, as text


class _Manifest(BaseModel, extra="forbid"):
    format_version: int
    base: str
    card: PolicyCard
    adapter: Adapter | None
    recipe: dict[str, Any]
    sha256: dict[str, str]
    normalisation: Normalisation


@dataclass
class Checkpoint:
    base: str  # the name of the model that the weights started from
    network: VlaNetwork
    transforms: Transforms
    recipe: dict[str, Any]
    adapter: Adapter | None = None

    def add_adapter(self, adapter: Adapter) -> None:
        """Gives an STL-blind base new LoRA weights and a new encoder, and freezes everything else."""
        pi05 = self.network.pi05
        add_adapters(pi05, adapter.ranks)
        if adapter.encoder:
            self.network.spec_encoder = SpecEncoder(adapter.encoder, pi05.config.vlm_config.text_config.hidden_size)
        self.adapter, self.transforms = adapter, replace(self.transforms, formula_as_text=adapter.encoder is None)

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            draft.mkdir()
            self.network.pi05.config.to_json_file(draft / _CONFIG)
            self.transforms.tokenizer.save(str(draft / _TOKENIZER), pretty=False)
            for name, weights in _weights_by_file(self.network).items():
                save_file({key: weight.contiguous() for key, weight in weights.items()}, draft / name)
            manifest = _Manifest(
                format_version=FORMAT_VERSION,
                base=self.base,
                card=self.transforms.card,
                adapter=self.adapter,
                recipe=self.recipe,
                sha256={path.name: _sha256(path) for path in sorted(draft.iterdir())},
                normalisation=self.transforms.normalisation,
            )
            (draft / _MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "Checkpoint":
        try:
            return _load(folder)
        except ValidationError as error:
            raise InputError(
                f"Cannot load the checkpoint {folder}: {_MANIFEST}: {validation_summary(error)}"
            ) from error
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot load the checkpoint {folder}: {error}") from error


def _load(folder: Path) -> Checkpoint:
    manifest = _read_manifest(folder)
    for name in (_CONFIG, _TOKENIZER, _BASE, *([_ADAPTER] if manifest.adapter else [])):
        if not (folder / name).is_file():
            raise InputError(f"{name} is missing.")
        if _sha256(folder / name) != manifest.sha256.get(name):
            raise InputError(
                f"{name} is damaged or from another checkpoint: its SHA-256 is not the one in {_MANIFEST}."
            )

    config = PI05Config.from_pretrained(folder, attn_implementation=PLAIN_ATTENTION)
    transforms = Transforms(manifest.card, manifest.normalisation, Tokenizer.from_file(str(folder / _TOKENIZER)))
    transforms.check_fits(config)
    checkpoint = Checkpoint(
        manifest.base, VlaNetwork(PI05ForConditionalGeneration(config)), transforms, manifest.recipe
    )
    if (manifest.adapter is None) != (manifest.card.formulas is None):
        raise InputError("it must have both an adapter and the formulas that it was trained on, or neither.")
    if manifest.adapter:
        checkpoint.add_adapter(manifest.adapter)
    for name, weights in _weights_by_file(checkpoint.network).items():
        _fill(weights, load_file(folder / name), name)
    return checkpoint


def _read_manifest(folder: Path) -> _Manifest:
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"it has no {_MANIFEST}." if folder.is_dir() else "there is no such folder.")
    try:
        fields = json.loads((folder / _MANIFEST).read_bytes())
    except ValueError as error:
        raise InputError(f"{_MANIFEST} is not JSON ({error}).") from error
    if isinstance(fields, dict) and (version := fields.get("format_version")) != FORMAT_VERSION:
        raise InputError(f"its format version is {version}, and this release reads {FORMAT_VERSION}.")
    return _Manifest.model_validate(fields)


def _weights_by_file(network: VlaNetwork) -> dict[str, dict[str, Tensor]]:
    """The base keeps transformers' own names, whether or not peft has wrapped its layers."""
    files: dict[str, dict[str, Tensor]] = {}
    for key, weight in network.state_dict().items():
        name = _ADAPTER if ".lora_" in key or key.startswith("spec_encoder.") else _BASE
        files.setdefault(name, {})[key.removeprefix("pi05.").replace(".base_layer", "")] = weight
    return files


def _fill(weights: dict[str, Tensor], stored: dict[str, Tensor], name: str) -> None:
    if differing := sorted(weights.keys() ^ stored.keys()):
        raise InputError(f"{name} {'lacks' if differing[0] in weights else 'has the unknown'} tensor {differing[0]}.")
    for key, weight in weights.items():
        if stored[key].shape != weight.shape:
            raise InputError(f"{key} in {name} has shape {list(stored[key].shape)}, not {list(weight.shape)}.")
        if not stored[key].isfinite().all():
            raise InputError(f"{key} in {name} holds values that are not finite.")
        weight.copy_(stored[key])


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
