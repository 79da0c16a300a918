"""One chunk from a full-size pi0.5 with random weights, on one thread, beside lerobot's and transformers' samplers.

lerobot needs Python 3.12 and an older transformers, so give it an environment of its own:

    python3.12 -m venv ~/lerobot && ~/lerobot/bin/pip install 'lerobot[pi]==0.6.1'
    python benchmarks/full_size_cpu.py ~/lerobot/bin/python
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from random_pi05 import PROMPT_TOKENS, error, inputs, load, ours, random_weights, theirs
from safetensors.torch import load_file, save_file
from timing import best_of, duration, print_table
from torch import Tensor

from logic_vla.policy.flow import sample_actions
from logic_vla.policy.projection import projection
from logic_vla.policy.tuned import TunedNetwork

# Multiply-adds with the weights alone: SigLIP, all of the backbone but its last layer, and ten steps of the expert.
_PRODUCTS = 412e6 * 256 + 1872e6 * (256 + PROMPT_TOKENS) + 311e6 * 30 * 10


@torch.no_grad()
def exact(weights: Path) -> list[Any]:
    network, (pixels, tokens, noise) = load(weights, "cpu", "fp32"), inputs(1, "cpu")
    return sample_actions(network, network.prefix(pixels, tokens), noise).tolist()


def measured(weights: Path, kind: str) -> tuple[float, list[Any], float]:
    """Seconds, actions, and the process's peak memory in GB."""
    torch.set_num_threads(1)
    if kind == "transformers":
        sample = theirs(weights, *inputs(1, "cpu"))
    else:
        sample = ours(TunedNetwork(load(weights, "cpu"), int8=kind == "int8"), *inputs(1, "cpu"))
    seconds, actions = best_of(sample)
    return seconds, actions.tolist(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def lerobot(python: str, weights: Path) -> tuple[float, Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        save_file(dict(zip(("pixels", "tokens", "noise"), inputs(1, "cpu"), strict=True)), f"{folder}/inputs")
        subprocess.run([python, Path(__file__).with_name("lerobot_peer.py"), weights, f"{folder}/inputs"], check=True)
        answer = load_file(f"{folder}/answer")
        return answer["seconds"].item(), answer["actions"].clone()


def floor_s() -> float:
    """At the rate of one large bfloat16 product."""
    torch.set_num_threads(1)
    layer, rows = projection(torch.randn(2048, 2048).bfloat16()), torch.randn(1024, 2048).bfloat16()
    return _PRODUCTS * best_of(lambda: layer(rows))[0] / (1024 * 2048 * 2048)


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, so that each model has the memory to itself."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main(lerobot_python: str) -> None:
    weights = apart(random_weights)
    truth = torch.tensor(apart(exact, weights))
    peer_s, actions = lerobot(lerobot_python, weights)
    rows = [["lerobot 0.6.1, one camera slot", duration(peer_s), "1", error(actions, truth), ""]]
    for name, kind in {"transformers, no padding": "transformers", "Ours": "bf16", "Ours, int8": "int8"}.items():
        seconds, listed, peak_gb = apart(measured, weights, kind)
        figures = duration(seconds), f"{peer_s / seconds:.2f}", error(torch.tensor(listed), truth), f"{peak_gb:.1f} GB"
        rows.append([name, *figures])
    least_s = floor_s()
    rows.append(["The arithmetic floor in bfloat16", duration(least_s), f"{peer_s / least_s:.2f}", "", ""])
    print_table("One chunk at full size", ["Sampler", "Time", "Times lerobot's speed", "Error", "Peak memory"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
