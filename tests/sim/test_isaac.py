"""The adapter against the fake in conftest.py. These say nothing of how Isaac Sim itself behaves."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pxr import Usd, UsdLux

from logic_vla.data.yaml_files import load_yaml
from logic_vla.errors import InputError
from logic_vla.nodes.config import RobotConfig
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Proposal
from logic_vla.runtime.selection import Selection
from logic_vla_sim.commands import export_usd
from logic_vla_sim.isaac.stage import SUN
from logic_vla_sim.rollout import Rollouts, Trial
from logic_vla_sim.scenes import get_scene
from logic_vla_sim.warehouse.expert import fly

IN_MUJOCO = get_scene("warehouse", 4)
TASK = "Fly to the orange barrel."


@pytest.fixture(scope="module")
def stage_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("isaac") / "warehouse.usd"
    export_usd(path, layout=4)
    return path


@pytest.fixture
def scene(isaac, stage_file):
    return isaac.adapter.isaac_scene(stage_file)


def started(scene, seed=0):
    drone = scene.make_simulator()
    drone.reset(TASK, np.random.default_rng(seed))
    return drone


def climbing_policy():
    card = PolicyCard(
        scene="warehouse",
        trained_in_simulation=True,
        instructions=IN_MUJOCO.tasks,
        frame=IN_MUJOCO.frame,
        camera=IN_MUJOCO.camera,
        image_size=32,
        period_s=0.1,
        chunk_length=30,
        lookahead_stride=5,
        duration_s=16.0,
        formulas=None,
    )

    def propose_batch(observations, *_):
        chunks = [np.linspace(seen.pose, [*seen.pose[:2], 3, 0], 30)[None] for seen in observations]
        return [Proposal(chunk, chunk) for chunk in chunks]

    return SimpleNamespace(card=card, noise_source=lambda seed: None, propose_batch=propose_batch)


def test_on_the_same_physics_it_flies_as_the_mujoco_drone_does(scene):
    drones = started(scene), started(IN_MUJOCO)
    np.testing.assert_allclose(*(fly(drone, TASK, np.random.default_rng(1)) for drone in drones), atol=1e-4)
    np.testing.assert_allclose(*(drone.measured_pose() for drone in drones), atol=1e-4)
    assert scene.layout == 4 and drones[0].task_success()


def test_a_collision_rules_out_success_until_the_next_reset(scene):
    drone = started(scene)
    drone.step(np.array([0, 0, -1.0, 0]), 3)
    assert drone.bumper_pressed()
    drone.step(np.array([0, 0, 1.0, 0]), 1.5)
    fly(drone, TASK, np.random.default_rng(1))
    assert drone.layout.has_arrived(TASK, drone.true_pose()[:3])
    assert not drone.bumper_pressed() and not drone.task_success()

    drone.step(np.array([-2.0, 0, 1, 1]), 0.3)
    drone.reset(TASK, np.random.default_rng(0))
    drone.step(np.zeros(4), 1)
    np.testing.assert_allclose(drone.true_pose(), started(IN_MUJOCO).true_pose(), atol=1e-4)
    fly(drone, TASK, np.random.default_rng(1))
    assert drone.task_success()


def test_a_picture_is_of_the_present_and_takes_no_simulated_time(scene):
    drone = started(scene)
    for _ in range(2):
        pose, image = drone.true_pose(), drone.image_rgb()
        assert (image.shape, image.dtype, image[0, 0, 0]) == ((128, 128, 3), np.uint8, round(50 * pose[2]))
        np.testing.assert_array_equal(drone.true_pose(), pose)
        drone.step(np.array([0, 0, 1.0, 0]), 1)


def test_each_episode_has_its_own_light(isaac, scene):
    colours = set()
    for seed in 0, 1, 0:
        started(scene, seed)
        colours.add(tuple(UsdLux.LightAPI.Get(isaac.stage, SUN).GetColorAttr().Get()))
    assert len(colours) == 2


def test_a_camera_that_stays_dark_is_an_error(isaac, scene):
    isaac.camera_works = False
    with pytest.raises(InputError, match="no picture"):
        started(scene).image_rgb()


def test_rollouts_run_one_episode_at_a_time(scene):
    def run(scene, **options):
        trials = [Trial(scene, TASK, "F[0,16](z > 2.9)", (0, number)) for number in range(2)]
        return list(
            Rollouts(climbing_policy(), 0.0, True, Selection(candidates=1), **options).run(trials, conditioned=False)
        )

    for here, there in zip(run(scene, batch_episodes=1), run(IN_MUJOCO), strict=True):
        assert here.result.verdict == there.result.verdict == "satisfied"
        assert here.result.lower == pytest.approx(there.result.lower, abs=1e-3)
    with pytest.raises(InputError, match="batch_episodes=1"):
        run(scene)


def test_it_refuses_a_file_that_is_not_an_exported_stage(isaac, tmp_path):
    Usd.Stage.CreateNew(str(tmp_path / "empty.usda")).Save()
    for name, cause in ("absent.usda", "no USD file"), ("empty.usda", "lacks the drone"):
        with pytest.raises(InputError, match=cause):
            isaac.adapter.isaac_scene(tmp_path / name)


def test_without_isaac_sim_the_import_says_what_to_start(monkeypatch):
    monkeypatch.setitem(sys.modules, "isaacsim", None)
    with pytest.raises(InputError, match="Start isaacsim.SimulationApp"):
        importlib.import_module("logic_vla_sim.isaac.drone")


def test_the_bridges_config_has_the_scenes_limits_and_gains():
    config = load_yaml(Path(__file__).parents[2] / "config" / "isaac.yaml", RobotConfig)
    assert (config.limits, config.gains) == (IN_MUJOCO.limits, IN_MUJOCO.gains)
    assert config.topics.cmd_vel.startswith("/isaac/")  # which no real base listens to
