"""A user's recorded dataset as demos."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from logic_vla.data.demos import Demos
from logic_vla.data.images import letterbox
from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.poses import interpolated
from logic_vla.runtime.card import PolicyCard
from logic_vla_training.collection import Job, in_shards
from logic_vla_training.dataset_settings import DatasetSettings, step_times_s, task_duration_s

_SHARD_EPISODES = 10
_RESTING_FRAMES = 0.3  # the most frames after an episode's end, for each of its own


def card_fields(settings: DatasetSettings, dataset: LeRobotDataset, horizon_s: float) -> dict[str, Any]:
    return {
        "trained_in_simulation": settings.recorded_in == "simulation",
        "instructions": tuple(dict.fromkeys(dataset.tasks)),
        "frame": f"that of {settings.pose} in the dataset {settings.path.name}",
        "camera": dataset.camera,
        "duration_s": task_duration_s(dataset, horizon_s),
    }


def import_demos(dataset: LeRobotDataset, card: PolicyCard, frame_share: float, seed: int, folder: Path) -> Demos:
    jobs = [Job(number, 0, task) for number, task in enumerate(dataset.tasks)]
    return Demos.join(in_shards(partial(_import, dataset, card, frame_share, seed), jobs, folder, _SHARD_EPISODES))


def _import(
    dataset: LeRobotDataset, card: PolicyCard, frame_share: float, seed: int, jobs: Sequence[Job]
) -> list[Demos]:
    """Poses are resampled at the card's period, and a short episode rests at its last pose, with its last image."""
    times_s, demos = step_times_s(card.duration_s, card.period_s), []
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
