"""A campaign's file: which formulas, how many trials of each, and where the robot starts (docs/trials.md)."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from logic_vla.data.text import read_text
from logic_vla.data.yaml_files import MAX_BYTES, FirstVersion, in_any_case, load_yaml
from logic_vla.errors import InputError

OPERATOR = "operator"

_OnViolation = Literal["stop", "continue"]
_OrNull = BeforeValidator(lambda text: None if text == "null" else text)  # as campaign.json has it
_Success = Annotated[str, BeforeValidator(lambda text: OPERATOR if str(text).lower() == OPERATOR else text)]


class _Part(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True):
    pass


class Start(_Part, frozen=True):
    """A pose in the pose topic's frame, and how near to it and how still the robot must be."""

    x: float = 0.0
    y: float = 0.0
    z: Annotated[float | None, _OrNull] = None  # None leaves the height unchecked
    yaw: float = 0.0
    within_m: float = Field(default=0.3, gt=0)
    within_rad: float = Field(default=0.25, gt=0)
    still_m: float = Field(default=0.05, gt=0)
    still_rad: float = Field(default=0.05, gt=0)


class Entry(_Part, frozen=True):
    formula: str = Field(min_length=1)
    task: str = Field(min_length=1)
    success: _Success = ""  # a formula, OPERATOR, or nothing if nobody judges the instruction


class Campaign(_Part, frozen=True):
    format_version: FirstVersion = 1
    task: str = ""  # these two stand for every entry that has none of its own
    success: _Success = ""
    formulas: tuple[Entry, ...] = Field(max_length=1000)
    trials: int = Field(ge=1, le=10_000)  # retained ones, of each formula
    on_violation: Annotated[_OnViolation, in_any_case(_OnViolation)] = "stop"
    start: Start = Start()
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    claim: Annotated[float | None, _OrNull] = Field(default=None, gt=0, lt=1)  # a rate, to stop once it is decided

    @model_validator(mode="before")
    @classmethod
    def _fill_entries(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("formulas"), list) or not data["formulas"]:
            raise ValueError("expected `task`, `trials`, and under `formulas` a list of one or more")
        shared = {name: data[name] for name in ("task", "success") if name in data}
        entries = [shared | (entry if isinstance(entry, dict) else {"formula": entry}) for entry in data["formulas"]]
        return data | {"formulas": entries}


def read_campaign(path: Path) -> Campaign:
    text = read_text(path, MAX_BYTES)
    if bare := re.search(r"^\s*-\s+!|\b(formula|success):\s+!", text, re.MULTILINE):
        line = text.count("\n", 0, bare.end()) + 1
        raise InputError(f"{path}, line {line}: put this formula in quotes, or YAML drops its leading `!`.")
    return load_yaml(path, Campaign)
