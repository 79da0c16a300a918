"""A mission recipe: one YAML file that fixes everything about training a scene's agents or its grounder."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from logic_vla.data.shipped import MISSION_RECIPES
from logic_vla.data.yaml_files import FirstVersion, in_any_case, validated
from logic_vla.policy.missions.agent import AgentSize, Conditioning
from logic_vla.policy.missions.grounders import CameraSize, Confidence
from logic_vla_sim.missions.tasks import Grammar
from logic_vla_training.optimisers import OptimiserName, Schedule
from logic_vla_training.recipe_files import recipe_sections


class Ppo(BaseModel, frozen=True, extra="forbid"):
    frames: PositiveInt
    copies: int = Field(ge=2, le=4096)  # of the scene, which step together
    steps: int = Field(ge=1, le=1024)  # that each takes between updates
    epochs: PositiveInt
    batch: int = Field(ge=2)
    learning_rate: PositiveFloat
    optimiser: Annotated[OptimiserName, in_any_case(OptimiserName)] = "adamw"
    discount: float = Field(gt=0, le=1)
    gae_lambda: float = Field(ge=0, le=1)
    clip: PositiveFloat = 0.2
    entropy_weight: NonNegativeFloat = 0.01
    value_weight: NonNegativeFloat = 0.5


class Grounding(BaseModel, frozen=True, extra="forbid"):
    frames: PositiveInt  # of the agent's, after which the grounder is left as it is
    buffer: PositiveInt  # episodes
    new_episodes: PositiveInt  # the most that join the buffer between two of PPO's updates
    steps: PositiveInt  # after each of PPO's updates
    batch: PositiveInt
    learning_rate: PositiveFloat

    @model_validator(mode="after")
    def _holds_a_batch(self) -> "Grounding":
        if self.buffer < self.batch:
            raise ValueError("`buffer` must hold a `batch`, or the grounder would never train")
        return self


class AgentRecipe(BaseModel, frozen=True, extra="forbid"):
    format_version: FirstVersion = 1
    scene: Literal["gridworld", "flatworld"]
    seed: NonNegativeInt = 0
    size: AgentSize = AgentSize()
    confidence: Confidence = 0.0  # of the subgoal agent; the paper's takes the likeliest symbol
    grounder: Grounding
    subgoals: Ppo
    bootcamp: Ppo
    progression: Ppo


class GrounderRecipe(BaseModel, frozen=True, extra="forbid"):
    """For the warehouse, whose drone has a policy already."""

    format_version: FirstVersion = 1
    scene: Literal["warehouse"]
    seed: NonNegativeInt = 0
    image_size: CameraSize = 32
    confidence: Confidence = 0.0
    layouts: PositiveInt  # from 0 up
    flights_per_target: PositiveInt  # in each layout
    episodes: PositiveInt
    grounder: Schedule


class _AnyRecipe(BaseModel, extra="allow"):
    scene: Literal["gridworld", "flatworld", "warehouse"]


def load_recipe(path: Path) -> AgentRecipe | GrounderRecipe:
    recipe = validated(recipe_sections(path, MISSION_RECIPES), _AnyRecipe, path)
    if recipe.scene == "warehouse":
        return validated(recipe.model_dump(), GrounderRecipe, path)
    return validated(recipe.model_dump(), AgentRecipe, path)


class Method(NamedTuple):
    conditioning: Conditioning
    grammars: tuple[Grammar, ...]
    known_labels: bool = False


METHODS = {
    "subgoals": Method("subgoals", ("ordered", "avoidance")),
    "paper-ordered": Method("progression", ("ordered",)),
    "paper-avoidance": Method("progression", ("avoidance",)),
    "known-ordered": Method("progression", ("ordered",), known_labels=True),
    "known-avoidance": Method("progression", ("avoidance",), known_labels=True),
}
