"""A recipe's `bank` section: where formulas come from, and when demos teach one."""

from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from logic_vla import stl
from logic_vla.data.regions import as_json, from_json, read_regions
from logic_vla_training.grammar import Grammar
from logic_vla_training.templates import Filler

MOST_OWN_FORMULAS = 1000


class Family(BaseModel, frozen=True, extra="forbid"):
    weight: PositiveFloat = 1.0
    templates: list[str] = Field(min_length=1)
    held_out: list[str] = []  # never trained on: the evaluation's unseen structures

    @model_validator(mode="after")
    def _holds_out(self) -> "Family":
        if both := set(self.templates) & set(self.held_out):
            raise ValueError(f"{min(both)} is both among the templates and held out")
        return self


def _read_in(regions: str) -> str:
    """The file's contents take the place of its path, so that a run folder notices when they change."""
    return regions if not regions or regions.startswith("{") else as_json(read_regions(Path(regions).expanduser()))


class BankSettings(BaseModel, frozen=True, extra="forbid"):
    size: NonNegativeInt
    least_demos: PositiveInt  # a formula that fewer demos clearly satisfy cannot be taught, and is left out
    least_margin: PositiveFloat
    ample_margin: PositiveFloat
    clear_share: float = Field(default=0.5, gt=0, le=1)
    easy_share: float = Field(default=1.0, gt=0, le=1)  # kept, of the formulas that most demos satisfy anyway
    start_gap_m: PositiveFloat = 0.5  # the farthest apart that a pair's demos may start
    grammar: Grammar | None = None
    families: dict[str, Family] = {}
    formulas: list[str] = Field(default=[], max_length=MOST_OWN_FORMULAS)  # the user's own
    own_share: float = Field(default=0.3, gt=0, le=0.9)  # of the bank, filled by repeating those
    regions: Annotated[str, AfterValidator(_read_in)] = ""

    @model_validator(mode="after")
    def _has_a_source(self) -> "BankSettings":
        if self.size and (self.grammar is None) == (not self.families):
            raise ValueError("give either a grammar or families of templates")
        if not (self.size or self.formulas):
            raise ValueError("a size of 0 draws nothing, so it needs `formulas`")
        return self

    def with_regions(self, of_scene: stl.Regions) -> dict[str, stl.Region]:
        return {**of_scene, **from_json(self.regions)}

    def clearly_satisfying(self, robustness: NDArray[np.floating]) -> NDArray[np.int64]:
        """The best `clear_share` of the satisfying demos and any with an ample margin, but none under the least margin.

        One fixed margin would not do: it would either drop the tight formulas or teach the loose ones to cut it fine.
        """
        satisfying = robustness[robustness > 0]
        bar = np.quantile(satisfying, 1 - self.clear_share) if len(satisfying) else 0.0
        return np.flatnonzero(robustness >= max(self.least_margin, min(bar, self.ample_margin)))

    def draw(self, filler: Filler, rng: np.random.Generator) -> stl.Formula | None:
        if self.grammar:
            return stl.parse(self.grammar.draw(rng), filler.regions)
        weights = np.array([family.weight for family in self.families.values()])
        templates = list(self.families.values())[rng.choice(len(weights), p=weights / weights.sum())].templates
        return filler.fill(templates[rng.integers(len(templates))], rng)
