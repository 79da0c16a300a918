"""What recorded demos can teach: formulas that they split cleanly, and what a user's own formulas lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from logic_vla import stl
from logic_vla.data.formulas import read_formula
from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.poses import Floats, interpolated
from logic_vla.data.regions import read_regions
from logic_vla.errors import InputError
from logic_vla.report.progress import progress_bar
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla_training.bank_settings import MOST_OWN_FORMULAS, BankSettings, Family
from logic_vla_training.dataset_settings import DatasetSettings, step_times_s, task_duration_s
from logic_vla_training.own_formulas import longest_horizon_s, read_formula_list, teachable
from logic_vla_training.templates import Filler

# What the shipped recipes for datasets ask of a formula, with templates that are short enough to read.
USUAL = BankSettings(
    size=1,
    least_demos=3,
    least_margin=0.08,
    ample_margin=0.25,
    families={"short": Family(templates=["G(s -> p)", "F(p)", "G(p)"])},
)
_REGION_TEMPLATES = ["G(d)", "F(d)", "F(i)"]
_DRAWS_PER_TEMPLATE = 100
_PROPOSALS_PER_TEMPLATE = 4
_CLEAR_M = 0.5  # a larger margin makes a formula no better
_LEAST_NOVELTY = 0.15  # the share of the demos that a proposal must judge otherwise than each one before it

Lack = Literal["", "satisfying", "violating"]


@dataclass(frozen=True)
class Support:
    """How the demos of one task judge one formula."""

    formula: str
    satisfying: int
    clearly_satisfying: int
    violating: int
    best_margin: float
    lacks: Lack


@dataclass(frozen=True)
class TaskReview:
    task: str
    demos: int
    proposed: list[Support]
    own: list[Support]


@dataclass(frozen=True)
class Review:
    duration_s: int
    least_demos: int
    least_margin: float
    tasks: list[TaskReview]


def review_source(source: Path, given: Sequence[str], listed: Path | None, regions: Path | None) -> Review | None:
    """Of a dataset's folder, or of a recipe's dataset by that recipe's bank. None for a recipe of scripted demos."""
    if source.is_dir():
        dataset, settings, period_s = DatasetSettings(path=source, recorded_in="reality"), USUAL, CONTROL_PERIOD_S
    else:
        from logic_vla_training.recipe import load_recipe  # which loads torch

        recipe = load_recipe(source)
        if recipe.dataset is None:
            if given or listed or regions:
                raise InputError(f"--formula, --formulas and --regions are for a dataset, and {source} names none.")
            return None
        dataset, settings, period_s = recipe.dataset, recipe.bank, recipe.interface.period_s
    places = settings.with_regions({}) | (read_regions(regions) if regions else {})
    texts = [*settings.formulas, *(str(read_formula(one, places)) for one in given)]
    texts += read_formula_list(listed) if listed else []
    if len(texts) > MOST_OWN_FORMULAS:
        raise InputError(f"That is {len(texts):,} formulas; the limit is {MOST_OWN_FORMULAS:,}.")
    return _review(dataset.open(), texts, places, settings, period_s)


def _review(
    dataset: LeRobotDataset, texts: Sequence[str], regions: stl.Regions, settings: BankSettings, period_s: float
) -> Review:
    """A short demo rests at its last pose, as in training."""
    own = teachable(texts, regions, task_duration_s(dataset, 0), period_s)
    duration_s = task_duration_s(dataset, longest_horizon_s(own))
    times_s, by_task = step_times_s(duration_s, period_s), dict[str, list[Floats]]()
    with progress_bar("demos", len(dataset.tasks)) as advance:
        for episode in map(dataset.episode, range(len(dataset.tasks))):
            by_task.setdefault(episode.task, []).append(interpolated(times_s, episode.times_s, episode.poses))
            advance("")
    tasks = []
    with progress_bar("tasks", len(by_task)) as advance:
        for task, poses in by_task.items():
            filler = Filler(np.array(poses), period_s, regions)
            proposed = _proposals(filler, settings)
            tasks.append(TaskReview(task, len(poses), proposed, _supports(own, filler, settings)))
            advance("")
    return Review(duration_s, settings.least_demos, settings.least_margin, tasks)


def _supports(formulas: list[stl.Formula], filler: Filler, settings: BankSettings) -> list[Support]:
    rows = list(filler.robustness(formulas)) if formulas else []
    return [_support(formula, row, settings) for formula, row in zip(formulas, rows, strict=True)]


def _support(formula: stl.Formula, robustness: Floats, settings: BankSettings) -> Support:
    clear, violating = len(settings.clearly_satisfying(robustness)), int((robustness < 0).sum())
    lacks: Lack = ""
    if min(clear, violating) < settings.least_demos:
        lacks = "satisfying" if clear < settings.least_demos else "violating"
    return Support(str(formula), int((robustness > 0).sum()), clear, violating, float(robustness.max()), lacks)


def _proposals(filler: Filler, settings: BankSettings) -> list[Support]:
    """Of each template, those with the most demos well clear on their weaker side. No two split the demos alike."""
    rng, proposals = np.random.default_rng(0), list[Support]()
    splits = np.empty((0, len(filler.poses)), np.bool_)
    for template in USUAL.families["short"].templates + (_REGION_TEMPLATES if filler.regions else []):
        drawn = [one for _ in range(_DRAWS_PER_TEMPLATE) if (one := filler.fill(template, rng)) is not None]
        rows = filler.robustness(drawn) if drawn else splits[:0].astype(np.float64)
        strength = np.minimum(*(np.clip(side * rows, 0, _CLEAR_M).sum(axis=1) for side in (1, -1)))
        most = len(proposals) + _PROPOSALS_PER_TEMPLATE
        for index in np.argsort(-strength, kind="stable"):
            support, split = _support(drawn[index], rows[index], settings), rows[index] > 0
            if len(proposals) < most and not support.lacks and ((splits != split).mean(axis=1) >= _LEAST_NOVELTY).all():
                proposals, splits = [*proposals, support], np.vstack([splits, split])
    return proposals
