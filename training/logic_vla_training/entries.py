"""The frozen evaluation entries in entries/, one file a scene."""

import zlib
from collections.abc import Sequence
from importlib.resources import files

import yaml
from pydantic import BaseModel, NonNegativeInt

from logic_vla.errors import InputError, choices_hint
from logic_vla_sim.rollout import Trial
from logic_vla_sim.scenes import get_scene


class Entry(BaseModel, frozen=True, extra="forbid"):
    layout: NonNegativeInt = 0
    task: str
    formula: str
    witnesses: tuple[int, ...] = ()  # for each start, the seed of an expert flight that meets both formula and task

    def label(self, scene: str) -> str:
        is_only_place = (place := get_scene(scene)).benchmark_layouts == len(place.tasks) == 1
        return self.formula if is_only_place else f"layout {self.layout}: {self.task} {self.formula}"

    def trial(self, scene: str, number: int, seed: int = 0) -> Trial:
        """The witnesses are for seed 0."""
        seeds = seed, zlib.crc32(self.formula.encode()), number
        return Trial(get_scene(scene, self.layout), self.task, self.formula, seeds)


class Split(BaseModel, frozen=True, extra="forbid"):
    name: str
    published: bool  # the others are for tuning
    trained_on: bool = False  # whether every bank holds its formulas
    trials: int  # for each entry
    entries: list[Entry]


def all_splits(scene: str) -> list[Split]:
    get_scene(scene)
    stored = yaml.safe_load((files("logic_vla_training") / "entries" / f"{scene}.yaml").read_bytes())
    return [Split.model_validate(fields) for fields in stored["splits"]]


def chosen_splits(scene: str, names: Sequence[str] | None) -> list[Split]:
    """The published ones if none is named. A space or a hyphen may stand for an underscore."""
    splits = {split.name: split for split in all_splits(scene)}
    keys = [name.lower().replace(" ", "_").replace("-", "_") for name in names or ()]
    for key in keys:
        if key not in splits:
            raise InputError(f"There is no split {key!r}. {choices_hint(key, splits)}")
    return [splits[key] for key in dict.fromkeys(keys)] or [split for split in splits.values() if split.published]
