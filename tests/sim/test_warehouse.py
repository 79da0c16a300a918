import hashlib
import json
from dataclasses import asdict, fields
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from logic_vla.data.archive import save_arrays
from logic_vla.data.demos import RECOVERY_S, Demos
from logic_vla.errors import InputError
from logic_vla_sim.scenes import get_scene
from logic_vla_sim.warehouse import airframe, camera
from logic_vla_sim.warehouse.drone import SimulatedDrone, draw_start
from logic_vla_sim.warehouse.expert import fly
from logic_vla_sim.warehouse.layout import TARGET_OF_TASK, centre, get_layout
from logic_vla_sim.warehouse.props import Lighting, props

BENCHMARK = range(10)
FORKLIFT, BARREL = "Fly to the forklift.", "Fly to the orange barrel."
CARD = SimpleNamespace(period_s=0.1, image_size=32, chunk_length=30, lookahead_stride=5)


def started(layout=0, task=FORKLIFT, seed=0):
    drone = SimulatedDrone(layout)
    drone.reset(task, np.random.default_rng(seed))
    return drone


def hold(drone, velocity, seconds):
    """The true pose after each period of the flight controller."""
    poses = [drone.true_pose()]
    for _ in range(round(seconds / 0.02)):
        drone.step(np.array(velocity, float), 0.02)
        poses.append(drone.true_pose())
    return np.array(poses)


def speeds(poses, period_s):
    return np.linalg.norm(np.diff(poses[..., :3], axis=-2), axis=-1) / period_s


@cache
def flight(layout, task, seed):
    drone = started(layout, task, seed)
    return fly(drone, task, np.random.default_rng([seed, 1])), drone.task_success()


@pytest.fixture(scope="module")
def demos():
    record = get_scene("warehouse", 2).record_demo
    return Demos.join([record(task, CARD, 0.1, np.random.default_rng(1)) for task in (FORKLIFT, BARREL)])


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def test_the_benchmarks_layouts_never_change():
    """Trained policies and published figures rest on these places and looks."""
    layouts = [get_layout(number) for number in BENCHMARK]
    looks = [
        (prop.label, prop.shape, np.rint(1e6 * np.r_[prop.centre, prop.half_size, prop.rgb]).astype(int).tolist())
        for layout in layouts
        for prop in props(layout)
    ]
    assert (digest([asdict(layout) for layout in layouts]), digest(looks)) == ("c192e886234e", "4501ef82f8a3")


def test_a_number_always_gives_the_same_layout_and_no_two_are_alike():
    assert get_layout.__wrapped__(1234) == get_layout(1234)
    assert len({get_layout(number).targets["forklift"] for number in BENCHMARK}) == 10


def test_there_is_no_negative_layout():
    with pytest.raises(InputError, match="numbered from 0"):
        get_scene("warehouse", -1)


def test_targets_stand_6_to_14_m_away():
    for layout in map(get_layout, range(30)):
        distances_m = [np.linalg.norm((centre(box) - layout.hover)[:2]) for box in layout.targets.values()]
        assert len(distances_m) == 6 and min(distances_m) > 5.99 and max(distances_m) < 14.01


def test_starts_fill_the_half_metre_around_the_hover_point():
    layout, rng = get_layout(0), np.random.default_rng(0)
    starts = np.array([draw_start(layout, rng) for _ in range(1000)])
    distances_m = np.linalg.norm(starts[:, :3] - layout.hover, axis=1)
    assert 0.49 < distances_m.max() <= 0.5 and np.mean(distances_m < 0.25) == pytest.approx(1 / 8, abs=0.04)
    np.testing.assert_allclose(started().true_pose(), starts[0])


def test_it_hovers_where_it_starts():
    poses = hold(started(), [0, 0, 0, 0], 3)
    np.testing.assert_allclose(poses[-1], poses[0], atol=1e-6)


def test_commands_are_in_the_frame_of_its_heading():
    drone = started()
    hold(drone, [0, 0, 0, 1], 1.5)
    hold(drone, [0, 0, 0, 0], 1)
    start, *_, end = hold(drone, [1, 0, 0, 0], 1)
    assert start[3] > 1.3
    assert np.arctan2(end[1] - start[1], end[0] - start[0]) == pytest.approx(start[3], abs=0.02)


@pytest.mark.parametrize("command", [(-99, 0, 0, 0), (0, 99, 0, 0), (0, 0, 99, 0), (9, -9, 3, 0), (0, 99, 0, 99)])
def test_a_held_command_never_takes_it_past_the_speed_limit(command):
    assert 1.8 < speeds(hold(started(), command, 1.6), 0.02).max() <= 2.5


def test_changing_commands_overshoot_the_speed_limit_by_less_than_a_tenth():
    fastest = 0
    for seed in range(60):
        drone, rng = started(seed=seed), np.random.default_rng(seed)
        for _ in range(10):
            poses = hold(drone, rng.normal(0, [10, 10, 3, 3]), rng.uniform(0.1, 1.5))
            if drone._collided:
                break
            fastest = max(fastest, speeds(poses, 0.02).max())
    assert 2.3 < fastest <= 2.5


def test_a_full_reversal_in_a_climbing_turn_overshoots_the_speed_limit_only_a_little():
    drone, turn = started(), [((-9, -9, 9, -9), 1.5), ((0, -9, 0, 0), 0.2), ((9, 0, 9, 9), 0.24)]
    fastest = max(speeds(hold(drone, command, seconds), 0.02).max() for command, seconds in turn)
    assert fastest < 2.6


def test_it_tilts_to_accelerate_and_levels_out_at_speed():
    def forward_tilt_deg():
        w, x, y, z = drone._placement()[3:]
        return np.degrees(np.arcsin(2 * (x * z + w * y)))

    drone = started()
    assert speeds(hold(drone, [1.5, 0, 0, 0], 0.04), 0.02).max() < 0.01
    hold(drone, [1.5, 0, 0, 0], 0.2)
    assert forward_tilt_deg() > 15
    hold(drone, [1.5, 0, 0, 0], 1.5)
    assert abs(forward_tilt_deg()) < 2


def test_the_floor_stops_it():
    drone = started()
    assert not drone.bumper_pressed()
    poses = hold(drone, [0, 0, -1, 0], 4)
    assert drone.bumper_pressed() and poses[-1, 2] == pytest.approx(airframe.RADIUS_M, abs=0.01)


def test_touching_the_target_rules_out_success_for_good():
    drone = started()
    assert not drone.task_success()
    fly(drone, FORKLIFT, np.random.default_rng(0))
    assert drone.task_success()
    towards = centre(drone.layout.targets["forklift"]) - drone.true_pose()[:3]
    for _ in range(50):
        drone.step(np.array([0.3, 0, 0.3 * towards[2] / np.hypot(*towards[:2]), 0]), 0.1)
        if drone.bumper_pressed():
            break
    assert drone.bumper_pressed()
    hold(drone, [0, 0, 0.3, 0], 1)
    assert drone.layout.has_arrived(FORKLIFT, drone.true_pose()[:3])
    assert not drone.bumper_pressed() and not drone.task_success()


@pytest.mark.parametrize("task", TARGET_OF_TASK)
def test_the_expert_succeeds_in_every_benchmark_layout(task):
    for layout in BENCHMARK:
        poses, succeeded = flight(layout, task, layout)
        assert succeeded and poses.shape == (161, 4) and speeds(poses, 0.1).max() <= 2.5


def test_the_expert_varies_its_route_height_speed_and_pauses():
    poses = np.array([flight(0, FORKLIFT, seed)[0] for seed in range(40)])
    layout = get_layout(0)
    line = (centre(layout.targets["forklift"]) - layout.hover)[:2]
    leftwards_m = (poses[..., :2] - layout.hover[:2]) @ [-line[1], line[0]] / np.linalg.norm(line)
    assert leftwards_m.max() > 1.5 and leftwards_m.min() < -1.5
    assert poses[..., 2].min() < 1 and poses[..., 2].max() > 3.5

    speed = speeds(poses, 0.1)
    assert speed.max(axis=1).min() < 1.5 and speed.max() > 2.1
    moving = [np.flatnonzero(row > 0.3) for row in speed]
    assert np.ptp([steps[-1] for steps in moving]) > 50
    paused = [row[steps[0] : steps[-1]].min() < 0.1 for row, steps in zip(speed, moving, strict=True)]
    assert 0.2 < np.mean(paused) < 0.8


@pytest.mark.parametrize("layout", BENCHMARK)
def test_the_expert_reaches_the_barrel_through_the_corridor(layout):
    positions, corridor = flight(layout, BARREL, layout)[0][:, :3], get_layout(layout).corridor
    abreast = positions[(corridor.low[0] < positions[:, 0]) & (positions[:, 0] < corridor.high[0])]
    assert np.ptp(abreast[:, 0]) > 2.5
    assert ((corridor.low < abreast) & (abreast < corridor.high)).all()


@pytest.mark.parametrize("number", BENCHMARK)
def test_each_target_shows_from_the_hover_point_and_the_barrel_from_the_corridor(number, monkeypatch):
    layout, lighting = get_layout(number), Lighting.draw(np.random.default_rng(0))
    geoms, labels = camera._geom_fields(number), [prop.label for prop in props(layout)]

    def pixels_of(name, position):
        pictures = []
        for hidden in None, name:
            colours = geoms["geom_rgba"].copy()
            colours[[index for index, label in enumerate(labels) if label == hidden]] = 0
            monkeypatch.setattr(camera, "_geom_fields", lambda _, colours=colours: geoms | {"geom_rgba": colours})
            pictures.append(camera.view(number, lighting, np.array([*position, 0])))
        return np.any(pictures[0] != pictures[1], axis=-1).sum()

    for name in layout.targets.keys() - {"barrel"}:
        assert pixels_of(name, layout.hover) >= 6, name
    assert pixels_of("corridor_rack_0", layout.hover) + pixels_of("corridor_rack_1", layout.hover) > 100
    assert pixels_of("barrel", centre(layout.corridor)) > 100


def test_the_actions_of_a_shifted_frame_lead_from_it_back_to_the_demo(demos):
    from logic_vla.policy.transforms import demo_actions

    frames = np.flatnonzero(np.linalg.norm(demos.frame_shift[:, :3], axis=1) > 0.2)
    assert len(frames) > 5 and not demos.frame_shift[demos.frame_step == 0].any()
    demo, step = demos.frame_demo[frames], demos.frame_step[frames]
    seen_from = demos.poses[demo, step] + demos.frame_shift[frames]
    np.testing.assert_allclose(demos.frame_pose[frames], seen_from, atol=0.1)

    waypoints = seen_from[:, None] + demo_actions(CARD, demos, frames)[..., :4]
    on_demo = demos.poses[demo[:, None], np.minimum(step[:, None] + np.arange(1, 31), 160)]
    rejoined = round(RECOVERY_S / 0.1) - 1
    np.testing.assert_allclose(waypoints[:, 0] - on_demo[:, 0], demos.frame_shift[frames], rtol=0.01)
    np.testing.assert_allclose(waypoints[:, rejoined:], on_demo[:, rejoined:], atol=1e-9)
    assert get_layout(2).clearance_m(waypoints[..., :3].reshape(-1, 3)).min() > airframe.RADIUS_M


def test_demos_come_back_from_their_file(demos, tmp_path):
    demos.save(tmp_path / "demos.npz")
    loaded = Demos.load(tmp_path / "demos.npz")
    np.testing.assert_equal(asdict(loaded), asdict(demos))
    assert list(loaded.groups) == [(2, FORKLIFT), (2, BARREL)]


def test_a_file_of_format_1_loads_as_layout_0_without_shifts(demos, tmp_path):
    first_fields = {field.name for field in fields(Demos)} - {"layouts", "frame_shift"}
    save_arrays(tmp_path / "old.npz", 1, {name: getattr(demos, name) for name in first_fields})
    loaded = Demos.load(tmp_path / "old.npz")
    assert loaded.layouts.tolist() == [0, 0]
    np.testing.assert_array_equal(loaded.frame_shift, np.zeros_like(demos.frame_shift))
    np.testing.assert_array_equal(loaded.frame_image, demos.frame_image)
