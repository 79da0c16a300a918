import pytest

from logic_vla.data.runs import EpisodeResult
from logic_vla_training.tally import Tally


def result(robustness, arrived, collided=False):
    verdict = "satisfied" if robustness > 0 else "violated"
    judged = {"verdict": verdict, "online_verdict": verdict, "lower": robustness, "upper": robustness}
    return EpisodeResult(task="", spec="", task_success=arrived, collided=collided, stops=[], **judged)


def test_counts_and_robustness():
    tally = Tally.of([result(1, True), result(2, False, collided=True), result(-3, True), result(4, True)])
    assert (tally.trials, tally.satisfied, tally.arrived, tally.passed, tally.collided) == (4, 3, 3, 2, 1)
    assert (tally.robustness.mean, tally.robustness.least) == (1, -3)
    reach = 3.1824 * (26 / 3) ** 0.5 / 2  # Student's t for 3 degrees of freedom, from a table
    assert tally.intervals["robustness"] == pytest.approx((1 - reach, 1 + reach), abs=1e-3)


def test_the_interval_for_no_failure_has_its_closed_form():
    tally = Tally.of([result(1, True)] * 15)
    assert tally.intervals["passed"] == pytest.approx((0.025 ** (1 / 15), 1))
    assert tally.intervals["collided"] == pytest.approx((0, 1 - 0.025 ** (1 / 15)))


def test_the_certified_rate_counts_an_aborted_trial_as_a_failure():
    assert Tally.of([result(1, True)] * 15).lower_bound == pytest.approx(0.05 ** (1 / 15))
    assert Tally.of([result(1, True), result(1, False, collided=True)]).lower_bound == pytest.approx(1 - 0.95**0.5)
