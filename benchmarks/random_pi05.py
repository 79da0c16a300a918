"""A full-size pi0.5 with random weights under the published names, inputs for it, and transformers' way to sample."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import PI05ForConditionalGeneration

from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.pretrained import Precision, load_pi05, pretrained_config
from logic_vla.policy.tuned import Committed, TunedNetwork

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "policy"
PROMPT_TOKENS = 32


def random_weights() -> Path:
    """Written once, 8.3 GB. Each layer keeps its input's size, and the gates are open, so every part counts."""
    folder = ROOT / "runs" / "random-pi05"
    if not (folder / "model.safetensors").exists():
        torch.manual_seed(0)
        weights = {}
        for name, shape in json.loads((FIXTURES / "pi05-keys.json").read_bytes()).items():
            weight = torch.empty(shape, dtype=torch.bfloat16)
            is_gain = "vision" in name and "norm" in name and name.endswith("weight")
            weights[name] = weight.normal_(float(is_gain), weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1)
        folder.mkdir(parents=True, exist_ok=True)
        save_file(weights, folder / "draft")
        (folder / "draft").rename(folder / "model.safetensors")
    return folder


def load(weights: Path, device: str, precision: Precision = "bf16") -> VlaNetwork:
    return VlaNetwork(load_pi05(str(weights), pretrained_config(str(weights), 30), precision)[0]).to(device)


def inputs(candidates: int, device: str, observations: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    """Pixels, tokens and noise."""
    generator = torch.Generator().manual_seed(0)
    pixels = 2 * torch.rand(observations, 3, 224, 224, generator=generator) - 1
    tokens = torch.randint(3, 1000, (observations, PROMPT_TOKENS), generator=generator)
    noise = torch.randn(observations * candidates, 30, 32, generator=generator)
    return pixels.to(device), tokens.to(device), noise.to(device)


def ours(tuned: TunedNetwork, pixels: Tensor, tokens: Tensor, noise: Tensor) -> Callable[[], Tensor]:
    free = Committed(torch.zeros_like(noise[None, :1]), torch.zeros_like(noise[None, :1], dtype=torch.bool))
    return lambda: tuned.sample(pixels, tokens, None, noise[None], free, adapted=True)[0].cpu()


def theirs(
    weights: Path, pixels: Tensor, tokens: Tensor, noise: Tensor, compiled: bool = False
) -> Callable[[], Tensor]:
    """transformers' own loading and sampler in bfloat16, without padding. It takes one prefix for each candidate."""
    config = pretrained_config(str(weights), 30)
    pi05 = PI05ForConditionalGeneration.from_pretrained(weights, config=config, dtype=torch.bfloat16).to(noise.device)
    sample = torch.compile(pi05.sample_actions, mode="reduce-overhead") if compiled else pi05.sample_actions
    tokens = torch.nn.functional.pad(tokens, (256, 0), value=config.vlm_config.image_token_id).expand(len(noise), -1)
    pixels = pixels[:, None].expand(len(noise), -1, -1, -1, -1).bfloat16()
    masks = {"attention_mask": torch.ones_like(tokens), "pixel_attention_mask": torch.ones_like(tokens[:, :1]).bool()}
    return lambda: sample(tokens, pixels, noise.bfloat16(), **masks).float().cpu()


def error(actions: Tensor, exact: Tensor) -> str:
    """The root mean square, as a share of the actions' own."""
    return f"{(actions - exact).norm() / exact.norm():.2%}"
