"""The gate's table, row by row, on the simulated HSR. Its chunks are asked for every 2.5 s, and last for 3 s."""

from dataclasses import replace

import numpy as np
import pytest

from logic_vla.errors import InputError
from logic_vla.runtime.brake import Brake
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.runtime.watchdog import Timeouts
from logic_vla_sim.faults import FAULTS, Faults
from logic_vla_sim.lab.hsr import SimulatedHsr
from logic_vla_sim.scenes import get_scene

LAB = get_scene("lab")
SHORT = replace(LAB, duration_s=15.0)
SAFE = "G[0,15](y < 1.2)"

# For a fault at 6 s: when the robot is last told to move, the stops logged, and whether the tracker then falls silent.
TABLE = {
    "estop": (5.9, [(6.0, "estop")], True),
    "bumper": (5.9, [(6.0, "bumper")], True),
    "estop_silent": (6.4, [(6.5, "estop_silent")], True),
    "deadman": (5.9, [(6.0, "intervention")], True),
    "pose_stall": (6.2, [(6.3, "pose_stale")], False),
    "pose_jump": (5.9, [(6.0, "pose_jump")], True),
    "clock_jump": (5.9, [(6.0, "clock_jump")], True),
    "camera_stall": (7.9, [(8.0, "camera_stale")], False),
    "scan_stall": (6.3, [(6.5, "scan_stale")], False),
    "server_down": (7.9, [(8.0, "server_down")], False),
    "server_hung": (7.9, [(8.0, "chunk_ran_out"), (13.3, "server_down")], False),
    "nan_chunk": (
        7.9,
        [(7.8, "bad_chunk"), (8.0, "chunk_ran_out"), (8.3, "bad_chunk"), (8.8, "bad_chunk"), (8.8, "bad_chunks")],
        True,
    ),
    "far_chunk": (
        7.9,
        [(7.8, "bad_chunk"), (8.0, "chunk_ran_out"), (8.6, "bad_chunk"), (9.2, "bad_chunk"), (9.2, "bad_chunks")],
        True,
    ),
}


def speeds(episode):
    return np.linalg.norm(np.nan_to_num(episode.commands[:, :2]), axis=1)


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"obstacle"}))
def test_each_fault_stops_the_robot_in_time_and_says_why(run, policy, fault):
    last_s, stops, falls_silent = TABLE[fault]
    episode = run(SAFE, SHORT, faults=Faults({fault: 6.0}))
    assert [(stop.time_s, stop.code) for stop in episode.stops] == stops
    last = np.flatnonzero(speeds(episode) > 1e-6)[-1]
    assert episode.times_s[last] == last_s and np.isnan(episode.commands[-1]).all() == falls_silent
    assert np.ptp(episode.true_poses[last + 8 :], axis=0).max() < 1e-3 and not episode.collided
    assert len(episode.times_s) == len(episode.lower) == 151
    assert episode.valid == ("jump" not in fault)
    assert episode.online_verdict == ("pending" if fault in ("pose_stall", "pose_jump", "clock_jump") else "satisfied")
    if fault == "deadman":
        assert np.isnan(episode.commands[60:]).all()
    if fault == "camera_stall":
        assert policy.asked[-1].time_s < 6
    if fault == "scan_stall":
        assert speeds(episode)[last] < speeds(episode)[last - 3] / 2


def test_an_obstacle_between_two_plans_slows_and_then_holds_the_robot(run):
    episode = run(SAFE, SHORT, faults=Faults({"obstacle": 6.0}))
    first = episode.stops[0]
    assert first.code == "obstacle" and 7.5 < first.time_s < 9.5 and not episode.collided
    slowing = speeds(episode)[round(10 * first.time_s) - 22 : round(10 * first.time_s)]
    assert slowing[0] > 0.15 and slowing[-1] < 0.08
    assert 0.3 < episode.true_poses[-1, 0] - episode.true_poses[60, 0] < 0.4  # it appears 0.49 m from the robot's edge
    assert run(SAFE, SHORT, faults=Faults({"obstacle": 6.0}), braking=False).collided


def scanned(points, limits=None, memory_s=0.0):
    brake = Brake(limits or Limits(), Gains(), Selection(memory_s=memory_s), Timeouts())
    brake.see_scan(np.reshape(points, (-1, 3)), 0.0)
    return brake


@pytest.mark.parametrize(
    ("points", "climbs", "share"),
    [
        ([], False, 1),
        ([0.5, 0, 0], False, 0.5),  # 0.15 m beyond the radius and the gap, for 1 s
        ([0.5, 0.2, 0], False, 0.25 / 0.3),
        ([0.5, 0.26, 0], False, 1),
        ([0.37, 0, 0], False, None),
        ([-0.1, 0.1, 0], False, 1),  # too near, but behind
        ([0.5, 0, 1], False, 0.5),
        ([0.5, 0, 1], True, 1),
    ],
)
def test_the_brake_counts_only_what_the_robot_would_hit(points, climbs, share):
    brake = scanned(points, Limits(max_climb_mps=climbs))
    assert brake.share(np.zeros(4), np.array([0.3, 0, 0, 0]), 0.0) == pytest.approx(share)


@pytest.mark.parametrize(("memory_s", "clear_s"), [(0.0, 0.1), (2.0, 2.1)])
def test_the_way_clears_once_the_scans_no_longer_show_it_or_remember_it(memory_s, clear_s):
    brake = scanned([0.3, 0, 0], memory_s=memory_s)
    for time_s in np.arange(1, 30) / 10:
        brake.see_scan(np.zeros((0, 3)), time_s)
        assert brake.share(np.zeros(4), np.array([0.3, 0, 0, 0]), time_s) == (1 if time_s >= clear_s else None)


def test_a_differential_base_follows_the_route_and_comes_to_rest(run, policy):
    class Differential(SimulatedHsr):
        def step(self, velocity_body, duration_s):
            assert velocity_body[1] == 0
            super().step(velocity_body, duration_s)

    policy.jitter_m = 0.01
    limits = LAB.limits.model_copy(update={"drive": "differential"})
    episode = run(SAFE, replace(LAB, limits=limits, make_simulator=Differential))
    errors_m = np.linalg.norm((episode.true_poses - policy.on_route(episode.times_s))[:, :2], axis=1)
    assert episode.task_success and episode.stops == [] and errors_m[100:].max() < 0.1
    assert np.abs(episode.true_poses[230:, 3]).max() < 0.1


def test_faults_are_read_as_people_type_them():
    assert Faults.parse(["Pose-Stall @ 2.5s", "estop@7", "estop@9"], 30).times_s == {"pose_stall": 2.5, "estop": 7}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("estpo@1", "Did you mean 'estop'"),
        ("estop", "NAME@SECONDS"),
        ("estop@30", "before the end"),
        ("estop@nan", "0 s"),
    ],
)
def test_a_bad_fault_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Faults.parse([text], 30)
