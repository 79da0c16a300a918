import json
import shutil

import numpy as np
import pytest

from logic_vla.errors import InputError
from logic_vla.policy.inference import load_policy
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe


@pytest.fixture(scope="module")
def train(tiny_recipe, tmp_path_factory):
    def run(folder, **changes):
        return Run(load_recipe(tiny_recipe("lab", tmp_path_factory.mktemp("recipe"), **changes)), folder).checkpoint()

    return run


@pytest.fixture(scope="module")
def finished(train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("finished"))


def test_the_recipe_makes_a_checkpoint_that_describes_itself(finished):
    card = load_policy(finished).card
    assert card.instructions == ("Navigate to the cabinets.",)
    assert card.trained_in_simulation
    assert card.lookahead_stride * card.chunk_length * card.period_s == pytest.approx(30)
    assert set(card.formulas.thresholds) == {"x", "y"}


def test_a_changed_recipe_names_the_stale_stages_and_removes_nothing(train, finished):
    with pytest.raises(InputError, match=r"other settings for sft\. .*made: \S+/sft \S+/checkpoint$"):
        train(finished.parent, sft={"steps": 5})
    assert (finished / "policy.json").exists()


def test_a_run_folder_of_release_0_1_is_finished_to_the_same_weights(train, finished, tmp_path):
    run = shutil.copytree(finished.parent, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint", "methods"))
    for path in run.glob("*/*.npz"):
        arrays = {
            name: array for name, array in np.load(path).items() if name not in ("layouts", "frame_shift", "groups")
        }
        np.savez(path, **arrays | {"format_version": 1})
    record = json.loads((run / "run.json").read_text())
    for part in "model", "rollouts", "preference", "smooth":
        del record["recipe"][part]
    (run / "run.json").write_text(json.dumps(record))
    again = train(run)
    for name in "base.safetensors", "adapter.safetensors":
        assert (again / name).read_bytes() == (finished / name).read_bytes()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sft": {"stpes": 3}}, "sft.stpes"),
        ({"base": {"steps": 0}}, "base.steps"),
        ({"demos": {"other_layouts": 2}}, "lab has only layout 0"),
        ({"bank": {"grammar": None, "families": {"a": {"templates": ["G[0,5](p)"]}}}}, "leave out the one in"),
        ({"bank": {"grammar": None, "families": {"a": {"templates": ["F(p)"], "held_out": ["F(p)"]}}}}, "both among"),
        ({"bank": {"grammar": None}}, "either a grammar or families"),
        ({"bank": {"grammar": None, "families": {"a": {"templates": ["G(d)"]}}}}, "needs regions"),
        ({"bank": {"grammar": None, "families": {"a": {"templates": ["G(p"]}}}}, "template 'G.p' cannot be read"),
        ({"bank": {"grammar": None, "families": {"a": {"templates": ["G(not p)"]}}}}, "A template has only"),
        ({"bank": {"grammar": {"formula": ["{sdie}"], "side": ["y > 0"]}}}, "no rule 'sdie'. Did you mean 'side'"),
        ({"bank": {"grammar": {"formula": ["not {formula}"]}}}, "uses itself"),
        ({"bank": {"grammar": {"formula": ["G[0,5](w > 0)"]}}}, "grammar gave .* no signal 'w'"),
        ({"bank": {"grammar": {"formula": ["F[0,31](x > 0)"]}}}, "looks past the demos' 30 s"),
        ({"bank": {"grammar": {"formula": ["F[0,1](x > 4)"]}}}, "only 0 have"),
    ],
)
def test_a_bad_recipe_names_its_cause(train, tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, **changes)


def test_a_recipe_that_extends_another_changes_only_what_it_gives(tiny_recipe, tmp_path):
    parent, child = load_recipe(tiny_recipe("lab", tmp_path)), tmp_path / "child.yaml"
    child.write_text("extends: recipe.yaml\nseed: 3\nsft: {steps: 9}\nadapter: {ranks: {expert: 32}}")
    assert load_recipe(child) == parent.model_copy(
        update={"seed": 3, "sft": parent.sft.model_copy(update={"steps": 9})}
    )
    child.write_text("extends: child.yaml")
    with pytest.raises(InputError, match="child.yaml extends itself"):
        load_recipe(child)


@pytest.mark.parametrize("record", ['{"a":', "[]"])
def test_a_damaged_run_record_is_named(train, tmp_path, record):
    (tmp_path / "run.json").write_text(record)
    with pytest.raises(InputError, match=r"Cannot go on from .*run\.json"):
        train(tmp_path)
