"""Everything that needs a GPU: parity, the memory of a training pass, and latency. Exits with 1 if parity fails.

The full-size model has random weights. `--rehearse` runs the same code on a processor, with the tiny golden model.
"""

import gc
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from random_pi05 import FIXTURES, ROOT, inputs, load, ours, random_weights, theirs
from safetensors.torch import load_file, save_file
from timing import best_of, duration, print_table
from torch import Tensor

from logic_vla.policy.encoder import SpecEncoder, batch_graphs, graph_tensors
from logic_vla.policy.flow import NoisyActions, flow_loss, sample_actions
from logic_vla.policy.lora import add_adapters
from logic_vla.policy.transforms import Inputs
from logic_vla.policy.tuned import TunedNetwork
from logic_vla.runtime.admission import policy_graph
from logic_vla_training.optimisers import Optimisers
from logic_vla_training.precision import mixed_precision
from logic_vla_training.preference import both_velocities, frozen_copy, preference_loss
from logic_vla_training.recipe import load_recipe

REHEARSING = "--rehearse" in sys.argv
DEVICE = "cpu" if REHEARSING else "cuda"
GOLDEN = load_file(FIXTURES / "pi05-tiny-golden.safetensors")
TOLERANCE = 1e-4


def golden_weights(folder: Path) -> Path:
    save_file({key: value for key, value in GOLDEN.items() if not key.startswith("io.")}, folder / "model.safetensors")
    shutil.copy(FIXTURES / "pi05-tiny-config.json", folder / "config.json")
    return folder


@torch.no_grad()
def parity(weights: Path) -> dict[str, float]:
    """The largest differences from lerobot's actions, in float32."""
    network = load(weights, DEVICE, "fp32")
    pixels, tokens, noise = (GOLDEN[f"io.{name}"].to(DEVICE) for name in ("img", "tok", "noise"))
    with torch.backends.cudnn.flags(allow_tf32=False):
        answers = {"Training": sample_actions(network, network.prefix(pixels, tokens), noise).cpu()}
        tuned = TunedNetwork(network)
        ours(tuned, -pixels, tokens, -noise)()  # records the graph, which must then take other inputs
        answers["Tuned"] = ours(tuned, pixels, tokens, noise)()
    return {name: (actions - GOLDEN["io.out"]).abs().max().item() for name, actions in answers.items()}


def training_passes(weights: Path) -> Iterator[list[str]]:
    """At the sizes of pi05-hsr.yaml, with the optimiser's step."""
    recipe, network = load_recipe(ROOT / "training" / "recipes" / "pi05-hsr.yaml"), load(weights, DEVICE)
    sft, ipo = recipe.sft, recipe.preference
    assert recipe.adapter.encoder and sft.micro_batch and ipo and ipo.micro_batch
    add_adapters(network.pi05, recipe.adapter.ranks)
    width = network.pi05.config.vlm_config.text_config.hidden_size
    network.spec_encoder, network.recomputes = SpecEncoder(recipe.adapter.encoder, width).to(DEVICE), True
    graphs = batch_graphs([graph_tensors(policy_graph("G[0,9](x > 1)"), [0] * 5, [1] * 5)]).to(DEVICE)
    reference, optimisers = frozen_copy(network), Optimisers(network, sft.optimiser)
    windows = ipo.micro_batch * 2 * ipo.windows

    def imitate(pixels: Tensor, tokens: Tensor, actions: Tensor) -> Tensor:
        return flow_loss(network, network.prefix(pixels, tokens, graphs), actions, sft.noise_draws).mean()

    def prefer(pixels: Tensor, tokens: Tensor, actions: Tensor) -> Tensor:
        noisy = NoisyActions.draw(network, actions, ipo.noise_draws)
        velocities = both_velocities(network, reference, Inputs(pixels, tokens, graphs), noisy)
        policy, frozen = (noisy.loss(velocity).view(-1, 2, ipo.windows) for velocity in velocities)
        return preference_loss(policy, frozen, ipo.beta, ipo.anchor_weight)

    def row(name: str, loss_of: Callable[..., Tensor], observations: int) -> list[str]:
        def step() -> float:
            with mixed_precision(torch.device(DEVICE), has_bfloat16_weights=True):
                loss = loss_of(*batch)
            loss.backward()
            return optimisers.step(1e-5)

        batch = inputs(1, DEVICE, observations)
        if not REHEARSING:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        return [name, str(observations), duration(best_of(step)[0]), f"{torch.cuda.max_memory_reserved() / 1e9:.1f} GB"]

    yield row("SFT", imitate, sft.micro_batch)
    yield row("IPO", prefer, windows)


def latencies(weights: Path) -> Iterator[list[str]]:
    samplers: dict[str, Callable[..., Callable[[], Tensor]]] = {
        "Ours": lambda *given: ours(TunedNetwork(load(weights, DEVICE)), *given),
        "Ours, int8": lambda *given: ours(TunedNetwork(load(weights, DEVICE), int8=True), *given),
        "transformers, eager": lambda *given: theirs(weights, *given),
    }
    if not REHEARSING:
        samplers["transformers, compiled"] = lambda *given: theirs(weights, *given, compiled=True)
    for name, make in samplers.items():
        yield [name, *(latency(make, candidates) for candidates in (1, 16))]


def latency(make: Callable[..., Callable[[], Tensor]], candidates: int) -> str:
    """The best of ten, so that recording and compiling do not count. Each ends with the actions on the host."""
    gc.collect()
    torch.cuda.empty_cache()
    return duration(best_of(make(*inputs(candidates, DEVICE)), repeats=10)[0])


def main() -> None:
    if not REHEARSING and not torch.cuda.is_available():
        sys.exit("torch finds no GPU. --rehearse runs the same code on a processor, with a tiny model.")
    print("A rehearsal" if REHEARSING else torch.cuda.get_device_name(), "with torch", torch.__version__)
    with tempfile.TemporaryDirectory() as folder:
        errors = parity(golden := golden_weights(Path(folder)))
        rows = [[name, f"{largest:.1e}"] for name, largest in errors.items()]
        print_table(f"Parity, to be under {TOLERANCE:g}", ["Path", "Largest error"], rows)
        weights = golden if REHEARSING else random_weights()
        print_table(
            "A training pass, to fit 24 GB", ["Stage", "Images", "Time", "Peak memory"], training_passes(weights)
        )
        title = "One request. On an H100 the aims are 11 ms for one candidate, and half the compiled sampler's time"
        print_table(title, ["Sampler", "1 candidate", "16 candidates"], latencies(weights))
    sys.exit(not all(largest < TOLERANCE for largest in errors.values()))


if __name__ == "__main__":
    main()
