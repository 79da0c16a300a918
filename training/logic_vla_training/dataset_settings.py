"""A recipe's `dataset` section, and a recorded dataset's poses on the policy's clock."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.poses import Floats, PoseSignal
from logic_vla.data.take import LONGEST_S
from logic_vla.data.yaml_files import in_any_case
from logic_vla.errors import InputError

Origin = Literal["reality", "simulation"]


class DatasetSettings(BaseModel, frozen=True, extra="forbid"):
    path: Path
    recorded_in: Annotated[Origin, in_any_case(Origin)]  # a real robot refuses a policy that knows only simulation
    camera: str | None = None
    pose: str = "observation.state"
    columns: dict[Annotated[PoseSignal, in_any_case(PoseSignal)], int | str] | None = None
    frame_share: float = Field(default=0.5, gt=0, le=1)

    def open(self) -> LeRobotDataset:
        columns: Any = self.columns
        dataset = LeRobotDataset(self.path.expanduser(), self.camera, self.pose, columns)
        if dataset.longest_s > LONGEST_S:
            raise InputError(f"{self.path} has an episode of {dataset.longest_s:.0f} s; the limit is {LONGEST_S}.")
        return dataset


def task_duration_s(dataset: LeRobotDataset, horizon_s: float) -> int:
    """Whole seconds that hold the longest episode, and the horizon of the user's own formulas."""
    return max(1, math.ceil(max(dataset.longest_s, horizon_s) - 1e-6))


def step_times_s(duration_s: float, period_s: float) -> Floats:
    return period_s * np.arange(round(duration_s / period_s) + 1, dtype=np.float64)
