"""Classes against brute force: a formula's truth on every run of six free steps and a loop of two."""

import math
import random

import numpy as np
import pytest

from logic_vla import ltl, stl
from logic_vla.ltl.classes import bounded_form, classification
from logic_vla.ltl.parser import as_written
from logic_vla.stl import classes

STEM, LENGTH, SEEN = 6, 8, 5
FOLLOWING = [*range(1, LENGTH), STEM]


def draw(rng, depth, kinds, atoms):
    """The text, and the truth at each step of each run."""
    if depth == 0:
        text = rng.choice(list(atoms))
        return (text, atoms[text]) if rng.random() < 0.5 else (f"!({text})", ~atoms[text])
    kind = rng.choice(kinds.split())
    (left, holds), (right, goal) = (draw(rng, d, kinds, atoms) for d in (rng.randrange(depth), depth - 1))
    text = f"({left}) {kind} ({right})" if kind in "& | U W" else f"{kind}({right})"
    if kind in "UWFG":
        holds, goal = {"F": (True, goal), "G": (goal, False)}.get(kind, (holds, goal))
        truth = np.full_like(atoms[next(iter(atoms))], kind in "WG")
        for _ in range(LENGTH):
            truth = goal | holds & truth[FOLLOWING]
        return text, truth
    soon = goal[FOLLOWING]
    return text, {"&": holds & goal, "|": holds | goal, "X": soon, "F[0,1]": goal | soon, "G[0,1]": goal & soon}[kind]


def by_brute_force(truth, runs, letters):
    """A run that repeats from its second step on, and is undecided after SEEN, is taken to stay undecided."""
    for steps in range(SEEN + 1):
        by_prefix = truth.reshape(letters**steps, -1)
        is_undecided = by_prefix.any(axis=1) != by_prefix.all(axis=1)
        if not is_undecided.any():
            return "finitary", steps
    endings = set(truth[is_undecided.repeat(by_prefix.shape[1]) & (runs[1:-2] == runs[3:]).all(axis=0)].tolist())
    return "other" if len(endings) == 2 else "safety" if True in endings else "guarantee", math.inf


@pytest.mark.parametrize("kinds", ["& | | X F U", "& & | X G W", "& | X F G U W"])
def test_ltl_classes_and_horizons(kinds):
    rng, runs, seen = random.Random(0), np.indices([4] * LENGTH).reshape(LENGTH, -1), set()
    for _ in range(70):
        text, truth = draw(rng, 3, kinds, {"a": runs % 2 > 0, "b": runs > 1})
        assert classification(ltl.parse(text)) == (*(expected := by_brute_force(truth[0], runs, 4)), True), text
        seen.add((expected[0], any(operator in text for operator in "FGUW")))
    assert ("finitary", True) in seen and len(seen) >= 3


@pytest.mark.parametrize("work", [10**6, 1500, 0])
def test_stl_classes_know_thresholds_and_are_never_wrong_when_work_runs_out(monkeypatch, work):
    monkeypatch.setattr(classes, "_WORK", work)
    rng, runs = random.Random(1), np.indices([3] * LENGTH).reshape(LENGTH, -1)
    atoms = {"x > 0": runs > 1, "2 * x >= 0": runs > 0, "x == 0": runs == 1}
    for _ in range(70):
        text, truth = draw(rng, 3, "& | X F G U W F[0,1] G[0,1]", atoms)
        found, (kind, steps) = classes.by_samples(stl.parse(text), 1.0), by_brute_force(truth[0], runs, 3)
        assert found.is_exact or work < 10**6
        if found.is_exact:
            assert found[:2] == (kind, steps), text
        assert (found.kind in (kind, "other") or kind == "finitary") and found.horizon >= steps, text


def test_symbols_may_hold_together():
    assert classification(ltl.parse("F(a & b)")).kind == "guarantee"


def test_the_bounded_form_reads_back_as_finitary():
    for text in "F a", "G(a -> F[0,3] b)", "a R b", "G F a", "a W (b U c)":
        found = classification(ltl.parse(bounded_form(as_written(text), 6)))
        assert found.kind == "finitary" and 4 <= found.horizon <= 7, text
