"""Draws the warehouse's evaluation entries. It ran once, before any policy with a formula was scored:

    python -m logic_vla_training.freezing RECIPE RUN > training/logic_vla_training/entries/warehouse.yaml

Entries are chosen by how often STL-blind flights meet them, and by nothing that a conditioned policy does.
"""

import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import yaml
from scipy.stats import beta

from logic_vla import stl
from logic_vla.data.demos import Demos
from logic_vla.data.poses import Floats, pose_signals
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla_sim.rollout import Trial
from logic_vla_sim.scenes import get_scene
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.expert import fly
from logic_vla_training.entries import Entry, Split
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe
from logic_vla_training.templates import THRESHOLD_STEP_M, Filler
from logic_vla_training.workers import on_every_core

_SCENE = "warehouse"
_NEW_LAYOUTS, _NEW_LAYOUTS_FOR_TUNING = range(10, 20), range(20, 30)
_FLIGHTS_IN_A_NEW_LAYOUT = 60
_HARD_RATE = 0.04
_DRAWS_PER_PLACE = 150
_PLACES_PER_TEMPLATE = 4
_MOST_WITNESS_FLIGHTS = 300


@dataclass(frozen=True)
class _Place:
    """A layout and a task, with STL-blind flights: the expert's, and the base's where it has any."""

    layout: int
    task: str
    flights: list[Floats]


@dataclass(frozen=True)
class _Wanted:
    templates: list[str]  # by preference
    blind_rate: float
    offset_m: float
    trials: int
    least_margin: float


def is_witness(trial: Trial, seed: int) -> bool:
    """Whether the expert's flight of this seed, from the trial's start, meets both the formula and the task."""
    assert trial.spec is not None
    drone = SimulatedDrone(trial.scene.layout)
    drone.reset(trial.task, trial.draw_seeds()[1])
    signals = pose_signals(fly(drone, trial.task, np.random.default_rng(seed)))
    status = stl.judge(stl.parse(trial.spec, trial.scene.regions), signals, CONTROL_PERIOD_S)
    return drone.task_success() and status.verdict == "satisfied"


def draw_splits(run: Run) -> Iterator[Split]:
    expert, base, bank = run.demos(), Demos.join(run.rollouts()), run.recipe.bank
    known = [
        _Place(*group, [expert.poses[expert.groups[group]], base.poses[members]])
        for group, members in base.groups.items()
    ]
    new, new_for_tuning = (
        on_every_core("flights", _new_place, list(product(layouts, run.scene.tasks)))
        for layouts in (_NEW_LAYOUTS, _NEW_LAYOUTS_FOR_TUNING)
    )
    trained, held_out = bank.families["position"].templates, bank.families["position"].held_out
    with_thresholds = [template for template in bank.families["regions"].templates if re.search(r"\b[pdi]\b", template)]
    # Each split's templates, places, size and mean rate of blind satisfaction. The first three rates are the paper's.
    plans = {
        "seen": (trained, known, 60, 0.41),
        "unseen_parameter": (trained, known, 99, 0.50),
        "unseen_structure": (held_out, known, 56, 0.57),
        "hard": (trained, known, 60, _HARD_RATE),
        "regions": (with_thresholds, known, 60, 0.5),
        "new_warehouses": (trained, new, 60, 0.5),
        "development": (trained, known, 150, 0.45),
        "development_hard": (trained, known, 60, _HARD_RATE),
        "development_new": (trained + with_thresholds, new_for_tuning, 60, 0.5),
    }
    for name, (templates, places, size, mean_rate) in plans.items():
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        is_seen, is_published = name == "seen", not name.startswith("development")
        trials, offset_m = 10 if is_published else 4, 0.0 if is_seen else THRESHOLD_STEP_M / 2
        spread = beta.ppf((np.arange(size) + 0.5) / size, 6 * mean_rate, 6 * (1 - mean_rate))
        rates = np.full(size, mean_rate) if name.endswith("hard") else rng.permutation(spread)
        shuffled, order = rng.permutation(templates), rng.permutation(len(places))
        jobs = [
            (
                _Wanted(np.roll(shuffled, -number).tolist(), rate, offset_m, trials, bank.least_margin),
                [places[index] for index in np.roll(order, -number)],
                int(rng.integers(2**63)),
            )
            for number, rate in enumerate(rates)
        ]
        entries = on_every_core(name, _draw_entry, jobs)
        yield Split(name=name, published=is_published, trained_on=is_seen, trials=trials, entries=entries)


def _new_place(layout: int, task: str) -> _Place:
    drone, rng, flights = SimulatedDrone(layout), np.random.default_rng([layout, zlib.crc32(task.encode())]), []
    for _ in range(_FLIGHTS_IN_A_NEW_LAYOUT):
        drone.reset(task, rng)
        flights.append(fly(drone, task, rng))
    return _Place(layout, task, [np.array(flights)])


def _draw_entry(wanted: _Wanted, places: Sequence[_Place], seed: int) -> Entry:
    """From the first of the places that yields one. An `or` is seldom hard, so after a few the template changes too."""
    rng, tolerance = np.random.default_rng(seed), min(0.05, wanted.blind_rate / 2)
    for tried, place in enumerate(places):
        template = wanted.templates[tried // _PLACES_PER_TEMPLATE % len(wanted.templates)]
        regions = get_scene(_SCENE, place.layout).regions
        fillers = [Filler(poses, CONTROL_PERIOD_S, regions, wanted.offset_m) for poses in place.flights]
        for _ in range(_DRAWS_PER_PLACE):
            if (formula := fillers[0].fill(template, rng)) is None:
                continue
            margins = [filler.robustness(formula) for filler in fillers]
            rate = np.mean([(some > 0).mean() for some in margins])
            if abs(rate - wanted.blind_rate) <= tolerance and margins[0].max() >= wanted.least_margin:
                entry = Entry(layout=place.layout, task=place.task, formula=str(formula))
                if witnesses := _witnesses(entry, wanted.trials):
                    return entry.model_copy(update={"witnesses": witnesses})
    raise RuntimeError(f"No entry was found for {wanted}.")


def _witnesses(entry: Entry, trials: int) -> tuple[int, ...]:
    """Empty unless every start has one."""
    found = []
    for trial in (entry.trial(_SCENE, number) for number in range(trials)):
        if (seed := next((seed for seed in range(_MOST_WITNESS_FLIGHTS) if is_witness(trial, seed)), None)) is None:
            return ()
        found.append(seed)
    return tuple(found)


def main() -> None:
    splits = draw_splits(Run(load_recipe(Path(sys.argv[1])), Path(sys.argv[2])))
    print("# Frozen before any conditioned policy was scored (freezing.py). Tune on `development` alone.")
    print("format_version: 1\nsplits:")
    for split in splits:
        print(yaml.safe_dump([split.model_dump(exclude={"entries"})], sort_keys=False) + "  entries:")
        for entry in split.entries:
            print(
                "  -",
                yaml.safe_dump(entry.model_dump(mode="json"), default_flow_style=True, sort_keys=False, width=999),
                end="",
            )


if __name__ == "__main__":
    main()
