import numpy as np
import pytest

from logic_vla.data.poses import rotate
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.task import Task
from logic_vla.runtime.tracker import Gains, Limits, Tracker

STEPS_S = 0.1 * np.arange(1, 31)[:, None]
UNLIMITED = Limits(max_speed_mps=9, max_climb_mps=9, max_acceleration_mps2=99, max_yaw_acceleration_radps2=99)


def test_waypoint_i_is_due_i_plus_one_periods_after_the_observation():
    chunk = Chunk("a", 5.0, 0.1, STEPS_S * [1, 0, 0, 0])
    np.testing.assert_allclose(chunk.pose_at([0.0, 5.1, 6.25, 8.0, 99.0])[:, 0], [0.1, 0.1, 1.25, 3.0, 3.0])
    assert chunk.end_s == pytest.approx(8.0)


@pytest.mark.parametrize(("time_s", "fitted"), [(1.45, slice(11, 17)), (0.0, slice(0, 6)), (3.0, slice(24, 30))])
def test_velocity_is_the_slope_that_polyfit_finds(time_s, fitted):
    waypoints = np.random.default_rng(0).normal(0, 0.1, (30, 4))
    expected = np.polyfit(STEPS_S[fitted, 0], waypoints[fitted], 1)[0]
    np.testing.assert_allclose(Chunk("a", 0.0, 0.1, waypoints).velocity_around(time_s, 0.5), expected)


@pytest.mark.parametrize(
    "waypoints", [np.zeros((30, 3)), np.zeros((1, 4)), np.zeros(0), np.full((30, 4), np.nan), np.full((30, 4), np.inf)]
)
def test_rejects_misshapen_and_non_finite_waypoints(waypoints):
    with pytest.raises(ChunkError):
        Chunk("a", 0.0, 0.1, waypoints)


def test_on_the_path_the_command_is_its_velocity_in_the_body_frame():
    chunk = Chunk("a", 0.0, 0.1, STEPS_S * [0.2, 0, 0.1, 0] + [0, 0, 0, np.pi / 2])
    command = Tracker(UNLIMITED, Gains()).command(chunk, chunk.pose_at(1.0), 1.0)
    np.testing.assert_allclose(command, [0, -0.2, 0.1, 0], atol=1e-9)


def test_turns_the_short_way_through_pi():
    yaws = (3.0 + 0.2 * STEPS_S + np.pi) % (2 * np.pi) - np.pi
    command = Tracker(UNLIMITED, Gains()).command(
        Chunk("a", 0, 0.1, yaws * [0, 0, 0, 1]), np.array([0, 0, 0, -3.1]), 0.7
    )
    assert command[3] == pytest.approx(0.2 + 1.5 * (3.14 - (2 * np.pi - 3.1)))


def test_wild_waypoints_never_break_a_limit():
    rng, tracker, velocities = np.random.default_rng(0), Tracker(Limits(), Gains()), [np.zeros(4)]
    for _ in range(20):
        chunk, pose = Chunk("a", 0.0, 0.1, rng.normal(0, 3, 4) + rng.normal(0, 0.1, (30, 4))), rng.normal(size=4)
        velocities += [rotate(tracker.command(chunk, pose, time_s), pose[3]) for time_s in STEPS_S[:15, 0]]
    velocities, changes = np.array(velocities), np.diff(velocities, axis=0)
    assert np.linalg.norm(velocities[:, :2], axis=1).max() == pytest.approx(0.33)
    assert np.linalg.norm(changes[:, :3], axis=1).max() == pytest.approx(0.08)
    assert np.abs(velocities[:, 2:]).max(axis=0) == pytest.approx([0, 1.0])
    assert np.abs(changes[:, 3]).max() == pytest.approx(0.2)


def test_an_origin_moves_and_turns_the_frame():
    task = Task("a", "go", None, 30, 0.1, origin=(2.0, 1.0, 0.0, np.pi / 2))
    np.testing.assert_allclose(task.local(np.array([1.0, 3.0, 0.5, np.pi])), [2, 1, 0.5, np.pi / 2])
