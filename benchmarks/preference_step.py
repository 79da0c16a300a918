"""One step of preference optimisation, forward and backward, beside the plain four-pass form on the same batch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from peft.tuners.lora import Linear
from timing import duration, print_table, timed
from torch import Tensor

from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import NoisyActions
from logic_vla.policy.network import VlaNetwork
from logic_vla.runtime.admission import policy_graph
from logic_vla_training.entries import chosen_splits
from logic_vla_training.precision import mixed_precision
from logic_vla_training.preference import both_velocities, frozen_copy, preference_loss
from logic_vla_training.recipe import load_recipe

SETTINGS = load_recipe(Path(__file__).parents[1] / "training" / "recipes" / "warehouse.yaml").preference
CPU = torch.device("cpu")
ROUNDS = 15


class StockNetwork(VlaNetwork):
    def keys_values(self, hidden: Tensor, bias: Tensor, positions: Tensor) -> list[tuple[Tensor, Tensor]]:
        backbone = self.pi05.model.vlm.language_model
        cache = backbone(inputs_embeds=hidden, attention_mask=bias, position_ids=positions, use_cache=True).cache
        return [(layer.keys, layer.values) for layer in cache.layers]


def stock(network: VlaNetwork) -> VlaNetwork:
    """With transformers' own backbone pass and eager attention, and peft's own LoRA layer."""
    network.__class__ = StockNetwork
    network.pi05.set_attn_implementation("eager")
    for module in network.modules():
        if isinstance(module, Linear):
            module.__class__ = Linear
    return network


def steps(pairs: int) -> dict[str, Callable[[], Tensor]]:
    checkpoint, rng = Checkpoint.load(shipped_checkpoint("warehouse")), np.random.default_rng(0)
    transforms, shape = checkpoint.transforms, (pairs, 2, SETTINGS.windows)
    entries = chosen_splits("warehouse", ["development"])[0].entries[:pairs]
    specs = [transforms.spec(policy_graph(entry.formula)) for entry in entries]
    rows = np.arange(np.prod(shape)).reshape(shape)
    images, poses = rng.integers(256, size=(rows.size, 64, 64, 3), dtype=np.uint8), rng.random((rows.size, 4))
    targets = torch.randn(rows.size, 30, 8)

    def batch(network: VlaNetwork, some: np.ndarray, formulas: list) -> tuple:
        tasks = [entries[row // rows[0].size].task for row in some]
        inputs = transforms.inputs(images[some], tasks, poses[some], poses[some, 0], formulas, CPU)
        return inputs, NoisyActions.draw(network, targets[some], SETTINGS.noise_draws)

    def loss(ours: Tensor, theirs: Tensor) -> Tensor:
        return preference_loss(ours.view(shape), theirs.view(shape), SETTINGS.beta, SETTINGS.anchor_weight)

    def fused(network: VlaNetwork) -> Callable[[], Tensor]:
        reference = frozen_copy(network)

        def step() -> Tensor:
            inputs, noisy = batch(network, rows.ravel(), specs)
            return loss(*map(noisy.loss, both_velocities(network, reference, inputs, noisy)))

        return step

    def four_passes(network: VlaNetwork) -> Callable[[], Tensor]:
        models = network, frozen_copy(network)

        def step() -> Tensor:
            formulas = [spec for spec in specs for _ in range(SETTINGS.windows)]
            sides = [batch(network, rows[:, side].ravel(), formulas) for side in (0, 1)]
            losses = [
                [noisy.loss(noisy.velocity(model, model.prefix(*inputs))).view(pairs, -1) for inputs, noisy in sides]
                for model in models
            ]
            return loss(*(torch.stack(both, dim=1) for both in losses))

        return step

    plain = stock(Checkpoint.load(shipped_checkpoint("warehouse")).network)
    return {
        "Ours": fused(checkpoint.network),
        "Four passes, stock layers": four_passes(plain),
        "Four passes, our layers": four_passes(checkpoint.network),
    }


def seconds(step: Callable[[], Tensor]) -> float:
    def both_ways() -> None:
        with mixed_precision(CPU):
            loss = step()
        loss.backward()

    return timed(both_ways)[0]


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for pairs in SETTINGS.batch // 4, SETTINGS.batch, 4 * SETTINGS.batch:
        forms = steps(pairs)
        ours, *others = np.min([[seconds(step) for step in forms.values()] for _ in range(ROUNDS)], axis=0)
        rows.append([str(pairs), duration(ours), *(f"{duration(other)} ({other / ours:.2f}x)" for other in others)])
    print_table("A preference step on one core", ["Pairs", *forms], rows)


if __name__ == "__main__":
    main()
