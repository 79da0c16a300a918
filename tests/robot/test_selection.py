"""Plan selection in the simulated lab, with a stand-in policy whose candidates follow set routes."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logic_vla import stl
from logic_vla.data.poses import pose_signals, wrap_angle
from logic_vla.runtime.budget import CandidateBudget
from logic_vla.runtime.candidates import consistent
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.following import Follower
from logic_vla.runtime.forecast import Forecast
from logic_vla.runtime.obstacles import Obstacles
from logic_vla.runtime.planning import Planner
from logic_vla.runtime.prompter import Prompt, Prompter, Scan
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.scanner import MOST_POINTS, Scanner
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.task import Task
from logic_vla.runtime.tracker import Limits
from logic_vla_sim.episode import episode_steps
from logic_vla_sim.scenes import get_scene

LAB = get_scene("lab")
LEFT = [(0.9, 0.8), (4.0, 0.8), (4.9, 0.0)]
RIGHT = [(0.9, -0.8), (4.0, -0.8), (4.9, 0.0)]
THROUGH_THE_BOX = [(4.9, 0.0)]
STANDING = []
IMAGE = np.zeros((32, 32, 3), np.uint8)


def along(routes, observation, speed_mps=0.25):
    """From wherever the robot is, by each route's points that still lie ahead."""

    def poses(route, ahead_s):
        points = np.array([observation.pose[:2], *(p for p in route if p[0] > observation.pose[0] + 0.05)])
        arc_m = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        x, y = (np.interp(speed_mps * ahead_s, arc_m, axis) for axis in points.T)
        return np.column_stack([x, y, 0 * x, 0 * x])

    return Proposal(*(np.array([poses(route, step * np.arange(1, 31)) for route in routes]) for step in (0.1, 1.0)))


@pytest.fixture
def drive(card):
    def drive(spec, routes, latency_s=0.3, stop_on_violation=True, asked=None, conditioned=True, **selection):
        options = {"latency_s": latency_s, "stop_on_violation": stop_on_violation, "selection": Selection(**selection)}
        steps = episode_steps(
            LAB, card, LAB.tasks[0], spec, rng=np.random.default_rng(1), conditioned=conditioned, **options
        )
        try:
            observation = next(steps)
            while True:
                if asked is not None:
                    asked.append(observation)
                observation = steps.send(along(routes, observation))
        except StopIteration as end:
            return end.value

    return drive


def planner_for(card, spec=None, **selection):
    return Planner(card, Task("a", "go", spec, 30.0, 0.1), Selection(**selection), Limits())


def prompt_at(pose, time_s=0.0, history=(), latency_s=0.0, obstacles=None):
    return Prompt(Observation(IMAGE, pose, time_s, "go"), np.reshape(history, (-1, 4)), latency_s, obstacles)


def tracked(planner, routes, obstacles=None, chunks=8, decisions=None):
    """The poses of a robot that tracks each chunk perfectly."""
    poses, decisions = [np.zeros(4)], [] if decisions is None else decisions
    for _ in range(chunks):
        prompt = prompt_at(poses[-1], (len(poses) - 1) / 10, poses[:-1], obstacles=obstacles)
        decisions.append(planner.decide(prompt, along(routes, prompt.observation)))
        poses += list(decisions[-1].chunk.waypoints[:25])
    return np.array(poses)


def sources(episode):
    return {plan.source for plan in episode.plans}


def warnings(episode):
    return {plan.warning for plan in episode.plans} - {""}


@pytest.mark.parametrize("side", ["y > 0", "y < 0"])
def test_the_look_ahead_picks_a_side_long_before_the_chunk_gets_there(drive, side):
    episode = drive(f"G[0,30](3.2 < x < 3.6 -> {side})", [LEFT, RIGHT], repair=False)
    assert (episode.online_verdict, episode.task_success, warnings(episode)) == ("satisfied", True, set())
    assert (episode.true_poses[30, 1] - episode.true_poses[0, 1] > 0) == (side == "y > 0")


def test_among_sufficient_plans_it_keeps_to_its_side(card):
    planner, first = planner_for(card), prompt_at(np.zeros(4))
    old = planner.decide(first, along([RIGHT] * 2, first.observation)).chunk
    second = prompt_at(old.pose_at(1.0), 1.0, old.pose_at(np.arange(10) / 10))
    for routes in [LEFT, RIGHT], [RIGHT, LEFT]:
        decision = copy.deepcopy(planner).decide(second, along(routes, second.observation))
        assert decision.source == "sampled" and decision.chunk.waypoints[-1, 1] < -0.55


def test_standing_still_does_not_win_by_its_robustness(drive):
    episode = drive("G[0,30](y < 0.85)", [STANDING, LEFT, LEFT, LEFT])
    assert episode.task_success and episode.online_verdict == "satisfied"


def test_a_collision_does_not_buy_robustness(drive):
    episode = drive("G[0,30](-0.3 < y < 0.3)", [THROUGH_THE_BOX, LEFT], stop_on_violation=False, repair=False)
    assert (episode.collided, episode.task_success, episode.online_verdict) == (False, True, "violated")


def test_stops_short_when_every_plan_collides(drive):
    episode = drive(None, [THROUGH_THE_BOX] * 2, repair=False, radius_m=0.3)
    assert not episode.collided and 0.3 < episode.true_poses[-1, 0] < 3.0 and "waited" in sources(episode)
    assert ["scan shows" in text for text in warnings(episode)] == [True]


@pytest.mark.parametrize("spec", ["F[0,20](x > 4.6)", "G[0,30](2 < x < 3 -> y > 0.95)", "G[0,12](x < 2)"])
def test_repair_meets_what_no_candidate_does(drive, spec):
    assert drive(spec, [LEFT], stop_on_violation=False, candidates=1).online_verdict == "violated"
    episode = drive(spec, [LEFT] * 2)
    assert (episode.online_verdict, episode.task_success) == ("satisfied", True) and "repaired" in sources(episode)


def test_waits_rather_than_violate_and_names_the_clause_at_the_start(drive):
    episode = drive("G[0,30](y > -1) and G[0,30](x < 3)", [LEFT] * 2)
    assert (episode.online_verdict, episode.stops) == ("satisfied", []) and 2 < episode.true_poses[:, 0].max() < 3
    assert episode.plans[0].warning.startswith("G[0,30](x < 3) looks out of reach")


@pytest.mark.parametrize(("spec", "stops_short"), [("G[0,30](x < 3)", True), ("G[0,8](x < 1)", False)])
def test_says_whether_waiting_has_cost_the_destination(card, spec, stops_short):
    planner, decisions = planner_for(card, spec, repair=False), []
    tracked(planner, [LEFT] * 2, chunks=12, decisions=decisions)
    assert "waited" in {decision.source for decision in decisions} and decisions[-1].stops_short == stops_short


def test_a_tie_that_is_false_counts_as_a_violation(drive):
    episode = drive("G[0,30](max(3 - x, 0) > 0)", [LEFT] * 2, conditioned=False)
    assert episode.online_verdict == "satisfied" and "out of reach" in episode.plans[0].warning


def test_told_to_continue_it_waits_only_while_the_task_can_still_be_done(drive):
    episode = drive("G[0,30](x < 3)", [LEFT] * 2, stop_on_violation=False)
    assert (episode.online_verdict, episode.task_success) == ("violated", True)


@pytest.mark.parametrize("latency_s", [0.0, 0.5, 1.0])
def test_no_seam_shows_in_the_speed(drive, latency_s):
    asked = []
    episode = drive(None, [LEFT] * 2, latency_s, asked=asked)
    speeds = np.linalg.norm(np.diff(episode.true_poses[10:190, :2], axis=0), axis=1) / 0.1
    assert episode.stops == [] and speeds.min() > 0.19 and np.abs(np.diff(speeds)).max() < 0.03
    assert {len(observation.committed) for observation in asked[1:]} == {round(10 * latency_s)}


def test_a_new_chunk_starts_with_the_committed_motion_even_if_it_turns_away(card):
    planner, first = planner_for(card), prompt_at(np.zeros(4))
    old = planner.decide(first, along([LEFT] * 2, first.observation)).chunk
    second = prompt_at(old.pose_at(2.03), 2.03, old.pose_at(np.arange(20) / 10), latency_s=0.5)
    new, times_s = planner.decide(second, along([RIGHT] * 2, second.observation)).chunk, np.linspace(2.13, 2.43, 4)
    np.testing.assert_allclose(new.pose_at(times_s), old.pose_at(times_s), atol=1e-3)
    assert np.linalg.norm(np.diff(new.waypoints, 2, axis=0), axis=1).max() / 0.01 <= Limits().max_acceleration_mps2


@pytest.mark.parametrize("time_s", [2.0, 5.0])
def test_a_robot_that_was_held_up_is_planned_for_from_where_it_stands(card, time_s):
    planner, first = planner_for(card), prompt_at(np.zeros(4))
    planner.decide(first, along([LEFT] * 2, first.observation))
    wall = np.linspace([0.3, -3, 0], [0.3, 3, 0], 200)
    second = prompt_at(np.zeros(4), time_s, np.zeros((round(10 * time_s), 4)), 1.0, wall)
    waypoints = planner.decide(second, along([LEFT] * 2, second.observation)).chunk.waypoints
    assert not waypoints[:10].any() and waypoints[:, 0].max() < 0.06


@pytest.mark.parametrize(("obstacles", "bends"), [(None, False), (np.zeros((0, 3)), False), (np.full((1, 3), 9), True)])
def test_only_with_a_scan_does_a_repair_leave_the_policys_path(card, obstacles, bends):
    poses = tracked(planner_for(card, "G[0,30](2 < x < 3 -> y > 0.95)"), [LEFT] * 2, obstacles)
    assert (poses[:, 1].max() > 0.85) == bends


def test_a_candidate_that_ends_elsewhere_is_not_turned_into_a_straight_line(card):
    poses = tracked(planner_for(card, "G[0,30](y < 0.5)", repair=False), [STANDING, LEFT, LEFT, LEFT])
    assert poses[:, 0].max() < 0.7


def test_two_ends_that_disagree_are_not_averaged(card):
    assert abs(tracked(planner_for(card), [[(2, 1.2)], [(2, -1.2)]], chunks=1)[-1, 1]) > 0.25


def test_a_point_that_is_already_too_near_excuses_no_other(card):
    poses = tracked(planner_for(card, repair=False), [[(3, 0)]] * 2, np.array([[-0.1, 0, 0], [1.5, 0.15, 0]]))
    assert 0.5 < poses[:, 0].max() < 1.3


def test_a_remembered_point_counts_until_it_is_forgotten():
    obstacles = Obstacles(Selection(memory_s=4), is_flat=False)
    for time_s, points, distance_m in (0, [[0, 0, 0.2]], 0.2), (3, [[5, 5, 5]], 0.2), (6, [[5, 5, 5]], 0.35):
        obstacles.see(np.array(points), time_s)
        assert obstacles.distances_m(np.zeros((1, 3))) == pytest.approx(distance_m)


def test_yaw_goes_the_short_way_through_pi(card):
    prompt = prompt_at(np.array([0, 0, 0, 3.0]))
    proposal = along([LEFT] * 2, prompt.observation)
    for poses, step_s in (proposal.candidates, 0.1), (proposal.lookahead, 1.0):
        poses[..., 3] = wrap_angle(3 + 0.3 * step_s * np.arange(1, 31))
    assert planner_for(card).decide(prompt, proposal).chunk.waypoints[-1, 3] == pytest.approx(3.9, abs=0.02)


def test_drops_candidates_that_disagree_with_themselves_or_are_not_finite():
    proposal = along([LEFT, LEFT, LEFT, RIGHT], Observation(IMAGE, np.zeros(4), 0.0, "go"))
    proposal.lookahead[0], proposal.candidates[1, 3, 0] = proposal.lookahead[3], np.nan
    np.testing.assert_array_equal(consistent(proposal, 10, 0.15).candidates, proposal.candidates[2:])
    with pytest.raises(ChunkError, match="finite"):
        consistent(Proposal(proposal.candidates[1:2], proposal.lookahead[1:2]), 10, 0.15)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.floats(0.01, 5))
def test_any_wish_comes_back_within_the_limits(seed, size_m):
    limits = Limits(max_speed_mps=1, max_climb_mps=0.5, max_acceleration_mps2=2)
    wishes = np.random.default_rng(seed).normal(0, size_m, (3, 60, 4)).cumsum(axis=1)
    velocities = np.diff(Follower(limits, 0.1).follow(wishes, np.zeros(4), np.zeros(4)), axis=1) / 0.1
    assert np.linalg.norm(velocities[..., :2], axis=-1).max() <= 1 and np.abs(velocities[..., 2]).max() <= 0.5
    assert np.linalg.norm(np.diff(velocities[..., :3], axis=1), axis=-1).max() / 0.1 <= 2


@pytest.mark.parametrize(
    "spec",
    [
        "G[0,200](x > 0)",
        "F[50,90] G[1,30](x > y)",
        "(x > -9) U[1,70] (y > 1) or F(z > 0)",
        "G[0,60](x > 0 -> F[5,9] y > 0)",
    ],
)
def test_a_forecast_is_the_robustness_of_the_drive_and_the_rest_after_it(spec):
    poses = np.random.default_rng(0).normal(0, 0.3, (20, 31, 4)).cumsum(axis=1)
    poses[:, :5] = poses[0, :5]
    rested = np.pad(poses, ((0, 0), (0, 2000), (0, 0)), mode="edge")
    forecast = Forecast(Task("a", "go", spec, 3.0, 0.1)).final(poses[0, :5], poses[:, 5:])
    np.testing.assert_allclose(forecast[0], stl.robustness(stl.parse(spec), pose_signals(rested), 0.1))


def test_the_number_of_candidates_settles_within_the_time_and_recovers(card):
    budget = CandidateBudget(64)
    for _ in range(6):
        budget.took(0.5 + 0.05 * budget.candidates, card)
    assert 11 <= budget.candidates <= 18
    budget.took(60.0, card)
    assert budget.candidates == 2
    budget.took(0.01, card)
    assert budget.candidates == 64


def test_latency_that_fewer_candidates_do_not_cure_costs_none(card):
    budget = CandidateBudget(16)
    for _ in range(20):
        budget.took(1.3 + 0.001 * budget.candidates, card)
    assert budget.candidates >= 14


def test_a_robot_selects_only_with_a_scan_or_when_told_to():
    assert Selection().for_robot(has_scan=True, has_lookahead=True).candidates == 16
    assert Selection().for_robot(has_scan=False, has_lookahead=True).candidates == 1
    assert Selection(without_scan=True).for_robot(has_scan=False, has_lookahead=True).candidates == 16
    assert Selection().for_robot(has_scan=True, has_lookahead=False).candidates == 1


def test_one_candidate_stays_one(card):
    budget = CandidateBudget(1)
    budget.took(9.0, card)
    assert budget.candidates == 1


def test_a_prompt_holds_the_history_and_the_scan_in_the_formulas_frame():
    prompter = Prompter(Task("a", "go", None, 30.0, 0.1, origin=(1, 1, 0, np.pi / 2), started_s=100.0))
    for step in range(26):
        prompter.see_pose(np.array([1, 1 + 0.02 * step, 0, np.pi]), 100 + 0.02 * step)
    pose = np.array([1, 1.5, 0, np.pi])
    prompt = prompter.ask(IMAGE, Scan(np.array([[2, 0, 0], [np.nan] * 3]), pose), pose, 100.5, 100.5)
    np.testing.assert_allclose(prompt.history[:, 0], np.arange(5) / 10, atol=0.05)
    np.testing.assert_allclose(prompt.obstacles, [[0.5, 2, 0]], atol=1e-9)


def test_a_dense_cloud_is_thinned_without_losing_a_thin_near_thing():
    cloud = np.random.default_rng(0).uniform([-3, -1, 5], [3, 0, 6], (300_001, 3))  # optical: right, down, ahead
    cloud[1234], cloud[5:9] = (0.2, -0.5, 1), (0, 1, 1)
    scanner = Scanner(position_m=(0.1, 0, 1), rpy_rad=(-np.pi / 2, 0, -np.pi / 2), heights_m=(0.05, 3))
    points = scanner.on_robot(cloud)
    assert len(points) <= MOST_POINTS
    np.testing.assert_allclose(points[points[:, 0].argmin()], [1.1, -0.2, 1.5], atol=1e-9)
