from types import SimpleNamespace

import numpy as np
import pytest

from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla_sim.scenes import get_scene

LAB = get_scene("lab")


@pytest.fixture
def hsr():
    simulator = LAB.make_simulator()
    simulator.reset(LAB.tasks[0], np.random.default_rng(1))
    return simulator


def drive(hsr, velocity, seconds):
    poses = [hsr.true_pose()]
    for _ in range(round(seconds / 0.01)):
        hsr.step(np.array(velocity, float), 0.01)
        poses.append(hsr.true_pose())
    return np.array(poses)


def test_the_base_lags_and_saturates(hsr):
    speed = np.linalg.norm(np.diff(drive(hsr, [-1, 2, 0, 0], 1.5)[:, :2], axis=0), axis=1) / 0.01
    assert speed[14] == pytest.approx(0.33 * (1 - np.exp(-1)), rel=0.05)
    assert speed[-1] == pytest.approx(0.33, rel=0.001)


def test_commands_are_in_the_bodys_frame(hsr):
    drive(hsr, [0, 0, 0, 1], 1.5)
    drive(hsr, [0, 0, 0, 0], 1)
    start, *_, end = drive(hsr, [0.3, 0, 0, 0], 1)
    assert np.arctan2(end[1] - start[1], end[0] - start[0]) == pytest.approx(start[3], abs=0.01)
    assert start[3] > 1.3


def test_driving_straight_hits_the_table(hsr):
    yaw = hsr.true_pose()[3]
    poses = drive(hsr, [0.3 * np.cos(yaw), -0.3 * np.sin(yaw), 0, 0], 6)
    assert hsr.bumper_pressed() and not hsr.task_success()
    assert poses[-1, 0] == pytest.approx(1.3 - 0.22, abs=0.01)


def test_starts_and_pose_noise_stay_in_their_ranges(hsr):
    starts, errors = [], []
    for seed in range(200):
        hsr.reset(LAB.tasks[0], np.random.default_rng(seed))
        hsr.step(np.zeros(4), 0.1)
        starts.append(hsr.true_pose())
        errors.append(hsr.measured_pose() - hsr.true_pose())
    np.testing.assert_allclose(np.abs(starts).max(axis=0), [0.15, 0.15, 0, np.radians(10)], rtol=0.05)
    np.testing.assert_allclose(np.std(errors, axis=0)[:2], 0.0104, rtol=0.2)


def test_the_camera_sees_the_table_move_right_as_the_robot_moves_left(hsr):
    def table_column():
        red, _, blue = np.moveaxis(hsr.image_rgb().astype(int), -1, 0)
        return np.nonzero(red > 2.8 * blue)[1].mean()

    before = table_column()
    drive(hsr, [0, 0.3, 0, 0], 1)
    assert table_column() > before + 10


def test_demos_cover_the_four_routes_and_the_range_of_speeds():
    card = SimpleNamespace(duration_s=30, period_s=0.1, chunk_length=30, image_size=64)
    demos = Demos.join([LAB.record_demo(LAB.tasks[0], card, 0.02, np.random.default_rng(seed)) for seed in range(60)])
    x, y = demos.poses[..., 0], demos.poses[..., 1]
    sides = [np.sign(y[np.arange(60), (x > centre).argmax(axis=1)]) for centre in (1.6, 3.4)]
    assert len(set(zip(*sides, strict=True))) == 4
    arrival_s = (x > 4.6).argmax(axis=1) / 10
    assert 15.5 < arrival_s.min() < 18 and 26 < arrival_s.max() < 29
    assert np.abs(x[:, -1] - 4.9).max() < 0.2
    np.testing.assert_allclose(demos.frame_pose, demos.poses[demos.frame_demo, demos.frame_step], atol=0.06)


def test_an_unknown_scene_names_the_near_one():
    with pytest.raises(InputError, match="Did you mean 'lab'"):
        get_scene("Lab")


def test_the_lab_has_one_layout():
    with pytest.raises(InputError, match="only layout 0"):
        get_scene("lab", 1)
