from pathlib import Path

import numpy as np

from logic_vla.runtime.admission import policy_graph
from logic_vla_training.entries import chosen_splits
from logic_vla_training.grammar import Grid
from logic_vla_training.recipe import load_recipe

BANK = load_recipe(Path(__file__).parents[2] / "training" / "recipes" / "lab.yaml").bank


def numbers(texts):
    """Each threshold with its signal, and each deadline."""
    nodes = [node for text in texts for node in policy_graph(text)]
    deadlines = {("deadline", node.window_s[1]) for node in nodes if node.kind.value == "eventually"}
    return deadlines | {(node.signal, node.threshold) for node in nodes if node.signal}


def test_the_unseen_split_shares_no_threshold_with_the_bank():
    rng = np.random.default_rng(0)
    drawn = numbers({BANK.grammar.draw(rng) for _ in range(2000)})
    [unseen] = chosen_splits("lab", ["unseen"])
    assert len(unseen.entries) == 20
    assert len(drawn) > 150
    assert not drawn & numbers(entry.formula for entry in unseen.entries)


def test_a_grid_reaches_both_ends_and_nothing_between_its_steps():
    rng, grid = np.random.default_rng(0), Grid(low=-0.3, high=0.3, step=0.1)
    assert {str(grid.draw(rng)) for _ in range(200)} == {"-0.3", "-0.2", "-0.1", "0.0", "0.1", "0.2", "0.3"}


def test_clearly_satisfying_demos():
    settings = BANK.model_copy(update={"least_margin": 0.1, "ample_margin": 0.3})

    def kept(*robustness):
        return [robustness[index] for index in settings.clearly_satisfying(np.array(robustness))]

    assert kept(-1, 0.2, 0.3, 0.5, 0.7, 0.9) == [0.3, 0.5, 0.7, 0.9]
    assert kept(-1, 0.11, 0.15, 0.2) == [0.15, 0.2]
    assert kept(0.01, 0.02, 0.03, 0.1) == [0.1]
    assert kept(-1, 0) == []
