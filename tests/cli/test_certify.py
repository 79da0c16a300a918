import shutil

import pytest

from logic_vla.data.campaigns import Campaign
from logic_vla.data.runs import EpisodeResult, StopEvent, episode_folder
from logic_vla.data.trial_folder import TrialFolder, TrialResult
from logic_vla.report.confidence import anytime_lower_bound, lower_bound

LEFT, CLEAR = "G[0,30](y > 0)", "G[0,16](dist(forklift) > 2)"


def rollout(run, *episodes):
    met = {"task": "Go.", "spec": LEFT, "verdict": "satisfied", "task_success": True, "collided": False, "stops": []}
    for index, changes in enumerate(episodes):
        result = EpisodeResult(lower=None, upper=None, online_verdict=None, **met | changes)
        episode_folder(run, index).mkdir()
        (episode_folder(run, index) / "result.json").write_text(result.model_dump_json())
    (run / "report.html").touch()
    return run


def campaign(run, trials, **settings):
    """Two formulas in turn, with four trials of each planned."""
    specs = [LEFT, CLEAR]
    folder = TrialFolder.start(run, Campaign(task="Go.", formulas=specs, trials=4, **settings), {})
    for index, changes in enumerate(trials):
        met = {"entry": index % 2, "spec": specs[index % 2], "outcome": "completed", "verdict": "satisfied"}
        folder.begin(TrialResult(task="Go.", goal_id="", began="", **met | changes))
    return run


def test_counts_and_claims(logic_vla):
    counts = "certify", "--satisfied", 15, "--trials", 15
    assert "at least 81.9% at 95% confidence" in logic_vla(*counts).out
    assert logic_vla(*counts, "--confidence", 0.99, "--json").json["lower_bound"] == pytest.approx(0.01 ** (1 / 15))
    assert logic_vla(*counts, "--sequential", "--json").json["lower_bound"] == anytime_lower_bound(15, 15)
    assert [logic_vla(*counts, "--claim", claim, "--json").json["proven"] for claim in (0.8, 0.9)] == [True, False]
    assert "at least 94.97%" in logic_vla("certify", "--satisfied", 58, "--trials", 58).out
    assert logic_vla("certify", "--claim", 0.95, "--json").json["trials_needed"] == 59
    assert "93 trials of a formula, of which at most 1" in logic_vla("certify", "--claim", 0.95, "--failures", 1).out


def test_in_a_rollout_only_a_clean_satisfied_episode_counts(logic_vla, tmp_path):
    held, latched = ({"stops": [StopEvent(1.0, code, "")]} for code in ("obstacle", "estop"))
    rollout(tmp_path, {}, {}, held, latched, {"collided": True}, {"verdict": "pending"}, {"verdict": "violated"}, {})
    shutil.rmtree(episode_folder(tmp_path, 1))
    found = logic_vla("certify", tmp_path, "--json").json
    assert found["failures"] == {"aborted": 2, "pending": 1, "violated": 1, "missing": 1}
    assert found["lower_bound"] == lower_bound(3, 8)


def test_a_rollout_that_was_stopped_has_an_anytime_bound(logic_vla, tmp_path):
    (rollout(tmp_path, *[{}] * 5) / "report.html").unlink()
    assert logic_vla("certify", tmp_path, "--json").json["lower_bound"] == anytime_lower_bound(5, 5)


def test_formulas_that_share_their_starts_are_not_pooled(logic_vla, tmp_path):
    rollout(tmp_path, *[{}] * 5, *[{"spec": CLEAR}] * 4, {"spec": CLEAR, "verdict": "violated"})
    found = logic_vla("certify", tmp_path, "--json").json
    assert [each["lower_bound"] for each in found["formulas"]] == [lower_bound(5, 5), lower_bound(4, 5)]
    assert (found["lower_bound"], found["mean"]) == (lower_bound(4, 5), None)
    assert "Every one of these formulas has a rate of at least 34.3%" in logic_vla("certify", tmp_path).out


def test_a_campaign_that_ran_as_planned_has_exact_bounds(logic_vla, tmp_path):
    found = logic_vla("certify", campaign(tmp_path, [{"outcome": "estop"}, *[{}] * 7]), "--json").json
    assert (found["lower_bound"], found["failures"]) == (lower_bound(3, 4), {"aborted": 1})
    assert found["mean"]["lower_bound"] == lower_bound(7, 8)


@pytest.mark.parametrize(
    ("trials", "settings", "weakest", "mean"),
    [
        ([{}] * 5, {}, (2, 2), (4, 4)),
        ([{}] * 8, {"claim": 0.9}, (4, 4), (8, 8)),
        ([{"excluded": "a cat"}, *[{}] * 8], {}, (4, 5), (7, 8)),
    ],
)
def test_any_other_campaign_has_anytime_bounds(logic_vla, tmp_path, trials, settings, weakest, mean):
    found = logic_vla("certify", campaign(tmp_path, trials, **settings), "--json").json
    assert found["lower_bound"] == anytime_lower_bound(*weakest)
    assert found["mean"]["lower_bound"] == anytime_lower_bound(*mean)


@pytest.mark.parametrize(
    ("episodes", "cause"),
    [
        ([{"spec": "G(dist(box) > 1)"}], "break it later"),
        ([{"spec": "F(x > 4)"}], "such as: F[0,30](x > 4)"),
        ([{"spec": None, "verdict": None}], "without a formula"),
        ([{"verdict": "fine"}], "result.json: verdict"),
        ([], "holds no results"),
    ],
)
def test_a_folder_that_certifies_nothing_is_refused(logic_vla, tmp_path, episodes, cause):
    ran = logic_vla("certify", rollout(tmp_path, *episodes))
    assert (ran.status, ran.out) == (2, "") and cause in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Give a run's folder"),
        ("absent", "not a folder"),
        ("--satisfied 3", "go together"),
        ("--satisfied 16 --trials 15", "not 16"),
        ("--satisfied 1 --trials 2 --confidence 95", "such as 0.95"),
        ("--satisfied 1 --trials 2 --confidence nan", "such as 0.95"),
        ("--claim 1", "below 1"),
        ("--claim 0.999999999999", "more than 1,000,000,000 trials"),
    ],
)
def test_bad_options_are_one_message(logic_vla, arguments, cause):
    ran = logic_vla("certify", *arguments.split())
    assert (ran.status, ran.out) == (2, "") and cause in ran.err
