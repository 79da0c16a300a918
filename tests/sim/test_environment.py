from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from logic_vla.data.poses import rotate
from logic_vla.errors import InputError
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.expert import fly

WAREHOUSE = "logic_vla_sim.environment:logic_vla/Warehouse-v0"
LAB = "logic_vla_sim.environment:logic_vla/Lab-v0"
TASK = "Fly to the forklift."


def play(env, act, **options):
    """Returns the rewards, the last observation and the last info."""
    (seen, _), rewards, terminated = env.reset(seed=0, options=options), [], False
    while not terminated:
        seen, reward, terminated, truncated, info = env.step(np.asarray(act(seen), np.float32))
        assert seen in env.observation_space and not truncated
        rewards.append(reward)
    return rewards, seen, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), [(WAREHOUSE, {"layout": None, "formula": "G(z > 1)"}), (LAB, {})])
def test_it_passes_gymnasiums_checker(name, options):
    check_env(gymnasium.make(name, **options).unwrapped)


@pytest.mark.parametrize(
    ("formula", "verdict", "reward"),
    [
        (None, None, 1),
        ("F[0,16](dist(forklift) < 1) and G(z > 0.5)", "satisfied", 1),
        ("G[0,16](dist(forklift) > 2)", "violated", 0),
        ("G[0,20](z > 0.5)", "pending", 0),
    ],
)
def test_the_last_step_rewards_the_task_and_the_formula_together(formula, verdict, reward):
    route = fly(SimulatedDrone(2), TASK, np.random.default_rng(0))
    env = gymnasium.make(WAREHOUSE, layout=2, task=TASK, formula=formula, image_size=16)

    def follow(seen):
        aim = route[min(round(10 * float(seen["time"][0])) + 6, 160)]
        return rotate(1.5 * (aim - seen["pose"]), -seen["pose"][3]) / env.unwrapped.full_speed

    rewards, seen, info = play(env, follow)
    assert rewards == [0] * 159 + [reward] and seen["time"] == 16
    assert (info.get("verdict"), info["task_success"], info["is_success"]) == (verdict, True, reward)


@pytest.mark.parametrize(("formula", "verdict"), [("G(z > 1)", "violated"), ("G(z < 4)", "pending")])
def test_a_collision_ends_the_episode_and_leaves_the_rest_unknown(formula, verdict):
    env = gymnasium.make(WAREHOUSE)
    rewards, _, info = play(env, lambda _: [0, 0, -1, 0], formula=formula)
    assert len(rewards) < 20 and not any(rewards)
    assert (info["collided"], info["task_success"], info["verdict"]) == (True, False, verdict)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(4, np.float32))


def test_options_last_one_episode_and_what_is_left_open_is_drawn():
    env = gymnasium.make(WAREHOUSE, layout=None)
    seen, info = env.reset(seed=0, options={"layout": 77, "task": TASK})
    assert (info, seen["task"]) == ({"layout": 77, "task": TASK}, 3)
    infos = [env.reset()[1] for _ in range(60)]
    assert {info["layout"] for info in infos} == set(range(10)) and len({info["task"] for info in infos}) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "Fly to the forklift"}, "Did you mean 'Fly to the forklift.'"),
        ({"layout": -1}, "numbered from 0"),
        ({"formula": "G(speed < 1)"}, "speed"),
        ({"formula": "G(dist(crane) > 1)"}, "crane"),
        ({"formula": "G[0.01,0.02](z > 1)"}, "sample"),
    ],
)
def test_bad_options_are_refused_at_once(options, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(WAREHOUSE, **options)
    with pytest.raises(InputError, match=cause):
        gymnasium.make(WAREHOUSE).reset(options=options)


def test_an_unknown_option_and_a_bad_action_are_refused():
    env = gymnasium.make(WAREHOUSE).unwrapped
    with pytest.raises(InputError, match="Did you mean 'formula'"):
        env.reset(options={"formulas": "G(z > 1)"})
    env.reset()
    for action in [0, 0, 0], [np.nan, 0, 0, 0]:
        with pytest.raises(InputError, match="four finite numbers"):
            env.step(np.array(action))


@pytest.mark.parametrize(("mode", "vector_kwargs"), [("sync", {}), ("async", {"context": "spawn"})])
def test_each_of_a_vector_is_the_environment_alone(mode, vector_kwargs):
    options, dive = {"layout": None, "formula": "G(z > 1)"}, np.array([0, 0, -1, 0], np.float32)
    with closing(gymnasium.make_vec(WAREHOUSE, 2, mode, vector_kwargs, **options)) as envs:
        envs.reset(seed=[0, 1])
        for _ in range(20):
            together, _, terminated, _, infos = envs.step(np.array([dive, 0 * dive]))
            if terminated[0]:
                break
        assert envs.step(np.zeros((2, 4), np.float32))[0]["time"][0] == 0
    _, alone, info = play(gymnasium.make(WAREHOUSE, **options), lambda _: dive)
    np.testing.assert_equal({name: values[0] for name, values in together.items()}, alone)
    assert (infos["verdict"][0], infos["upper"][0]) == ("violated", info["upper"])
    assert infos["_verdict"].tolist() == [True, False]
