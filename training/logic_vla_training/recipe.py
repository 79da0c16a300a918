"""A recipe: one YAML file that fixes everything about a training run."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from logic_vla.data.shipped import RECIPES
from logic_vla.data.yaml_files import FirstVersion, in_any_case, validated
from logic_vla.policy.checkpoint import Adapter
from logic_vla.policy.lora import LoraRanks
from logic_vla.policy.nano import NanoSize
from logic_vla.policy.pretrained import Precision
from logic_vla_training.bank_settings import BankSettings
from logic_vla_training.collection import DemoSettings, RolloutSettings
from logic_vla_training.dataset_settings import DatasetSettings
from logic_vla_training.optimisers import Schedule
from logic_vla_training.recipe_files import recipe_sections


class Interface(BaseModel, frozen=True, extra="forbid"):
    """The fields of the policy's card that the scene does not settle."""

    image_size: int = Field(default=64, ge=16, le=448, multiple_of=16)
    period_s: PositiveFloat = 0.1
    chunk_length: PositiveInt = 30


class Model(NanoSize, frozen=True):
    formula_words: bool = False  # whether the tokenizer also knows the words of a formula that is given as text


class Pretrained(BaseModel, frozen=True, extra="forbid"):
    """Published weights, in place of a new `nano`. Each source is a hub name or a path."""

    weights: str = "lerobot/pi05_base"
    tokenizer: str = "google/paligemma-3b-pt-224"
    precision: Annotated[Precision, in_any_case(Precision)] = "bf16"
    ranks: LoraRanks = LoraRanks()  # of the adapters that the `base` stage trains
    gradient_checkpointing: bool = True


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
    pretrained: Pretrained | None = None
    start_from: str | None = None  # a nano checkpoint's folder, or shipped/SCENE
    demos: DemoSettings | None = None
    dataset: DatasetSettings | None = None
    held_out_share: float = Field(default=0.0, ge=0, le=0.5)  # of the demos, for a loss on ones never imitated
    base: BaseImitation
    rollouts: RolloutSettings | None = None
    bank: BankSettings
    adapter: Adapter
    encoder: Pretraining | None  # None only in a comparison
    sft: Imitation
    preference: Preference | None = None
    smooth: Maximisation | None = None  # for the comparisons alone

    @model_validator(mode="after")
    def _fits_together(self) -> "Recipe":
        if (self.demos is None) == (self.dataset is None):
            raise ValueError("give either `demos`, for scripted ones, or a `dataset`")
        if self.start_from and self.pretrained:
            raise ValueError("give either `start_from`, for a nano, or `pretrained`")
        needs_map = {
            "rollouts": self.rollouts,
            "preference.clearance_weight": self.preference and self.preference.clearance_weight,
        }
        if self.dataset and (parts := [name for name, part in needs_map.items() if part]):
            raise ValueError(f"{parts[0]} needs the simulator's scene, so it cannot go with a `dataset`")
        return self


def load_recipe(path: Path) -> Recipe:
    """A file, or a shipped recipe's name."""
    return validated(recipe_sections(path, RECIPES), Recipe, path)
