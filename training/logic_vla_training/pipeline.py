"""Runs a recipe's stages in a run folder. Each goes on from whatever an earlier run left there."""

import zlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.inference import best_device
from logic_vla.policy.nano import nano_network, nano_tokenizer
from logic_vla.policy.spelling import FORMULA_WORDS
from logic_vla.policy.transforms import Transforms
from logic_vla.runtime.admission import formula_experience
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import get_scene
from logic_vla_training.bank import Bank, build_bank, check_source
from logic_vla_training.collection import collect_demos, collect_rollouts
from logic_vla_training.imitation import fit_normalisation, train_base, train_sft
from logic_vla_training.lessons import Lessons
from logic_vla_training.maximisation import train_maximisation
from logic_vla_training.methods import MAIN, Method, get_method
from logic_vla_training.preference import train_preference
from logic_vla_training.pretraining import pretrain_encoder
from logic_vla_training.recipe import Recipe
from logic_vla_training.run_folder import claim


class Run:
    """Asking for a stage's result runs whatever is missing of it and of the stages before it."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder, self.scene = recipe, folder, get_scene(recipe.scene)
        reads_regions = recipe.adapter.encoder is None or recipe.adapter.encoder.regions
        check_source(recipe.bank, self.scene, recipe.interface.period_s, reads_regions)
        claim(folder, recipe)

    def demos(self) -> Demos:
        return collect_demos(self.scene, self._card, self.recipe.demos, self._seed("demos"), self.folder / "demos")

    def base(self) -> Path:
        """The STL-blind base's checkpoint."""
        path = self.folder / "methods" / "base" / "checkpoint"
        if not path.exists():
            demos = self.demos()
            torch.manual_seed(self._seed("base"))
            checkpoint = self._new_checkpoint(demos)
            train_base(checkpoint, demos, self.recipe.base, self._seed("base"), self.folder / "base")
            checkpoint.save(path)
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
        if not path.exists():
            build_bank(self.recipe.bank, self.scene.name, flights, self._card.period_s, self._seed("bank")).save(path)
        return Lessons(self.scene.name, flights, Bank.load(path), self.recipe.bank)

    def checkpoint(self, method_name: str = MAIN) -> Path:
        method = get_method(self.recipe, method_name)
        if method.name == "base":
            return self.base()
        own = self.folder if method.name == MAIN else self.folder / "methods" / method.name
        if not (own / "checkpoint").exists():
            checkpoint = self._first_stage(method, self.folder if method.shares_sft else own)
            if preference := method.recipe.preference:
                train_preference(checkpoint, self.lessons, preference, self._seed("preference"), own / "preference")
            if smooth := method.recipe.smooth:
                train_maximisation(checkpoint, self.lessons, smooth, self._seed("smooth"), own / "smooth")
            checkpoint.save(own / "checkpoint")
        return own / "checkpoint"

    def _first_stage(self, method: Method, folder: Path) -> Checkpoint:
        recipe, lessons = method.recipe, self.lessons  # first, so that a bank which teaches nothing costs no training
        if recipe.preference and not lessons.pairs:
            raise InputError("No formula in the bank has a satisfying and a violating demo that start near each other.")
        checkpoint = Checkpoint.load(self.base())
        torch.manual_seed(self._seed("encoder"))
        checkpoint.add_adapter(recipe.adapter)
        checkpoint.network.to(best_device())
        checkpoint.recipe = recipe.model_dump(mode="json")
        card = self._card.model_copy(update={"formulas": formula_experience(lessons.graphs)})
        checkpoint.transforms = replace(checkpoint.transforms, card=card)
        if recipe.encoder:
            pretrain_encoder(checkpoint, lessons, recipe.encoder, self._seed("encoder"), folder / "encoder")
        train_sft(checkpoint, lessons, recipe.sft, self._seed("sft"), folder / "sft")
        return checkpoint

    def _new_checkpoint(self, demos: Demos) -> Checkpoint:
        words = [FORMULA_WORDS, *self.scene.regions] if self.recipe.model.formula_words else []
        tokenizer = nano_tokenizer([*self._card.instructions, *words])
        network = nano_network(self._card, tokenizer, self.recipe.model).to(best_device())
        transforms = Transforms(self._card, fit_normalisation(self._card, demos), tokenizer)
        return Checkpoint("nano", network, transforms, self.recipe.model_dump(mode="json"))

    def _seed(self, stage: str) -> int:
        return zlib.crc32(f"{stage} {self.recipe.seed}".encode())

    @cached_property
    def _card(self) -> PolicyCard:
        scene, interface = self.scene, self.recipe.interface
        return PolicyCard(
            scene=scene.name,
            trained_in_simulation=True,
            instructions=scene.tasks,
            frame=scene.frame,
            camera=scene.camera,
            duration_s=scene.duration_s,
            lookahead_stride=int(np.ceil(scene.duration_s / (interface.chunk_length * interface.period_s) - 1e-9)),
            **interface.model_dump(),
        )
