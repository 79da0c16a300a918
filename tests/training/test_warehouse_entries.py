"""The frozen entries keep their promises, and the templates theirs."""

import re
from pathlib import Path

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.runtime.admission import policy_graph
from logic_vla_sim.scenes import get_scene
from logic_vla_training.collection import FIRST_OTHER_LAYOUT
from logic_vla_training.entries import all_splits
from logic_vla_training.freezing import is_witness
from logic_vla_training.recipe import load_recipe
from logic_vla_training.templates import Filler

FAMILIES = load_recipe(Path(__file__).parents[2] / "training" / "recipes" / "warehouse.yaml").bank.families
SPLITS = {split.name: split for split in all_splits("warehouse")}
WANDERING = np.random.default_rng(0).normal(0, 0.3, (30, 161, 4)).cumsum(axis=1)
FILLER = Filler(WANDERING, 0.1, get_scene("warehouse").regions)


def structure(text, layout=0):
    """The canonical formula without its numbers, signals and directions."""
    graph = policy_graph(text, get_scene("warehouse", layout).regions)

    def shape(index):
        children = sorted(shape(child) for child, node in enumerate(graph) if node.parent == index)
        return f"{graph[index].kind.value}({','.join(children)})" if children else "p"

    return shape(0)


def filled(template, rng):
    return next(formula for _ in range(5) if (formula := FILLER.fill(template, rng)))


def structures(templates):
    rng = np.random.default_rng(0)
    return {structure(str(filled(template, rng))) for template in templates}


def thresholds(entry):
    return [
        node.threshold
        for node in policy_graph(entry.formula, get_scene("warehouse", entry.layout).regions)
        if node.signal
    ]


def test_the_splits_have_the_papers_sizes():
    sizes = {name: len(split.entries) for name, split in SPLITS.items() if split.published}
    assert sizes == {
        "seen": 60,
        "unseen_parameter": 99,
        "unseen_structure": 56,
        "hard": 60,
        "regions": 60,
        "new_warehouses": 60,
    }
    assert {split.trials for split in SPLITS.values() if split.published} == {10}


def test_three_of_ninety_templates_are_held_out_whatever_their_spelling():
    position = FAMILIES["position"]
    assert len(set(position.templates + position.held_out)) == 90
    held_out = structures(position.held_out)
    assert len(held_out) == 3
    assert not held_out & structures(template for family in FAMILIES.values() for template in family.templates)
    assert {structure(entry.formula) for entry in SPLITS["unseen_structure"].entries} == held_out


def test_only_the_seen_split_has_thresholds_on_the_banks_grid():
    for name, split in SPLITS.items():
        for entry in split.entries:
            on_grid = [round(threshold * 100) % 10 == 0 for threshold in thresholds(entry) if threshold]
            assert all(on_grid) if name == "seen" else on_grid and not any(on_grid), entry
        assert split.trained_on == (name == "seen")


def test_new_warehouses_are_never_trained_on():
    assert all(10 <= entry.layout < FIRST_OTHER_LAYOUT for entry in SPLITS["new_warehouses"].entries)


@pytest.mark.parametrize("name", SPLITS)
def test_every_start_has_a_witness(name):
    split = SPLITS[name]
    for entry in split.entries:
        assert len(entry.witnesses) == split.trials
        assert all(is_witness(entry.trial("warehouse", number), seed) for number, seed in enumerate(entry.witnesses))


def test_a_filled_template_fits_the_flight_in_whole_seconds_and_reads_back():
    rng, split_the_flights = np.random.default_rng(1), []
    for template in (template for family in FAMILIES.values() for template in family.templates):
        formula = filled(template, rng)
        assert stl.horizon(formula) <= 16
        assert not re.search(r"\[[^]]*\.", str(formula))
        assert stl.parse(str(formula), FILLER.regions) == formula
        split_the_flights.append(0 < (FILLER.robustness(formula) > 0).mean() < 1)
    assert np.mean(split_the_flights) > 0.7


def test_flights_that_are_all_alike_fill_no_template():
    assert Filler(WANDERING[[0, 0, 0]], 0.1, {}).fill("F(p)", np.random.default_rng(0)) is None
