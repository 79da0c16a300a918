"""Collects scripted demos in shards, on every core. A resumed run keeps the finished shards."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from logic_vla.data.demos import Demos
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_training.workers import on_every_core

FIRST_OTHER_LAYOUT = 1000  # those between the benchmark's and this are never trained on
_SHARD_DEMOS = 250


class DemoSettings(BaseModel, frozen=True, extra="forbid"):
    count: PositiveInt  # shared evenly by the benchmark's layouts and the tasks
    frame_share: float = Field(gt=0, le=1)
    other_layouts: NonNegativeInt = 0  # each with one task
    count_per_other_layout: PositiveInt = 6


class Job(NamedTuple):
    number: int
    layout: int
    task: str


def benchmark_jobs(scene: Scene, count: int) -> list[Job]:
    groups = islice(cycle(product(range(scene.benchmark_layouts), scene.tasks)), count)
    return [Job(number, *group) for number, group in enumerate(groups)]


def collect_demos(scene: Scene, card: PolicyCard, settings: DemoSettings, seed: int, folder: Path) -> Demos:
    jobs = benchmark_jobs(scene, settings.count)
    for other, task in zip(range(settings.other_layouts), cycle(scene.tasks)):
        numbers = range(len(jobs), len(jobs) + settings.count_per_other_layout)
        jobs += [Job(number, FIRST_OTHER_LAYOUT + other, task) for number in numbers]
    get_scene(scene.name, jobs[-1].layout)  # refuses a layout that the scene lacks, before any work
    return in_shards(partial(_record, card, settings.frame_share, seed), jobs, folder)


def in_shards(record: Callable[[Sequence[Job]], list[Demos]], jobs: Sequence[Job], folder: Path) -> Demos:
    shards = {
        folder / f"{first:06d}.npz": jobs[first : first + _SHARD_DEMOS] for first in range(0, len(jobs), _SHARD_DEMOS)
    }
    missing = [(record, some, path) for path, some in shards.items() if not path.exists()]
    on_every_core(folder.name, _save_shard, missing)
    return Demos.join([Demos.load(path) for path in shards])


def _save_shard(record: Callable[[Sequence[Job]], list[Demos]], jobs: Sequence[Job], path: Path) -> None:
    Demos.join(record(jobs)).save(path)


def _record(card: PolicyCard, frame_share: float, seed: int, jobs: Sequence[Job]) -> list[Demos]:
    return [
        get_scene(card.scene, job.layout).record_demo(
            job.task, card, frame_share, np.random.default_rng([seed, job.number])
        )
        for job in jobs
    ]
