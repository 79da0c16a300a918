import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.distance import pdist

from logic_vla.errors import InputError
from logic_vla.ltl.missions import read_mission
from logic_vla_sim.missions.episodes import Episodes
from logic_vla_sim.missions.flatworld import FlatWorld
from logic_vla_sim.missions.gridworld import GridWorld

ROWS = np.arange(50)


def started(kind):
    world = kind(len(ROWS))
    world.reset(ROWS, np.random.default_rng(0))
    assert (world.true_letters(ROWS) == 5).all()
    return world


@pytest.mark.parametrize("name", ["GridWorld", "FlatWorld"])
def test_each_is_a_gymnasium_environment_that_shows_only_pixels(name):
    environment = gymnasium.make(f"logic_vla_sim.environment:logic_vla/{name}-v0", tasks="avoidance").unwrapped
    check_env(environment, skip_render_check=True)
    image, info = environment.reset(seed=0)
    assert image.shape == (56, 56, 3) and set(info) == {"formula"} and " U " in info["formula"]
    with pytest.raises(InputError, match="An action is"):
        environment.step([np.nan, 0])


def test_the_grid_has_two_of_each_item_and_its_picture_follows_the_agent_round_the_edge():
    world = started(GridWorld)
    assert all(np.bincount(cells.ravel()).tolist() == [2] * 5 + [39] for cells in world.cells)
    first = world.images(ROWS)
    world.step(ROWS, np.zeros(len(ROWS), int))
    np.testing.assert_array_equal(world.images(ROWS)[:, :, :24], np.roll(first, 8, axis=1)[:, :, :24])
    for _ in range(6):
        world.step(ROWS, np.zeros(len(ROWS), int))
    np.testing.assert_array_equal(world.images(ROWS), first)


def test_flatworlds_discs_never_overlap_and_its_walls_stop_the_agent():
    world = started(FlatWorld)
    assert min(pdist(centres).min() for centres in world.centres) > 1.4
    before = world.positions.copy()
    world.step(ROWS, np.tile([9.0, 0.0], (len(ROWS), 1)))
    np.testing.assert_allclose(world.positions[:, 0], np.minimum(before[:, 0] + 0.08, 2))


@pytest.mark.parametrize(("beside", "reward"), [("egg", 1), ("lava", -1), ("door", 0)])
def test_the_reward_is_the_machines_output(beside, reward):
    episodes, only = Episodes("gridworld", 1, 1), ROWS[:1]
    episodes.begin(only, [read_mission("!lava U egg", GridWorld.symbols)], np.random.default_rng(0))
    row, column = episodes.world.positions[0]
    episodes.world.cells[0, row - 1, column] = GridWorld.symbols.index(beside)
    rewards, ended = episodes.step(only, np.array([0]))
    assert (rewards[0], ended[0]) == (reward, reward != 0)
