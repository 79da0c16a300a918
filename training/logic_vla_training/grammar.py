"""Draws formula texts from a recipe's grammar."""

import re
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, RootModel, model_validator

from logic_vla.errors import choices_hint

_START = "formula"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Grid(BaseModel, frozen=True, extra="forbid"):
    """The numbers low, low + step, ... up to high."""

    low: FiniteFloat
    high: FiniteFloat
    step: FiniteFloat = Field(gt=0)

    @model_validator(mode="after")
    def _is_ordered(self) -> "Grid":
        if self.high < self.low:
            raise ValueError("high is below low")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        steps = int((self.high - self.low) / self.step + 1e-9)
        return round(self.low + self.step * int(rng.integers(steps + 1)), 9) + 0.0  # adding 0.0 turns -0.0 into 0.0


class Grammar(RootModel[dict[str, Annotated[list[str | Grid], Field(min_length=1)]]]):
    """Each rule lists equally likely choices: a grid, or text in which `{rule}` is drawn afresh."""

    @model_validator(mode="after")
    def _ends(self) -> "Grammar":
        self._check_rule(_START, ())
        return self

    def draw(self, rng: np.random.Generator, rule: str = _START) -> str:
        choices = self.root[rule]
        choice = choices[rng.integers(len(choices))]
        if isinstance(choice, str):
            return _PLACEHOLDER.sub(lambda match: self.draw(rng, match[1]), choice)
        return np.format_float_positional(choice.draw(rng), trim="-")

    def _check_rule(self, rule: str, callers: tuple[str, ...]) -> None:
        if rule not in self.root:
            raise ValueError(f"there is no rule {rule!r}. {choices_hint(rule, self.root)}")
        if rule in callers:
            raise ValueError(f"the rule {rule!r} uses itself: {' -> '.join((*callers, rule))}")
        for used in set(_PLACEHOLDER.findall(" ".join(map(str, self.root[rule])))):
            self._check_rule(used, (*callers, rule))
