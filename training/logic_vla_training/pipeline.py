"""Runs a recipe's stages in a run folder. Each goes on from whatever an earlier run left there."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, ValidationError

from logic_vla.data.atomic import replacing
from logic_vla.data.demos import Demos
from logic_vla.data.yaml_files import FirstVersion
from logic_vla.errors import InputError, validation_summary
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.inference import best_device
from logic_vla.policy.nano import nano_network, nano_tokenizer
from logic_vla.policy.transforms import Transforms
from logic_vla.runtime.admission import formula_experience, policy_graph
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_training.bank import Bank, build_bank, check_grammar
from logic_vla_training.collection import collect_demos
from logic_vla_training.imitation import fit_normalisation, train_base, train_sft
from logic_vla_training.pretraining import pretrain_encoder
from logic_vla_training.recipe import Recipe

# The parts of the recipe that each stage's files depend on.
_DEMOS = {"scene", "seed", "interface", "demos"}
_STAGES = {
    "demos": _DEMOS,
    "bank": _DEMOS | {"bank"},
    "base": _DEMOS | {"base"},
    "encoder": _DEMOS | {"bank", "adapter", "encoder"},
    "sft": set(Recipe.model_fields),
    "checkpoint": set(Recipe.model_fields),
}


class _Record(BaseModel):
    format_version: FirstVersion
    recipe: Recipe


def train(recipe: Recipe, run: Path) -> Path:
    """Returns the finished checkpoint's folder."""
    scene = get_scene(recipe.scene)
    check_grammar(recipe.bank.grammar, scene.duration_s)
    _claim(run, recipe)
    if (run / "checkpoint").exists():
        return run / "checkpoint"
    seeds = {stage: zlib.crc32(f"{stage} {recipe.seed}".encode()) for stage in _STAGES}

    card = _blind_card(scene, recipe)
    demos = collect_demos(scene, card, recipe.demos, seeds["demos"], run / "demos")
    bank_path = run / "bank" / "bank.npz"
    if not bank_path.exists():
        build_bank(recipe.bank, demos.poses, card.period_s, np.random.default_rng(seeds["bank"])).save(bank_path)
    bank = Bank.load(bank_path)

    torch.manual_seed(seeds["base"])
    checkpoint = _new_checkpoint(card, demos, recipe)
    checkpoint.network.to(best_device())
    train_base(checkpoint, demos, recipe.base, seeds["base"], run / "base")

    torch.manual_seed(seeds["encoder"])
    encoder = checkpoint.add_adapter(recipe.adapter)
    checkpoint.network.to(best_device())
    syntax_graphs = [policy_graph(text) for text in bank.texts.tolist()]
    graphs = [checkpoint.transforms.graph(graph) for graph in syntax_graphs]
    pretrain_encoder(encoder, graphs, demos.poses, bank.robustness, recipe.encoder, seeds["encoder"], run / "encoder")

    satisfying = [recipe.bank.clearly_satisfying(labels) for labels in bank.robustness]
    train_sft(checkpoint, demos, graphs, satisfying, recipe.sft, seeds["sft"], run / "sft")

    card = card.model_copy(update={"formulas": formula_experience(syntax_graphs)})
    checkpoint.transforms = replace(checkpoint.transforms, card=card)
    checkpoint.save(run / "checkpoint")
    return run / "checkpoint"


def _claim(run: Path, recipe: Recipe) -> None:
    """Records the recipe, unless the folder holds work that this recipe would not have made."""
    record = run / "run.json"
    if record.exists():
        try:
            earlier = _Record.model_validate_json(record.read_bytes()).recipe
        except ValidationError as error:
            raise InputError(
                f"Cannot go on from {record}: {validation_summary(error)}. Choose another --out."
            ) from None
        changed = {part for part in Recipe.model_fields if getattr(earlier, part) != getattr(recipe, part)}
        if stale := [
            str(run / stage) for stage, parts in _STAGES.items() if parts & changed and (run / stage).exists()
        ]:
            raise InputError(
                f"{run} was started with other settings for {', '.join(sorted(changed))}. "
                f"Choose another --out, or remove what they made: {' '.join(stale)}"
            )
    elif taken := [stage for stage in _STAGES if (run / stage).exists()]:
        raise InputError(f"{run} is not a training run, but holds {taken[0]}. Choose another --out.")
    with replacing(record) as draft:
        draft.write_text(_Record(format_version=1, recipe=recipe).model_dump_json(indent=1), encoding="utf-8")


def _blind_card(scene: Scene, recipe: Recipe) -> PolicyCard:
    chunk_s = recipe.interface.chunk_length * recipe.interface.period_s
    return PolicyCard(
        scene=scene.name,
        trained_in_simulation=True,
        instructions=scene.tasks,
        frame=scene.frame,
        camera=scene.camera,
        duration_s=scene.duration_s,
        lookahead_stride=int(np.ceil(scene.duration_s / chunk_s - 1e-9)),
        **recipe.interface.model_dump(),
    )


def _new_checkpoint(card: PolicyCard, demos: Demos, recipe: Recipe) -> Checkpoint:
    tokenizer = nano_tokenizer(card.instructions)
    transforms = Transforms(card, fit_normalisation(card, demos), tokenizer)
    return Checkpoint("nano", nano_network(card, tokenizer), transforms, recipe.model_dump(mode="json"))
