"""Inputs of the kinds that trip other monitors. semantics.jsonl holds one of each, with model-derived values."""

import json
import math
import operator
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from logic_vla import stl

CASES = [json.loads(line) for line in Path(__file__).with_name("semantics.jsonl").read_text("utf-8").splitlines()]
HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}


def online(text, signals, period=1):
    monitor = stl.Monitor(stl.parse(text), period)
    return [monitor.update(dict(zip(signals, row, strict=True))) for row in zip(*signals.values(), strict=True)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_case(case):
    lower, upper = case["lower"], case["upper"]
    expected = -math.inf if lower is None else lower, math.inf if upper is None else upper, case["verdict"]
    assert online(case["spec"], case["signals"], case["period"])[-1] == expected
    assert stl.judge(stl.parse(case["spec"]), case["signals"], case["period"], finished=False) == expected


def test_arithmetic_is_pythons_however_it_is_spaced():
    rng, values = random.Random(0), {"x": 8.0, "y": 2.0, "z": -3.0}
    for _ in range(300):
        words = []
        for _ in range(rng.randint(2, 5)):
            words += [*"-" * rng.randint(0, 1), rng.choice("xyz57"), *"^2" * rng.randint(0, 1), rng.choice("+-*/")]
        text = "".join(word + " " * rng.randint(0, 1) for word in words[:-1])
        status = stl.judge(stl.parse(f"{text} > 0"), {name: [value] for name, value in values.items()}, 1)
        assert status.lower == status.upper == pytest.approx(eval(text.replace("^", "**"), {}, values)), text


@pytest.mark.parametrize("period", [0.1, 0.01, 0.05, 1 / 30, 0.3, 0.7, 2, float(np.float32(0.1))])
def test_a_bound_on_a_sample_includes_it_at_any_rate(period):
    ramp = {"x": np.arange(102.0)}
    for steps in range(1, 101):
        bound = f"{steps * period:.9g}"
        formulas = [stl.parse(f"F[0,{bound}](x > 0)"), stl.parse(f"G[{bound},{101 * period}](x > 0)")]
        assert stl.robustness(formulas, ramp, period).tolist() == [steps, steps]


@pytest.mark.parametrize("text", ["F[0.2,0.8](x > 0)", "x > 0 U[1.1,1.9] x > 1", "G[0,3] once[0.5,0.5](x > 0)"])
def test_a_window_without_a_sample_is_an_error(text):
    with pytest.raises(stl.FormulaError, match="holds no sample"):
        stl.Monitor(stl.parse(text), period=1)


@pytest.mark.parametrize("comparison", HOLDS)
@pytest.mark.parametrize(("context", "keeps"), [("{}", True), ("not ({})", False), ("({}) -> x > 9", False)])
def test_truth_decides_a_tie_under_any_operator(comparison, context, keeps):
    verdict = "satisfied" if HOLDS[comparison](2, 2) == keeps else "violated"
    for outer in "{}", "G[0,1]({})", "F[0,1]({})", "true U[1,1] ({})", "X(once({}))":
        assert online(outer.format(context.format(f"x {comparison} 2")), {"x": [2, 2]})[-1] == (0, 0, verdict)


def test_the_verdict_comes_at_the_first_deciding_sample_and_bounds_go_on_tightening():
    signals = {"x": [-1, 2, 5, 0]}
    assert online("F[0,3](x > 0)", signals) == [
        (-1, math.inf, "pending"),
        (2, math.inf, "satisfied"),
        (5, math.inf, "satisfied"),
        (5, 5, "satisfied"),
    ]
    assert stl.first_decided(stl.parse("F[0,3](x > 0)"), signals, 1) == 1
    assert stl.first_decided(stl.parse("F[0,9](x > 7)"), signals, 1) is None


@pytest.mark.parametrize("text", ["1 / x > 0", "sqrt(x - 1) > 0", "x / x < 2", "not (x^-1 > 0)"])
def test_undefined_arithmetic_is_unknown(text):
    assert online(text, {"x": [0.0]}) == [(-math.inf, math.inf, "pending")]
    assert np.isnan(stl.robustness(stl.parse(text), {"x": [0.0]}, 1))


def test_an_unbounded_operator_ends_with_a_finished_run():
    formula, signals = stl.parse("G(x > 0)"), {"x": [3, 1, 2]}
    assert stl.judge(formula, signals, 1, finished=False) == (-math.inf, 1, "pending")
    assert stl.judge(formula, signals, 1) == (1, 1, "satisfied")


def test_names_the_critical_clause_and_the_time_left():
    monitor = stl.Monitor(stl.parse("G[0,8](x > 3) and F[0,16](z < 1) and G[0,4](z < 9)"), period=0.1)
    for _ in range(11):
        monitor.update({"x": 3.4, "z": 1.2, "unnamed": "ignored"})
    assert (str(monitor.critical_clause.clause), monitor.critical_clause.time_left_s) == ("G[0,8](x > 3)", 7)
    assert monitor.time_left_s == 15
    assert monitor.update({"x": 3.4, "z": 9.5}).verdict == "violated"
    assert str(monitor.critical_clause.clause) == "G[0,4](z < 9)"


@pytest.mark.parametrize("text", ["G(x > -9)", "G(x > 0 -> F[0,5](x < 0))", "G(F(x > 0))", "G(x > 0 -> once(x < 0))"])
def test_an_unbounded_formula_runs_for_hours_in_constant_memory(text):
    monitor, held = stl.Monitor(stl.parse(text), period=0.1), []
    tracemalloc.start()
    for samples in 1_000, 72_000:
        for step in range(samples):
            monitor.update({"x": math.sin(step)})
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < held[0] + 10_000


@pytest.mark.parametrize(
    ("signals", "period", "cause"),
    [
        ({"x": np.zeros((3, 5)), "y": np.zeros((3, 5))}, 1, "too short .* needs 6 samples"),
        ({"x": np.zeros(9), "yy": np.zeros(9)}, 1, "signal 'y'.* Did you mean 'yy'"),
        ({"x": np.zeros(9), "y": np.zeros(8)}, 1, "share one shape"),
        ({"x": np.zeros(9), "y": ["a"] * 9}, 1, "'y' is not an array of numbers"),
        ({"x": np.zeros(9), "y": np.zeros(9)}, 0, "period must be a positive"),
    ],
)
def test_signals_that_do_not_fit_are_refused(signals, period, cause):
    with pytest.raises(stl.SignalError, match=cause):
        stl.robustness([stl.parse("G[0,5](x > y)")], signals, period)


def test_a_refused_sample_is_not_counted():
    monitor = stl.Monitor(stl.parse("G[0,1](x > 0)"), period=1)
    for sample in {"y": 1}, {"x": "fast"}:
        with pytest.raises(stl.SignalError, match="'x'"):
            monitor.update(sample)
    assert [monitor.update({"x": np.float32(2)}).verdict for _ in range(2)] == ["pending", "satisfied"]


@pytest.mark.parametrize(
    ("region", "point", "distance", "depth"),
    [
        (stl.Box((0, 0), (4, 2)), (1, 0.5, 9), 0, 0.5),
        (stl.Box((0, 0), (4, 2)), (7, 6, 9), 5, -5),
        (stl.Box((0, 0, 0), (4, 2, 1)), (1, 1, 3), 2, -2),
        (stl.Ball((1, 1), 2), (1, 1.5, 9), 0, 1.5),
        (stl.Ball((0, 0, 0), 1), (2, 3, 6), 6, -6),
    ],
)
def test_region_measures(region, point, distance, depth):
    formulas = [stl.parse(text, {"r": region}) for text in ("dist(r) > 0", "inside(r)")]
    signals = {axis: [value] for axis, value in zip("xyz", point, strict=True)}
    assert stl.robustness(formulas, signals, 1).tolist() == [distance, depth]


def test_a_masked_value_is_unknown():
    signals = {"x": np.ma.array([1, 5], mask=[False, True])}
    assert stl.judge(stl.parse("G[0,1](x > 0)"), signals, 1) == (-np.inf, 1, "pending")
