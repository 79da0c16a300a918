from pathlib import Path

import pytest
import torch
import yaml

from logic_vla.errors import InputError
from logic_vla.policy.inference import load_policy
from logic_vla_training import loop, pipeline
from logic_vla_training.recipe import load_recipe

LAB_RECIPE = Path(__file__).parents[2] / "training" / "recipes" / "lab.yaml"
TINY = {
    "demos": {"count": 12, "frame_share": 0.03},
    "bank": {"size": 20, "least_demos": 1},
    "base": {"steps": 4, "batch": 4},
    "encoder": {"steps": 4, "batch": 4, "demos_per_step": 4},
    "sft": {"steps": 4, "batch": 4},
}


def tiny_recipe(folder, **changes):
    fields = yaml.safe_load(LAB_RECIPE.read_text())
    for part, values in [*TINY.items(), *changes.items()]:
        fields[part] |= values
    (folder / "recipe.yaml").write_text(yaml.safe_dump(fields))
    return load_recipe(folder / "recipe.yaml")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return pipeline.train(tiny_recipe(folder), folder / "run")


def test_the_recipe_makes_a_checkpoint_that_describes_itself(unbroken):
    card = load_policy(unbroken).card
    assert card.instructions == ("Navigate to the cabinets.",)
    assert card.trained_in_simulation
    assert card.lookahead_stride * card.chunk_length * card.period_s == pytest.approx(30)
    assert set(card.formulas.thresholds) == {"x", "y"}


def test_a_run_killed_in_every_stage_matches_an_unbroken_one(unbroken, tmp_path, monkeypatch):
    backward, calls = torch.Tensor.backward, []

    def dying_backward(loss):
        calls.append(loss)
        if len(calls) % 4 == 0:
            raise KeyboardInterrupt
        backward(loss)

    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(torch.Tensor, "backward", dying_backward)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            pipeline.train(tiny_recipe(tmp_path), tmp_path / "run")
    resumed = pipeline.train(tiny_recipe(tmp_path), tmp_path / "run")
    assert len(calls) == 12 + 3  # no step that was saved is taken again
    for path in unbroken.iterdir():
        assert (resumed / path.name).read_bytes() == path.read_bytes(), path.name


def test_a_changed_recipe_names_the_stale_stages_and_removes_nothing(unbroken, tmp_path):
    with pytest.raises(InputError, match=r"other settings for sft\. .*made: \S+/sft \S+/checkpoint$"):
        pipeline.train(tiny_recipe(tmp_path, sft={"steps": 5}), unbroken.parent)
    assert (unbroken / "policy.json").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sft": {"stpes": 3}}, "sft.stpes"),
        ({"base": {"steps": 0}}, "base.steps"),
        ({"bank": {"grammar": {"formula": ["{sdie}"], "side": ["y > 0"]}}}, "no rule 'sdie'. Did you mean 'side'"),
        ({"bank": {"grammar": {"formula": ["not {formula}"]}}}, "uses itself"),
        ({"bank": {"grammar": {"formula": ["G[0,5](w > 0)"]}}}, "grammar gave .* no signal 'w'"),
        ({"bank": {"grammar": {"formula": ["F[0,31](x > 0)"]}}}, "looks past the demos' 30 s"),
        ({"bank": {"grammar": {"formula": ["F[0,1](x > 4)"]}}}, "only 0 have"),
    ],
)
def test_a_bad_recipe_names_its_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        pipeline.train(tiny_recipe(tmp_path, **changes), tmp_path / "run")


@pytest.mark.parametrize("record", ['{"a":', "[]"])
def test_a_damaged_run_record_is_named(tmp_path, record):
    (tmp_path / "run.json").write_text(record)
    with pytest.raises(InputError, match=r"Cannot go on from .*run\.json"):
        pipeline.train(tiny_recipe(tmp_path), tmp_path)
