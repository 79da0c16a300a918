"""A campaign's folder: `campaign.json`, and `trial_000/trace.csv` and `result.json` for each trial (docs/trials.md)."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from logic_vla.data.atomic import flush, only_writer, replacing
from logic_vla.data.campaigns import Campaign
from logic_vla.data.poses import Floats
from logic_vla.data.runs import StopEvent, read_model, write_model, write_trace
from logic_vla.data.yaml_files import FirstVersion
from logic_vla.errors import InputError

UNFINISHED = "unfinished"  # the outcome from before the goal is sent until its result is in

_MANIFEST, _RESULT, _TRACE, _SUSPECT = "campaign.json", "result.json", "trace.csv", "suspect.csv"


class TrialResult(BaseModel, frozen=True):
    format_version: FirstVersion = 1
    entry: int  # its formula's place in the campaign, from 0
    task: str
    spec: str
    goal_id: str
    began: str  # ISO 8601
    outcome: str = UNFINISHED  # or RunTask's, or stack_lost
    message: str = ""
    verdict: str = "pending"  # judged on trace.csv, like the bounds
    lower: float | None = None  # null is an infinite bound
    upper: float | None = None
    online_verdict: str | None = None  # the monitor node's
    task_success: bool | None = None  # None if nobody judged it
    valid: bool = True
    excluded: str | None = None  # the reason
    stops: list[StopEvent] = []

    @property
    def satisfied(self) -> bool:
        """An aborted trial is a failure, even if its formula was met before that."""
        return self.verdict == "satisfied" and self.valid and self.outcome in ("completed", "stopped_short")


class _Manifest(BaseModel):
    format_version: FirstVersion = 1
    campaign: Campaign
    setup: dict[str, Any]  # whatever about the launch a trial's result depends on


class TrialFolder:
    """Anyone may read one. Only the holder of `writing` may change it."""

    def __init__(self, path: Path) -> None:
        if not (path / _MANIFEST).is_file():
            raise InputError(f"{path} holds no campaign: it has no {_MANIFEST}.")
        manifest = read_model(path / _MANIFEST, _Manifest)
        self.path, self.campaign, self.setup = path, manifest.campaign, manifest.setup
        count = sum(folder.name.removeprefix("trial_").isdecimal() for folder in path.glob("trial_*"))
        self.results = [read_model(self._trial(index) / _RESULT, TrialResult) for index in range(count)]
        for index, result in enumerate(self.results):
            if result.spec not in [entry.formula for entry in self.campaign.formulas[result.entry :][:1]]:
                raise InputError(f"{self._trial(index)} is a trial of another campaign.")

    @staticmethod
    def start(path: Path, campaign: Campaign, setup: dict[str, Any]) -> "TrialFolder":
        """Or resumes. Until the first trial, the campaign and the launch may still change."""
        if (folder := TrialFolder.resumable(path, campaign)) is None:
            with replacing(path / _MANIFEST) as draft:
                write_model(draft, _Manifest(campaign=campaign, setup=setup))
                flush(draft)
            return TrialFolder(path)
        if changed := _differences(folder.setup, setup):
            raise InputError(
                f"The trials in {path} ran on a launch that differed in: {changed}. "
                f"Launch as {path / _MANIFEST} says under `setup`, or choose another --out."
            )
        return folder

    @staticmethod
    def resumable(path: Path, campaign: Campaign) -> "TrialFolder | None":
        """None if it has no trials yet. Raises InputError if they are anything but this campaign's."""
        if any(path.glob("episode_*")):
            raise InputError(f"{path} holds a rollout. Choose another --out.")
        if not any(path.glob("trial_*")):
            return None
        folder = TrialFolder(path)
        if changed := _differences(folder.campaign.model_dump(), campaign.model_dump()):
            raise InputError(
                f"The campaign has changed since the trials in {path}, in: {changed}. "
                f"Put it back as {path / _MANIFEST} has it, or choose another --out."
            )
        return folder

    def begin(self, result: TrialResult) -> int:
        """Records a trial, with one unknown sample, before anything moves. Returns its number."""
        with replacing(self._trial(len(self.results))) as draft:
            draft.mkdir()
            write_trace(draft / _TRACE, np.zeros(1), np.full((1, 4), np.nan))
            write_model(draft / _RESULT, result)
            flush(*draft.iterdir(), draft)
        flush(self.path)
        self.results.append(result)
        return len(self.results) - 1

    def withdraw(self) -> None:
        """Takes back the last trial, for a goal that the robot never started on."""
        self.results.pop()
        last = self._trial(len(self.results))
        shutil.rmtree(last.rename(last.with_name(f".{last.name}.partial")))

    def save_trace(self, index: int, poses: Floats, period_s: float, *, suspect: bool = False) -> None:
        with replacing(self._trial(index) / (_SUSPECT if suspect else _TRACE)) as draft:
            write_trace(draft, period_s * np.arange(len(poses), dtype=np.float64), poses)

    def read_trace(self, index: int) -> Floats:
        return np.loadtxt(self._trial(index) / _TRACE, delimiter=",", skiprows=1, ndmin=2)[:, 1:]

    def amend(self, index: int, **fields: Any) -> TrialResult:
        if not 0 <= index < len(self.results):
            raise InputError(f"{self.path} has no trial {index}: it has {len(self.results)}, numbered from 0.")
        result = self.results[index].model_copy(update=fields)
        with replacing(self._trial(index) / _RESULT) as draft:
            write_model(draft, result)
            flush(*draft.parent.glob("*.csv"), draft)
        self.results[index] = result
        return result

    def _trial(self, index: int) -> Path:
        return self.path / f"trial_{index:03d}"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the folder and locks it."""
    if path.is_file():
        raise InputError(f"{path} is a file. --out takes a folder.")
    path.mkdir(parents=True, exist_ok=True)
    with only_writer(path, path / ".lock"):
        yield


def _differences(before: dict[str, Any], now: dict[str, Any]) -> str:
    return ", ".join(name for name in before | now if before.get(name) != now.get(name))
