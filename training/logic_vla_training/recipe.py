"""A recipe: one YAML file that fixes everything about a training run."""

from pathlib import Path

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from logic_vla.data.yaml_files import FirstVersion, load_yaml
from logic_vla.policy.checkpoint import Adapter
from logic_vla_training.bank import BankSettings
from logic_vla_training.loop import Schedule


class Interface(BaseModel, frozen=True, extra="forbid"):
    """The fields of the policy's card that the scene does not settle."""

    image_size: int = Field(default=64, ge=16, le=448, multiple_of=16)
    period_s: PositiveFloat = 0.1
    chunk_length: PositiveInt = 30


class DemoSettings(BaseModel, frozen=True, extra="forbid"):
    count: PositiveInt
    frame_share: float = Field(gt=0, le=1)


class Imitation(Schedule, frozen=True):
    noise_draws: PositiveInt  # for each pass of the backbone
    start_weight: PositiveFloat  # how much more often a demo's first frame is drawn than any other


class BaseImitation(Imitation, frozen=True):
    destination_weight: NonNegativeFloat = 0.0


class Pretraining(Schedule, frozen=True):
    demos_per_step: PositiveInt  # each is paired with every one of the step's `batch` formulas
    robustness_scale: PositiveFloat  # c in tanh(robustness / c)


class Recipe(BaseModel, frozen=True, extra="forbid"):
    format_version: FirstVersion = 1
    scene: str
    seed: NonNegativeInt = 0
    interface: Interface = Interface()
    demos: DemoSettings
    base: Imitation
    bank: BankSettings
    adapter: Adapter
    encoder: Pretraining
    sft: Imitation


def load_recipe(path: Path) -> Recipe:
    return load_yaml(path, Recipe)
