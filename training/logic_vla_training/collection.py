"""Collects scripted demos and rollouts of the base in shards, on every core. A resumed run keeps finished shards."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from logic_vla.data.demos import Demos
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.policy_source import PolicySource
from logic_vla_sim.rollout import Rollouts, Trial
from logic_vla_sim.scenes import NoRoute, Scene, get_scene
from logic_vla_training.processes import by_the_first
from logic_vla_training.workers import on_every_core

FIRST_OTHER_LAYOUT = 1000  # those between the benchmark's and this are never trained on
_SHARD_DEMOS = 250


class DemoSettings(BaseModel, frozen=True, extra="forbid"):
    count: PositiveInt  # shared evenly by the benchmark's layouts and the tasks
    frame_share: float = Field(gt=0, le=1)
    other_layouts: NonNegativeInt = 0  # each with one task
    count_per_other_layout: PositiveInt = 6


class RolloutSettings(BaseModel, frozen=True, extra="forbid"):
    count: PositiveInt  # shared like the demos' count; those that fail the task are dropped


class Job(NamedTuple):
    number: int
    layout: int
    task: str


_Recorder = Callable[[Sequence[Job]], list[Demos]]


def benchmark_jobs(scene: Scene, count: int) -> list[Job]:
    groups = islice(cycle(product(range(scene.benchmark_layouts), scene.tasks)), count)
    return [Job(number, *group) for number, group in enumerate(groups)]


def collect_demos(scene: Scene, card: PolicyCard, settings: DemoSettings, seed: int, folder: Path) -> Demos:
    jobs = benchmark_jobs(scene, settings.count)
    for other, task in zip(range(settings.other_layouts), cycle(scene.tasks)):
        numbers = range(len(jobs), len(jobs) + settings.count_per_other_layout)
        jobs += [Job(number, FIRST_OTHER_LAYOUT + other, task) for number in numbers]
    get_scene(scene.name, jobs[-1].layout)  # refuses a layout that the scene lacks, before any work
    return Demos.join(in_shards(partial(_record, card, settings.frame_share, seed), jobs, folder))


def collect_rollouts(scene: Scene, base: Path, settings: RolloutSettings, seed: int, folder: Path) -> list[Demos]:
    source, jobs = PolicySource(base), benchmark_jobs(scene, settings.count)
    return in_shards(partial(_roll_out, scene.name, source, seed), jobs, folder, in_process=source.is_heavy)


def in_shards(
    record: _Recorder, jobs: Sequence[Job], folder: Path, size: int = _SHARD_DEMOS, *, in_process: bool = False
) -> list[Demos]:
    shards = {folder / f"{first:06d}.npz": jobs[first : first + size] for first in range(0, len(jobs), size)}
    if not by_the_first(lambda: all(map(_is_done, shards))):
        # All of them, so that a last missing one runs in a worker too: torch's results depend on its threads.
        work = [(record, some, path) for path, some in shards.items()]
        on_every_core(folder.name, _save_shard, work, in_process=in_process)
    return [Demos.load(path) for path in shards if not path.with_suffix(".empty").exists()]


def _save_shard(record: _Recorder, jobs: Sequence[Job], path: Path) -> None:
    if _is_done(path):
        return
    if recorded := record(jobs):
        Demos.join(recorded).save(path)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".empty").touch()


def _is_done(shard: Path) -> bool:
    return shard.exists() or shard.with_suffix(".empty").exists()


def _record(card: PolicyCard, frame_share: float, seed: int, jobs: Sequence[Job]) -> list[Demos]:
    """About one warehouse in several thousand walls its target in, and gives no demo."""
    demos = []
    for number, layout, task in jobs:
        with suppress(NoRoute):
            rng = np.random.default_rng([seed, number])
            demos.append(get_scene(card.scene, layout).record_demo(task, card, frame_share, rng))
    return demos


def _roll_out(scene: str, base: PolicySource, seed: int, jobs: Sequence[Job]) -> list[Demos]:
    """A rollout's frames are the ones that the policy was shown."""
    rollouts = Rollouts.of(base.policy(), get_scene(scene), latency_s=0.0, stop_on_violation=False, candidates=1)
    period_s = rollouts.policy.card.period_s
    trials = [Trial(get_scene(scene, layout), task, None, (seed, number)) for number, layout, task in jobs]
    return [
        Demos.one(
            job.task,
            job.layout,
            run.true_poses,
            [round(frame.time_s / period_s) for frame in run.frames],
            [frame.pose for frame in run.frames],
            [frame.image_rgb for frame in run.frames],
        )
        for job, run in zip(jobs, rollouts.run(trials), strict=True)
        if run.result.task_success
    ]
