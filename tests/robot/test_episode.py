from dataclasses import replace

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.data.poses import pose_signals
from logic_vla.errors import InputError
from logic_vla_sim.lab.hsr import SimulatedHsr
from logic_vla_sim.scenes import get_scene

LAB = get_scene("lab")
LEFT = "G[0,30](1.3 < x < 1.9 -> y > 0)"
RIGHT = "G[0,30](1.3 < x < 1.9 -> y < 0)"


@pytest.mark.parametrize("latency_s", [0.0, 0.3, 1.0])
def test_keeps_to_a_jittery_route_near_the_speed_limit_without_a_pause(run, policy, latency_s):
    policy.jitter_m = 0.01
    episode = run(LEFT, latency_s=latency_s)
    assert (episode.online_verdict, episode.task_success, episode.collided) == ("satisfied", True, False)
    assert episode.stops == []
    errors_m = np.linalg.norm((episode.true_poses - policy.on_route(episode.times_s))[:, :2], axis=1)
    assert errors_m[50:].max() < 0.06


def test_records_every_sample_and_bounds_the_true_robustness(run):
    episode = run(LEFT)
    np.testing.assert_allclose(episode.times_s, np.arange(301) / 10)
    assert episode.true_poses.shape == (301, 4) and episode.lower.shape == episode.upper.shape == (301,)
    assert (episode.upper[1:] <= episode.upper[:-1]).all() and (episode.lower[1:] >= episode.lower[:-1]).all()
    truth = stl.judge(stl.parse(LEFT), pose_signals(episode.true_poses), 0.1)
    assert episode.lower[-1] == episode.upper[-1] == pytest.approx(truth.lower, abs=0.05)


def test_asks_half_a_second_early_and_never_past_the_duration(run, policy):
    episode = run("G[0,40](x > -1)")
    times_s = [observation.time_s for observation in policy.asked]
    np.testing.assert_allclose(times_s, np.arange(12) * 2.5)
    assert [frame.time_s for frame in episode.frames] == times_s
    assert episode.frames[0].image_rgb.shape == (32, 32, 3)
    assert (episode.times_s[-1], episode.online_verdict, episode.stops) == (40.0, "satisfied", [])


def test_an_early_verdict_does_not_end_the_drive(run):
    episode = run("F[0,5](x > 0.5)")
    assert episode.lower[40] > 0 and episode.task_success


def test_a_violation_stops_the_robot_and_the_record_goes_on(run):
    episode = run(RIGHT)
    (stop,) = episode.stops
    assert stop.code == "violated" and stop.time_s == pytest.approx(episode.times_s[episode.upper < 0][0])
    assert len(episode.times_s) == 301 and episode.true_poses[-1, 0] < 1.45 and not episode.task_success


def test_drives_on_after_a_violation_when_told_to(run):
    episode = run(RIGHT, stop_on_violation=False)
    assert (episode.online_verdict, episode.task_success, episode.stops) == ("violated", True, [])


def test_the_blind_base_is_monitored_but_never_sees_the_formula(run, policy):
    assert run("G(z < 1)", conditioned=False).online_verdict == "satisfied"
    assert {observation.spec for observation in policy.asked} == {None}


def test_the_policy_is_told_only_of_the_regions_that_the_formula_names(run, policy):
    table = stl.Box((1.3, -0.3), (1.9, 0.3))
    scene = replace(LAB, regions={"table": table, "box": stl.Box((3.2, -0.2), (3.6, 0.2))})
    formulas = policy.card.formulas.model_copy(update={"thresholds": {"dist": (0.0, 1.0)}})
    policy.card = policy.card.model_copy(update={"formulas": formulas})
    assert run("G[0,30](dist(table) > 0.3)", scene).online_verdict == "satisfied"
    assert all(observation.regions == {"table": table} for observation in policy.asked)


def test_without_a_formula_there_is_no_verdict(run):
    episode = run(None)
    assert episode.online_verdict is None and episode.task_success and len(episode.times_s) == 301


def test_a_collision_latches(run, policy):
    policy.route = {0: (0, 0), 16: (4.9, 0)}
    episode = run(None)
    assert episode.collided and not episode.task_success
    assert [stop.code for stop in episode.stops] == ["bumper"]


def test_bad_chunks_are_rejected_and_the_robot_holds_when_the_last_good_one_ends(run, policy):
    policy.spoil = lambda observation, waypoints: waypoints * (np.nan if observation.time_s else 1)
    episode = run(None)
    assert episode.stops[0].code == "bad_chunk"
    assert [stop.time_s for stop in episode.stops if stop.code == "chunk_ran_out"] == [pytest.approx(3.0)]
    np.testing.assert_allclose(episode.true_poses[45], episode.true_poses[-1], atol=1e-3)


@pytest.mark.parametrize("conditioned", [True, False])
@pytest.mark.parametrize(("spec", "cause"), [("G[0,5](x >", "end"), ("G[0,5](speed < 1)", "speed")])
def test_refuses_a_bad_formula_before_moving(run, monkeypatch, spec, cause, conditioned):
    monkeypatch.setattr(SimulatedHsr, "step", lambda *_: pytest.fail("it moved"))
    with pytest.raises(InputError, match=cause):
        run(spec, conditioned=conditioned)
