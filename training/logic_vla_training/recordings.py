"""A user's recorded dataset as demos."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from logic_vla.data.demos import Demos
from logic_vla.data.images import letterbox
from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.poses import PoseSignal, interpolated
from logic_vla.data.yaml_files import in_any_case
from logic_vla.errors import InputError
from logic_vla.runtime.card import PolicyCard
from logic_vla_training.collection import Job, in_shards

LONGEST_EPISODE_S = 600
_SHARD_EPISODES = 10
_RESTING_FRAMES = 0.3  # the most frames after an episode's end, for each of its own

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
        if dataset.longest_s > LONGEST_EPISODE_S:
            raise InputError(
                f"{self.path} has an episode of {dataset.longest_s:.0f} s; the limit is {LONGEST_EPISODE_S}."
            )
        return dataset


def card_fields(settings: DatasetSettings, dataset: LeRobotDataset) -> dict[str, Any]:
    return {
        "trained_in_simulation": settings.recorded_in == "simulation",
        "instructions": tuple(dict.fromkeys(dataset.tasks)),
        "frame": f"that of {settings.pose} in the dataset {settings.path.name}",
        "camera": dataset.camera,
        "duration_s": max(1, math.ceil(dataset.longest_s - 1e-6)),
    }


def import_demos(dataset: LeRobotDataset, card: PolicyCard, frame_share: float, seed: int, folder: Path) -> Demos:
    jobs = [Job(number, 0, task) for number, task in enumerate(dataset.tasks)]
    return Demos.join(in_shards(partial(_import, dataset, card, frame_share, seed), jobs, folder, _SHARD_EPISODES))


def _import(
    dataset: LeRobotDataset, card: PolicyCard, frame_share: float, seed: int, jobs: Sequence[Job]
) -> list[Demos]:
    """Poses are resampled at the card's period, and a short episode rests at its last pose, with its last image."""
    times_s, demos = card.period_s * np.arange(round(card.duration_s / card.period_s) + 1), []
    for job in jobs:
        episode, rng = dataset.episode(job.number), np.random.default_rng([seed, job.number])
        poses = interpolated(times_s, episode.times_s, episode.poses)
        is_resting = times_s > episode.times_s[-1]
        resting_share = _RESTING_FRAMES * min(1, np.sum(~is_resting) / max(1, is_resting.sum()))
        chances = frame_share * np.where(is_resting, resting_share, 1)
        steps = np.flatnonzero((rng.random(len(times_s)) < chances) | (times_s == 0))
        frames = np.interp(times_s[steps], episode.times_s, np.arange(len(episode.times_s))).round().astype(np.int64)
        images = [letterbox(image, card.image_size) for image in dataset.images(job.number, frames)]
        demos.append(Demos.one(job.task, job.layout, poses, steps, poses[steps], images))
    return demos
