"""The rows of the paper's tables, as changes to a recipe."""

from dataclasses import dataclass

from logic_vla.errors import InputError, choices_hint
from logic_vla.policy.checkpoint import Adapter
from logic_vla_training.recipe import Recipe

MAIN = "logic-vla"
_SMOOTH_FACTORS = {"smooth-1x": 1, "smooth-2x": 2}
METHODS = (MAIN, "base", "sft", "ipo", *_SMOOTH_FACTORS, "random-encoder", "text")


@dataclass(frozen=True)
class Method:
    name: str
    recipe: Recipe  # with only the stages that it runs
    shares_sft: bool  # whether its first stage is the main method's


def get_method(recipe: Recipe, name: str) -> Method:
    changes: dict[str, object] = {"smooth": None}
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {choices_hint(name, METHODS)}")
    if name not in (MAIN, "ipo", "text"):
        changes["preference"] = None
    if name == "ipo":
        if recipe.preference is None:
            raise InputError("The method ipo needs a `preference` section in the recipe.")
        changes["preference"] = recipe.preference.model_copy(update={"clearance_weight": 0.0})
    if name in _SMOOTH_FACTORS:
        if recipe.smooth is None:
            raise InputError(f"The method {name} needs a `smooth` section in the recipe.")
        changes["smooth"] = recipe.smooth.model_copy(update={"weight": _SMOOTH_FACTORS[name] * recipe.smooth.weight})
    if name == "text":
        if not (recipe.model.formula_words or recipe.pretrained):
            raise InputError("The method text needs a base that knows a formula's words: set model.formula_words.")
        changes["adapter"] = Adapter(ranks=recipe.adapter.ranks, encoder=None)
    if name in ("text", "random-encoder"):
        changes["encoder"] = None
    return Method(name, recipe.model_copy(update=changes), shares_sft="encoder" not in changes)
