import numpy as np
import pytest
from scipy import stats

from logic_vla.report.confidence import anytime_lower_bound, lower_bound, percent, sequential_test, trials_needed

CAMPAIGNS = 20_000
NOISE = 3 * (0.05 * 0.95 / CAMPAIGNS) ** 0.5


def running_counts(rates, trials):
    """(campaigns, trials): how many were satisfied so far, with the trials taking turns among `rates`."""
    return (np.random.default_rng(0).random((CAMPAIGNS, trials)) < np.resize(rates, trials)).cumsum(axis=1)


def ever(holds, counts, every=1):
    """The share of campaigns in which `holds(satisfied, trials)` at some look."""
    found = np.zeros(len(counts), bool)
    for trials in range(every, counts.shape[1] + 1, every):
        so_far = counts[:, trials - 1]
        found |= np.isin(so_far, [count for count in np.unique(so_far).tolist() if holds(count, trials)])
    return found.mean()


def test_the_bound_is_the_one_sided_clopper_pearson():
    assert percent(lower_bound(15, 15)) == "81.9%"
    for satisfied, trials, confidence in (0, 5, 0.95), (1, 1, 0.5), (14, 15, 0.95), (3900, 3950, 0.999):
        expected = stats.binomtest(satisfied, trials, alternative="greater").proportion_ci(confidence).low
        assert lower_bound(satisfied, trials, confidence) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("rates", [[0.3], [0.8], [0.95], [1.0, 0.9, 0.5]])
@pytest.mark.parametrize("trials", [15, 165])
def test_the_fixed_bound_covers_the_mean_rate(rates, trials):
    assert ever(lambda k, n: lower_bound(k, n) > np.mean(rates), running_counts(rates, trials), trials) < 0.05 + NOISE


def test_the_fixed_bound_wastes_nothing():
    rate = lower_bound(14, 15) - 1e-9
    missed = ever(lambda k, n: lower_bound(k, n) > rate, running_counts([rate], 15), every=15)
    assert missed == pytest.approx(0.05, abs=NOISE)


@pytest.mark.parametrize("rates", [[0.5], [0.8], [0.95], [1.0, 0.9, 0.5]])
@pytest.mark.parametrize("decision", ["proven", "refuted"])
def test_stopping_at_any_round_rarely_decides_wrongly(rates, decision):
    counts, claim = running_counts(rates, 201), np.mean(rates)
    assert ever(lambda k, n: sequential_test(k, n, claim) == decision, counts, len(rates)) < 0.05


def test_only_the_anytime_bound_survives_stopping_when_it_looks_good():
    counts = running_counts([0.8], 200)
    assert ever(lambda k, n: lower_bound(k, n) > 0.8, counts) > 0.15
    assert 0.01 < ever(lambda k, n: k > 0.8 * n and anytime_lower_bound(k, n) > 0.8, counts[:, :60]) < 0.05


@pytest.mark.parametrize(("rate", "decision"), [(0.95, "proven"), (0.55, "refuted")])
def test_a_clear_case_is_decided_early(rate, decision):
    assert ever(lambda k, n: sequential_test(k, n, 0.8) == decision, running_counts([rate], 80)) > 0.9


def test_the_anytime_bound_is_the_largest_claim_proven():
    for satisfied, trials in (15, 15), (40, 50), (990, 1000):
        bound = anytime_lower_bound(satisfied, trials)
        assert bound < lower_bound(satisfied, trials)
        assert [sequential_test(satisfied, trials, bound + gap) for gap in (-1e-6, 1e-6)] == ["proven", "undecided"]


@pytest.mark.parametrize(("bound", "anytime"), [(lower_bound, False), (anytime_lower_bound, True)])
@pytest.mark.parametrize(("claim", "failures"), [(0.5, 0), (0.95, 0), (0.9, 3), (0.9999, 1)])
def test_trials_needed_is_the_least_that_suffices(bound, anytime, claim, failures):
    trials = trials_needed(claim, failures=failures, anytime=anytime)
    assert bound(trials - 1 - failures, trials - 1) < claim <= bound(trials - failures, trials)


def test_a_bound_never_reads_as_certainty():
    assert percent(lower_bound(10**5, 10**5)) == "99.9970%"
