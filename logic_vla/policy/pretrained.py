"""Published pi0.5 weights and PaliGemma's tokenizer, from a hub name or from disk (docs/pi05.md). Loading is strict."""

import gc
import hashlib
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import huggingface_hub
import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer, processors
from torch import Tensor
from transformers import GemmaTokenizer, PI05Config, PI05ForConditionalGeneration

from logic_vla.errors import InputError
from logic_vla.policy.dialects import stored_names
from logic_vla.policy.network import PADDING_TOKEN

Precision = Literal["bf16", "fp32"]

_WEIGHTS = "model*.safetensors"
_HUB_NAME = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@([\w./-]+))?")
_BULK = re.compile(r"\.(self_attn|mlp|embed_tokens)\.")  # as in openpi, the norms, heads and patches stay in float32


def locate(source: str, *patterns: str) -> Path:
    """A file or folder as it is. For a hub name, the folder in the hub's cache, with those of its files fetched."""
    if (path := Path(source).expanduser()).exists():
        return path.absolute()
    if not (on_hub := _HUB_NAME.fullmatch(source)):
        raise InputError(f"There is no file or folder {source}. A hub name looks like lerobot/pi05_base.")
    try:
        return Path(huggingface_hub.snapshot_download(on_hub[1], revision=on_hub[2], allow_patterns=list(patterns)))
    except Exception as error:  # the hub's errors and its HTTP library's share no other base
        raise InputError(
            f"There is no file or folder {source}, and the hub did not give a model of that name: "
            f"{str(error).strip().splitlines()[0]} For a gated one, accept its terms and run `hf auth login`."
        ) from error


def pinned(source: str) -> str:
    """A name for the same weights from any folder and at any later time: their whole path, or their hub commit."""
    path, on_hub = locate(source, _WEIGHTS, "config.json"), _HUB_NAME.fullmatch(source)
    return f"{on_hub[1]}@{path.name}" if on_hub and not Path(source).exists() else str(path)


def locate_weights(source: str) -> list[Path]:
    path = locate(source, _WEIGHTS, "config.json")
    if files := [path] if path.is_file() else sorted(path.glob(_WEIGHTS)):
        return files
    if (path / "params").is_dir() or (path / "_METADATA").exists():
        raise InputError(
            f"{source} is one of openpi's JAX checkpoints. Convert it with convert_jax_model_to_pytorch.py."
        )
    raise InputError(f"{source} has no model.safetensors.")


def pretrained_config(source: str, chunk_length: int) -> PI05Config:
    """Full size, unless transformers' own configuration lies beside the weights. No weight depends on the length."""
    path = locate_weights(source)[0].with_name("config.json")
    try:
        fields = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}).") from error
    fields = fields if "vlm_config" in fields else {}
    return PI05Config(**fields | {"chunk_size": chunk_length, "attn_implementation": "sdpa"})


def load_pi05(source: str, config: PI05Config, precision: Precision) -> tuple[PI05ForConditionalGeneration, str]:
    """The model, and a SHA-256 of its weights that is the same in every dialect and precision."""
    files = locate_weights(source)
    gc.collect()  # an earlier stage's model may be waiting for it, and two do not fit
    with init_empty_weights(include_buffers=False):
        pi05 = PI05ForConditionalGeneration(config)
    try:
        weights, identity = _read(files, pi05.state_dict(), precision)
    except (InputError, SafetensorError) as error:
        raise InputError(f"Cannot load pi0.5's weights from {source}: {error}") from error
    pi05.load_state_dict(weights, assign=True)
    return pi05, identity


def check_tensors(wanted: Mapping[str, Tensor], shapes: Mapping[str, Sequence[int]], holder: str) -> None:
    if differing := sorted(wanted.keys() ^ shapes.keys()):
        more = f", and {len(differing) - 1} more differ" if differing[1:] else ""
        raise InputError(
            f"{holder} {'lacks' if differing[0] in wanted else 'has the unknown'} tensor {differing[0]}{more}."
        )
    for name, weight in wanted.items():
        if list(shapes[name]) != list(weight.shape):
            raise InputError(f"{name} in {holder} has shape {list(shapes[name])}, not {list(weight.shape)}.")


def check_finite(name: str, weight: Tensor, holder: str) -> None:
    if not all(extreme.isfinite() for extreme in weight.aminmax()):
        raise InputError(f"{name} in {holder} holds values that are not finite.")


def _read(files: list[Path], wanted: dict[str, Tensor], precision: Precision) -> tuple[dict[str, Tensor], str]:
    """One tensor at a time and without mapping the file, so that memory holds little but the result."""
    opened = [safe_open(file, "pt", backend="pread") for file in files]
    names = stored_names(name for file in opened for name in file.keys())  # noqa: SIM118  # it cannot be iterated
    holders = {name: file for file in opened for name in file.keys()}  # noqa: SIM118
    check_tensors(wanted, {name: holders[key].get_slice(key).get_shape() for name, key in names.items()}, "the file")
    weights, digest = {}, hashlib.sha256()
    for name in sorted(wanted, key=lambda name: (-wanted[name].numel(), name)):  # the largest while there is room
        stored = holders[names[name]].get_tensor(names[name])
        if not stored.is_floating_point():
            raise InputError(f"{name} in the file is {stored.dtype}. Quantised weights cannot be loaded.")
        rounded = stored.bfloat16()
        check_finite(name, rounded, "the file")
        digest.update(rounded.view(torch.int16).numpy().data)
        weights[name] = rounded if precision == "bf16" and _BULK.search(name) else stored.float()
    return weights, digest.hexdigest()


def load_tokenizer(source: str, config: PI05Config) -> Tokenizer:
    """From a tokenizer.json or a SentencePiece model. It puts <bos> first, and adds nothing else."""
    path = locate(source, "tokenizer.json")
    if path.is_dir():
        path = next((file for file in (path / "tokenizer.json", *path.glob("*.model")) if file.is_file()), path)
    try:
        tokenizer = _from_sentencepiece(path) if path.suffix == ".model" else Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises no narrower kind
        raise InputError(f"{source} gives no tokenizer.json or SentencePiece .model to read: {error}") from error
    first = tokenizer.token_to_id("<bos>")
    fits = tokenizer.get_vocab_size(with_added_tokens=False) <= config.vlm_config.text_config.vocab_size
    if first is None or tokenizer.token_to_id("<pad>") != PADDING_TOKEN or not fits:
        raise InputError(f"{source} is not PaliGemma's tokenizer: its size, or its <bos> or <pad>, is another.")
    tokenizer.post_processor = processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", first)])
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _from_sentencepiece(path: Path) -> Tokenizer:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tokenizer.model").symlink_to(path)  # the only name that transformers converts
        return GemmaTokenizer.from_pretrained(folder).backend_tokenizer
