"""lerobot's sampler in bfloat16 with one camera slot. full_size_cpu.py runs this with the Python that has lerobot."""

import sys
from pathlib import Path

import torch
from lerobot.policies.pi05.configuration_pi05 import PI05Config
from lerobot.policies.pi05.modeling_pi05 import PI05Pytorch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from timing import best_of
from transformers.initialization import no_init_weights


@torch.no_grad()
def main(weights: Path, exchange: Path) -> None:
    torch.set_num_threads(1)
    config, given = PI05Config(chunk_size=30, n_action_steps=30, dtype="bfloat16", device="cpu"), load_file(exchange)
    with no_init_weights():
        model = PI05Pytorch(config).eval()
    for name, weight in model.state_dict().items():
        with safe_open(weights / "model.safetensors", "pt") as file:
            weight.copy_(file.get_tensor(name))
    tokens = torch.nn.functional.pad(given["tokens"], (0, config.tokenizer_max_length - given["tokens"].shape[1]))
    arguments = [given["pixels"]], [torch.tensor([True])], tokens, tokens != 0, given["noise"]
    seconds, actions = best_of(lambda: model.sample_actions(*arguments))
    save_file({"seconds": torch.tensor(seconds), "actions": actions.float()}, exchange.with_name("answer"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
