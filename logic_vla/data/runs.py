"""A rollout's folder: `episode_000/trace.csv` and `result.json` for each episode (docs/rollouts.md)."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from logic_vla.data.atomic import replacing
from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.data.text import read_text
from logic_vla.errors import InputError, validation_summary

TRACE_DECIMALS = 6

_MAX_BYTES = 10_000_000

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class StopEvent:
    time_s: float
    code: str  # a `Reason` in lower case, such as "bumper", or "bad_chunk"
    text: str


@dataclass(frozen=True)
class PlanEvent:
    time_s: float  # of its observation
    source: str  # sampled, continued, repaired or waited
    warning: str


class EpisodeResult(BaseModel, frozen=True):
    """The verdicts and bounds are None without a formula. An infinite bound is written as null too."""

    format_version: int = 1
    task: str
    spec: str | None
    verdict: str | None  # judged on trace.csv, like the bounds
    lower: float | None
    upper: float | None
    online_verdict: str | None  # from the poses that the robot saw
    valid: bool = True  # neither the pose nor the clock jumped
    task_success: bool
    collided: bool
    stops: list[StopEvent]
    plans: list[PlanEvent] = []

    @property
    def passed(self) -> bool:
        """Whether it did the task, which a collision rules out, and met its formula if it had one."""
        return self.valid and self.task_success and self.verdict in ("satisfied", None)

    def warned(self) -> list[PlanEvent]:
        """The first plan with each warning."""
        firsts = {plan.warning: plan for plan in reversed(self.plans) if plan.warning}
        return sorted(firsts.values(), key=lambda plan: plan.time_s)

    def summary(self) -> str:
        outcome = "collided" if self.collided else "task done" if self.task_success else "task not done"
        if self.verdict is None:
            return outcome
        bounds = f"{self.lower:+.2f}" if self.lower == self.upper else f"{self.lower:+.2f} to {self.upper:+.2f}"
        return f"{self.verdict} ({bounds}), {outcome}"


@dataclass(frozen=True)
class Frame:
    time_s: float
    pose: Floats  # as the robot measured it
    image_rgb: NDArray[np.uint8]  # letterboxed, as the policy got it


@dataclass(frozen=True)
class Rollout:
    result: EpisodeResult
    times_s: Floats
    true_poses: Floats
    online_lower: Floats
    online_upper: Floats
    frames: list[Frame]

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            draft.mkdir()
            write_trace(draft / "trace.csv", self.times_s, self.true_poses)
            write_model(draft / "result.json", self.result)


def write_trace(path: Path, times_s: Floats, poses: Floats) -> None:
    header = ",".join(["time", *POSE_SIGNALS])
    np.savetxt(path, np.column_stack([times_s, poses]), f"%.{TRACE_DECIMALS}f", ",", header=header, comments="")


def write_model(path: Path, model: BaseModel) -> None:
    path.write_text(model.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_model(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(read_text(path, _MAX_BYTES))
    except ValidationError as error:
        raise InputError(f"{path}: {validation_summary(error)}.") from None


def episode_folder(run: Path, index: int) -> Path:
    return run / f"episode_{index:03d}"


def require_fresh(run: Path) -> None:
    """An earlier run is never overwritten, nor mixed with a new one."""
    for path in run, *run.parents:
        if path.is_file():
            raise InputError(f"{path} is a file. --out takes a folder.")
    if any(run.glob("episode_*")) or (run / "report.html").exists():
        raise InputError(f"{run} already holds a run. Remove it, or choose another --out.")
