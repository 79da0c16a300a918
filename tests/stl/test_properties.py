"""The batch machine and the online monitor, against the definition, against each other and against rtamt."""

import random

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.stl import compiled, machine, offline

KINDS = "not and or -> iff G G F F U U X H O S Y s_prev true"


def prefix(signals, count):
    return {name: values[:count] for name, values in signals.items()}


@pytest.mark.parametrize("seed", range(8))
def test_bounds_and_verdicts_follow_the_definition_after_every_sample(seed, random_formula, random_signals, definition):
    rng = random.Random(seed)
    for _ in range(60):
        formula = stl.parse(random_formula(rng, rng.randint(1, 4), KINDS))
        signals = random_signals(rng, 10, missing=rng.choice([0, 0.15]))
        monitor = stl.Monitor(formula, period=1)
        for count in range(1, 11):
            seen = prefix(signals, count)
            expected = definition(formula, seen, finished=False)
            assert monitor.update({name: values[-1] for name, values in seen.items()}) == expected, (str(formula), seen)
            assert stl.judge(formula, seen, 1, finished=False) == expected, (str(formula), seen)
        expected = definition(formula, signals, finished=True)
        assert monitor.finish() == stl.judge(formula, signals, 1) == expected, (str(formula), signals)


@pytest.mark.parametrize("seed", range(4))
def test_whole_signals_follow_the_definition(seed, random_formula, random_signals, definition):
    rng = random.Random(seed)
    for _ in range(50):
        formula = stl.parse(random_formula(rng, 3, KINDS, longest=rng.choice([3, 9])))
        signals, finished = random_signals(rng, 14, missing=rng.choice([0, 0.1])), rng.random() < 0.5
        bounds = np.stack(stl.robustness_signal(formula, signals, 1, finished=finished), axis=1)
        expected = [list(definition(formula, signals, finished, time)[:2]) for time in range(14)]
        assert bounds.tolist() == expected, (str(formula), signals)


def test_the_machine_gives_the_same_interpreted_and_compiled(random_formula, random_signals, monkeypatch):
    rng = random.Random(0)
    arithmetic = ["sqrt(x) + exp(y) > x / y", "x ^ y > min(x * y, -x)", "abs(x) - max(x, y) >= (1e308 * x) ^ 2"]
    for text in [*arithmetic * 10, *(random_formula(rng, 3, KINDS, longest=9) for _ in range(150))]:
        formula, signals, bounds = stl.parse(text), random_signals(rng, 20, missing=0.1), []
        for run in np.errstate(all="ignore")(machine.run), compiled.run:
            monkeypatch.setattr(offline._MACHINE, "for_job", lambda *_, run=run: run)
            bounds.append(stl.robustness_signal(formula, signals, 1))
        np.testing.assert_allclose(*bounds, rtol=1e-14, err_msg=text)


@pytest.mark.parametrize(("kinds", "unbounded"), [(KINDS, 0.3), (KINDS, 0.0), ("not and or -> G F U", 0.8)])
def test_long_runs_agree_online_and_offline(kinds, unbounded, random_formula):
    """Long enough for rings to grow and wrap. Drifting signals keep old extremes from being repeated."""
    rng, noise = random.Random(1), np.random.default_rng(1)
    for _ in range(150):
        formula = stl.parse(random_formula(rng, rng.randint(2, 4), kinds, unbounded, rng.choice([3, 30, 90])))
        samples = rng.randint(100, 400)
        signals = {name: noise.normal(size=samples).cumsum() / 4 for name in "xyz"}
        signals["z"][noise.random(samples) < 0.005] = np.nan
        monitor, before = stl.Monitor(formula, period=1), (-np.inf, np.inf)
        for index in range(samples):
            status = monitor.update({name: values[index] for name, values in signals.items()})
            assert before[0] <= status.lower <= status.upper <= before[1], str(formula)
            before = status[:2]
            if index % 67 == 66:
                assert status == stl.judge(formula, prefix(signals, index + 1), 1, finished=False), str(formula)
        monitor.finish()
        assert monitor.clauses() == stl.judge_clauses(formula, signals, 1), str(formula)


def test_a_batch_is_each_trace_judged_alone(random_formula):
    rng, noise = random.Random(2), np.random.default_rng(2)
    formulas = [stl.parse(random_formula(rng, 3, KINDS)) for _ in range(25)]
    signals = {name: noise.normal(size=(75, 300)) for name in "xyz"}
    signals["y"][40:, 3] = np.nan
    alone = [[stl.judge(phi, {n: s[i] for n, s in signals.items()}, 1) for i in range(75)] for phi in formulas]
    expected = [[status.lower if status.lower == status.upper else np.nan for status in row] for row in alone]
    for threads in (1, 2):
        np.testing.assert_array_equal(stl.robustness(formulas, signals, period=1, threads=threads), expected)


def test_printed_formulas_parse_back(random_formula):
    rng = random.Random(3)
    for _ in range(400):
        formula = stl.parse(random_formula(rng, 4, KINDS))
        assert stl.parse(str(formula)) == formula
