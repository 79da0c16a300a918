from pathlib import Path

import pytest

from logic_vla.errors import InputError
from logic_vla_training.grammar import Grammar
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe


def test_training_refuses_an_unbounded_formula_before_it_writes_anything(tmp_path):
    recipe = load_recipe(Path(__file__).parents[2] / "training" / "recipes" / "lab.yaml")
    bank = recipe.bank.model_copy(update={"grammar": Grammar.model_validate({"formula": ["G(y > 0)"]})})
    with pytest.raises(InputError, match=r"no amount of training .* such as: G\[0,30\]\(y > 0\)"):
        Run(recipe.model_copy(update={"bank": bank}), tmp_path / "run")
    assert not (tmp_path / "run").exists()
