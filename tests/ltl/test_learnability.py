import itertools

import cv2
import numpy as np
import pytest

from logic_vla import ltl
from logic_vla.errors import InputError
from logic_vla.ltl.learnability import finite_horizon, sweep
from logic_vla.ltl.learnability.product import best_satisfaction, product, satisfaction
from logic_vla.ltl.learnability.temporal_difference import LEARNERS, SCHEMES, learned_policy
from logic_vla.ltl.learnability.worlds import grid, twins

EVENTUALLY = ltl.parse("F h")


@pytest.mark.parametrize("p", [0.1, 1e-6])
def test_the_twins_want_opposite_actions(p):
    for world, expected in zip(twins(p), ([1, 0, 0.5], [0, 1, 0.5]), strict=True):
        problem = product(world, EVENTUALLY)
        policies = (np.tile(shares, (3, 1)) for shares in ([1.0, 0.0], [0.0, 1.0], [0.5, 0.5]))
        assert [satisfaction(problem, policy) for policy in policies] == pytest.approx(expected)


def test_the_grids_goal_is_eight_moves_away():
    best = [best_satisfaction(product(grid(0.6), ltl.parse(f"F{window} goal"))) for window in ("[0,7]", "[0,8]", "")]
    assert best == pytest.approx([0, 0.6**8, 1])


def test_the_reductions_reward_is_one_on_just_the_paths_that_satisfy():
    world = twins(0.3)[0]
    problem, steps = finite_horizon.reduction(world, ltl.parse("X g & F[0,3] h"))
    assert steps == 3
    for path in itertools.product(np.ndindex(2, 2), repeat=steps):
        state, places, total = 0, [0], 0
        for step in path:
            total, state = total + problem.rewards[state][step], problem.successors[state][step]
            places.append(world.successors[places[-1]][step])
        assert total == (places[1] == 0 and 1 in places)
    with pytest.raises(InputError, match="no horizon"):
        finite_horizon.reduction(world, EVENTUALLY)


@pytest.mark.parametrize(("scheme", "learner"), list(itertools.product(SCHEMES, LEARNERS)))
def test_each_learner_learns_a_common_step_and_not_a_rare_one(scheme, learner):
    def mean_value(p):
        rng, problems = np.random.default_rng(0), [product(world, EVENTUALLY) for world in twins(p)] * 5
        return np.mean(
            [satisfaction(m, learned_policy(m, 20_000, rng, scheme=scheme, learner=learner)) for m in problems]
        )

    assert mean_value(0.1) >= 0.9 and mean_value(1e-7) == pytest.approx(0.5)


def test_the_pac_learners_certificate_holds_and_shrinks_whatever_the_chance():
    rng = np.random.default_rng(0)
    for p in 0.1, 0.02, 1e-6:
        reduced = finite_horizon.reduction(twins(p)[1], ltl.parse("F[0,3] h"))
        for samples in 10, 1000, 400_000:
            policy, epsilon = finite_horizon.learn(reduced, samples, rng)
            assert best_satisfaction(reduced.problem) - satisfaction(reduced.problem, policy) <= epsilon
        assert epsilon < 0.1


def test_the_estimate_runs_until_its_error_is_small():
    rng = np.random.default_rng(0)
    share, error, runs = sweep.share_of(lambda _: rng.random() < 0.3, 0.01)
    assert share == pytest.approx(0.3, abs=0.03) and error <= 0.01 and runs == pytest.approx(2100, rel=0.1)


def test_the_command_shows_growth_for_the_unbounded_formula_alone(logic_vla, tmp_path, monkeypatch):
    small = sweep.EXPERIMENTS["twins"]._replace(chances=[0.1, 0.001], samples=[10, 100, 1000, 3000, 20_000])
    monkeypatch.setitem(sweep.EXPERIMENTS, "twins", small)
    curves = logic_vla("learnability", "--standard-error", 0.05, "--json", "--plot", tmp_path / "a.png").json["curves"]
    needed = {(each["formula"], each["learner"], each["p"]): each["samples_needed"] for each in curves}
    assert needed["F h", "q-learning", 0.001] > max(small.floor(0.001), 20 * needed["F h", "q-learning", 0.1])
    assert needed["F[0,10] h", "pac", 0.001] <= needed["F[0,10] h", "pac", 0.1] < 1000
    assert cv2.imread(str(tmp_path / "a.png")).std() > 10
    assert (
        "sarsa, hahn"
        in logic_vla("learnability", "--standard-error", 0.25, "--learner", "SARSA", "--scheme", "all").out
    )
    assert "Did you mean 'sarsa'" in logic_vla("learnability", "--learner", "sars").err
