"""`bank` on a user's dataset, their own formulas in a recipe, and a start from a shipped base."""

from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from logic_vla import stl
from logic_vla.data.lerobot_writer import writing_dataset
from logic_vla.data.poses import pose_signals
from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.runtime.admission import admit
from logic_vla_training.foundation import new_checkpoint
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe

RECIPE = Path(__file__).parents[2] / "training" / "recipes" / "nano-hsr.yaml"
TIMES_S = np.arange(61) / 10
# Six demos swing 1 m to the left on their way to x = 6, and four to the right.
POSES = np.array(
    [
        np.column_stack([TIMES_S, side * np.sin(TIMES_S * np.pi / 6), 0 * TIMES_S, 0 * TIMES_S])
        for side in [1] * 6 + [-1] * 4
    ]
)
LEFT, NEAR_DOOR = "G[0,8](2 < x < 4 -> y > 0)", "F[0,6](dist(door) < 0.5)"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    with writing_dataset(folder) as writer:
        for number, poses in enumerate(POSES):
            writer.add("Go to the door.", ((np.zeros((16, 16, 3), np.uint8), pose) for pose in poses), str(number))
    return folder


@pytest.fixture
def regions(tmp_path):
    (tmp_path / "regions.yaml").write_text("door: {center: [3, -1], radius: 0.2}")
    return tmp_path / "regions.yaml"


@pytest.fixture
def run(dataset, tmp_path):
    def run(bank=(), **changes):
        stages = dict.fromkeys(["base", "encoder", "sft"], {"steps": 1, "batch": 2})
        fields = {"extends": str(RECIPE), "dataset": {"path": str(dataset), "frame_share": 0.1}} | stages | changes
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(fields | {"bank": {"size": 14, **dict(bank)}}))
        return Run(load_recipe(tmp_path / "mine.yaml"), tmp_path / "run")

    return run


def test_bank_proposes_what_the_demos_split_and_says_what_each_own_formula_lacks(logic_vla, dataset, regions, tmp_path):
    (tmp_path / "mine.txt").write_text(f"# Mine\n{NEAR_DOOR}\n\nG[0,6](y > 2)  # never\nG[0,6](y < 2)\n")
    arguments = "--formula", LEFT, "--formulas", tmp_path / "mine.txt", "--regions", regions, "--json"
    review = logic_vla("bank", dataset, *arguments).json["review"]
    [task] = review["tasks"]
    counts = [(own["satisfying"], own["violating"], own["lacks"]) for own in task["own"]]
    assert counts == [(6, 4, ""), (4, 6, ""), (0, 10, "satisfying"), (10, 0, "violating")] and review["duration_s"] == 8
    rested = pose_signals(np.pad(POSES, [(0, 0), (0, 20), (0, 0)], "edge"))
    formulas = [stl.parse(one["formula"], {"door": stl.Ball((3, -1), 0.2)}) for one in task["proposed"]]
    assert sorted((stl.robustness(formulas, rested, 0.1) > 0).sum(axis=1)) == [4, 6]  # each way to split them, once


@pytest.mark.parametrize(
    ("formula", "cause"), [("G(y > 0)", "G[0,6](y > 0)"), ("speed < 1", "no signal 'speed'"), (NEAR_DOOR, "door")]
)
def test_bank_names_a_formula_that_no_demos_could_teach(logic_vla, dataset, formula, cause):
    ran = logic_vla("bank", dataset, "--formula", formula)
    assert ran.status == 2 and cause in ran.err


def test_own_formulas_fill_their_share_of_the_bank_and_the_policy_takes_them(run, regions):
    bank = {"formulas": [LEFT, NEAR_DOOR], "regions": str(regions), "own_share": 0.5}
    started = run(bank, adapter={"encoder": {"regions": True}})
    assert np.isin(started.lessons.bank.texts, bank["formulas"]).mean() == pytest.approx(0.5, abs=0.05)
    card = Checkpoint.load(started.checkpoint()).transforms.card
    assert card.duration_s == 8 and admit(card, "Go to the door.", NEAR_DOOR, {"door": stl.Ball((3, -1), 0.2)}) == []
    regions.write_text("door: {center: [3, 1], radius: 0.2}")
    with pytest.raises(InputError, match="other settings for bank"):
        run(bank, adapter={"encoder": {"regions": True}})


def test_an_own_formula_without_demos_is_refused_before_training(run, tmp_path):
    with pytest.raises(InputError, match=r"clearly satisfying demos, such as G\[0,6\]\(y > 2\)"):
        run({"size": 0, "formulas": [LEFT, "G[0,6](y > 2)"]}).checkpoint()
    assert not (tmp_path / "run" / "base").exists()


def test_start_from_takes_the_base_and_its_words_but_no_formula_weights(run):
    started, shipped = run(), Checkpoint.load(shipped_checkpoint("lab"))
    new = new_checkpoint(
        started.recipe, shipped.transforms.card.model_copy(update={"instructions": ("To bed.",)}), started.demos()
    )
    assert new.adapter is None and torch.equal(
        new.network.pi05.action_out_proj.weight, shipped.network.pi05.action_out_proj.weight
    )
    vectors = [
        one.network.pi05.get_input_embeddings().weight[one.transforms.tokenizer.token_to_id("to")]
        for one in (new, shipped)
    ]
    assert torch.equal(*vectors)
    with pytest.raises(InputError, match="`model` and `interface` must be"):
        run(model={"width": 32}).base()
