"""A recipe: one YAML file that fixes everything about a training run."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from logic_vla.data.yaml_files import FirstVersion, load_yaml, validated
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Adapter
from logic_vla.policy.nano import NanoSize
from logic_vla_training.bank import BankSettings
from logic_vla_training.collection import DemoSettings, RolloutSettings
from logic_vla_training.loop import Schedule


class Interface(BaseModel, frozen=True, extra="forbid"):
    """The fields of the policy's card that the scene does not settle."""

    image_size: int = Field(default=64, ge=16, le=448, multiple_of=16)
    period_s: PositiveFloat = 0.1
    chunk_length: PositiveInt = 30


class Model(NanoSize, frozen=True):
    formula_words: bool = False  # whether the tokenizer also knows the words of a formula that is given as text


class Imitation(Schedule, frozen=True):
    noise_draws: PositiveInt  # for each pass of the backbone
    start_weight: PositiveFloat  # how much more often a demo's first frame is drawn than any other


class BaseImitation(Imitation, frozen=True):
    destination_weight: NonNegativeFloat = 0.0


class Pretraining(Schedule, frozen=True):
    demos_per_step: PositiveInt  # for each of the step's `batch` formulas
    robustness_scale: PositiveFloat  # c in tanh(robustness / c)


class Preference(Imitation, frozen=True):
    """`batch` counts pairs."""

    windows: PositiveInt  # for each flight
    beta: PositiveFloat
    anchor_weight: NonNegativeFloat
    clearance_weight: NonNegativeFloat = 0.0  # not in the paper
    clearance_m: PositiveFloat = 0.9


class Maximisation(Imitation, frozen=True):
    weight: PositiveFloat  # of a metre of robustness, beside the flow loss
    temperature: PositiveFloat = 10.0


class Recipe(BaseModel, frozen=True, extra="forbid"):
    format_version: FirstVersion = 1
    scene: str
    seed: NonNegativeInt = 0
    interface: Interface = Interface()
    model: Model = Model()
    demos: DemoSettings
    base: BaseImitation
    rollouts: RolloutSettings | None = None
    bank: BankSettings
    adapter: Adapter
    encoder: Pretraining | None  # None only in a comparison
    sft: Imitation
    preference: Preference | None = None
    smooth: Maximisation | None = None  # for the comparisons alone


class RecipeSections(BaseModel, extra="allow"):
    extends: Path | None = None


def load_recipe(path: Path) -> Recipe:
    """With `extends: FILE`, a recipe takes that one's sections, and changes only the settings that it gives."""
    own = load_yaml(path, RecipeSections)
    sections = own.model_extra or {}
    if own.extends is not None:
        extended = load_yaml(path.parent / own.extends, RecipeSections)
        if extended.extends is not None:
            raise InputError(f"{path}: {own.extends} extends another recipe itself. Extend that one instead.")
        sections = _merged(extended.model_extra or {}, sections)
    return validated(sections, Recipe, path)


def _merged(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A change to `null` drops the setting."""
    merged = settings | changes
    for name, change in changes.items():
        if isinstance(change, dict) and isinstance(settings.get(name), dict):
            merged[name] = _merged(settings[name], change)
        elif change == "null":
            del merged[name]
    return merged
