"""Runs a recipe's stages in a run folder. Each goes on from whatever an earlier run left there."""

import zlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.inference import best_device
from logic_vla.runtime.admission import formula_experience
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import get_scene
from logic_vla_training.bank import Bank, build_bank, check_source
from logic_vla_training.collection import collect_demos, collect_rollouts
from logic_vla_training.foundation import config_and_tokenizer, new_checkpoint
from logic_vla_training.imitation import train_base, train_sft
from logic_vla_training.lessons import Lessons
from logic_vla_training.maximisation import train_maximisation
from logic_vla_training.methods import MAIN, Method, get_method
from logic_vla_training.own_formulas import longest_horizon_s, teachable
from logic_vla_training.preference import train_preference
from logic_vla_training.pretraining import pretrain_encoder
from logic_vla_training.processes import by_the_first
from logic_vla_training.recipe import Recipe
from logic_vla_training.recordings import card_fields, import_demos
from logic_vla_training.run_folder import claim, claim_weights


class Run:
    """Asking for a stage's result runs whatever is missing of it and of the stages before it."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder, self.scene = recipe, folder, get_scene(recipe.scene)
        self._dataset = dataset = recipe.dataset.open() if recipe.dataset else None
        reads_regions = recipe.adapter.encoder is None or recipe.adapter.encoder.regions
        check_source(recipe.bank, self.scene, self._card, reads_regions)
        episodes = list(zip(dataset.tasks, dataset.lengths, strict=True)) if dataset else []
        by_the_first(lambda: claim(folder, recipe, episodes, self._card.duration_s))

    def demos(self) -> Demos:
        recipe, seed, folder = self.recipe, self._seed("demos"), self.folder / "demos"
        if self._dataset and recipe.dataset:
            return import_demos(self._dataset, self._card, recipe.dataset.frame_share, seed, folder)
        assert recipe.demos  # a recipe has one or the other
        return collect_demos(self.scene, self._card, recipe.demos, seed, folder)

    def base(self) -> Path:
        """The STL-blind base's checkpoint."""
        recipe, path, seed = self.recipe, self.folder / "methods" / "base" / "checkpoint", self._seed("base")
        if not by_the_first(path.exists):
            demos = self.demos()
            torch.manual_seed(seed)
            checkpoint = self._on_device(new_checkpoint(recipe, self._card, demos))
            if foundation := checkpoint.foundation:
                by_the_first(lambda: claim_weights(self.folder / "base", foundation.sha256))
            train_base(checkpoint, demos, recipe.held_out_share, recipe.base, seed, self.folder / "base")
            by_the_first(lambda: checkpoint.save(path))
        return path

    def rollouts(self) -> list[Demos]:
        """The base's successful flights, if the recipe asks for any."""
        if (settings := self.recipe.rollouts) is None:
            return []
        return collect_rollouts(self.scene, self.base(), settings, self._seed("rollouts"), self.folder / "rollouts")

    @cached_property
    def lessons(self) -> Lessons:
        rollouts = self.rollouts()
        flights, path = Demos.join([self.demos(), *rollouts]), self.folder / "bank" / "bank.npz"
        if not by_the_first(path.exists):
            bank = build_bank(self.recipe.bank, self.scene.name, flights, self._card.period_s, self._seed("bank"))
            by_the_first(lambda: bank.save(path))
        return Lessons(self.scene.name, flights, Bank.load(path), self.recipe.bank, self.recipe.held_out_share)

    def checkpoint(self, method_name: str = MAIN) -> Path:
        method = get_method(self.recipe, method_name)
        if self.recipe.pretrained:
            config_and_tokenizer(self.recipe.pretrained, self._card)
        if method.name == "base":
            return self.base()
        own = self.folder if method.name == MAIN else self.folder / "methods" / method.name
        if not by_the_first((own / "checkpoint").exists):
            checkpoint = self._first_stage(method, self.folder if method.shares_sft else own)
            if preference := method.recipe.preference:
                train_preference(checkpoint, self.lessons, preference, self._seed("preference"), own / "preference")
            if smooth := method.recipe.smooth:
                train_maximisation(checkpoint, self.lessons, smooth, self._seed("smooth"), own / "smooth")
            by_the_first(lambda: checkpoint.save(own / "checkpoint"))
        return own / "checkpoint"

    def _first_stage(self, method: Method, folder: Path) -> Checkpoint:
        recipe, lessons = method.recipe, self.lessons  # first, so that a bank which teaches nothing costs no training
        if recipe.preference and not lessons.pairs:
            raise InputError("No formula in the bank has a satisfying and a violating demo that start near each other.")
        checkpoint = Checkpoint.load(self.base())
        torch.manual_seed(self._seed("encoder"))
        checkpoint.add_adapter(recipe.adapter)
        self._on_device(checkpoint)
        checkpoint.recipe = recipe.model_dump(mode="json")
        card = self._card.model_copy(update={"formulas": formula_experience(lessons.graphs)})
        checkpoint.transforms = replace(checkpoint.transforms, card=card)
        if recipe.encoder:
            pretrain_encoder(checkpoint, lessons, recipe.encoder, self._seed("encoder"), folder / "encoder")
        train_sft(checkpoint, lessons, recipe.sft, self._seed("sft"), folder / "sft")
        return checkpoint

    def _on_device(self, checkpoint: Checkpoint) -> Checkpoint:
        checkpoint.network.to(best_device())
        checkpoint.network.recomputes = bool(self.recipe.pretrained and self.recipe.pretrained.gradient_checkpointing)
        return checkpoint

    def _seed(self, stage: str) -> int:
        return zlib.crc32(f"{stage} {self.recipe.seed}".encode())

    @cached_property
    def _card(self) -> PolicyCard:
        scene, interface = self.scene, self.recipe.interface
        fields: dict[str, Any] = {
            "trained_in_simulation": True,
            "instructions": scene.tasks,
            "frame": scene.frame,
            "camera": scene.camera,
            "duration_s": scene.duration_s,
        }
        if self._dataset and self.recipe.dataset:
            bank = self.recipe.bank
            own = teachable(
                bank.formulas, bank.with_regions(scene.regions), self._dataset.longest_s, interface.period_s
            )
            fields = card_fields(self.recipe.dataset, self._dataset, longest_horizon_s(own))
        stride = int(np.ceil(fields["duration_s"] / (interface.chunk_length * interface.period_s) - 1e-9))
        return PolicyCard(scene=scene.name, lookahead_stride=stride, **fields, **interface.model_dump())
