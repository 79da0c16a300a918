"""logic-vla train-mission"""

import json
from pathlib import Path
from typing import Annotated

import typer

from logic_vla.cli.options import AsJson
from logic_vla.extras import needs_extra
from logic_vla_training.commands import RunOption


def train_mission(
    recipe: Annotated[Path, typer.Argument(help="A YAML recipe, or a shipped one's name, such as gridworld.")],
    out: RunOption = None,
    method: Annotated[
        str | None,
        typer.Option(help="subgoals, the default, or paper-ordered, paper-avoidance, known-ordered, known-avoidance."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train a mission agent or the warehouse's grounder, or go on with an interrupted run."""
    with needs_extra("train"):
        from logic_vla_training.missions.pipeline import trained
        from logic_vla_training.missions.recipe import load_recipe

    folder = trained(load_recipe(recipe), method, out or Path("runs") / "missions" / recipe.stem)
    print(json.dumps({"agent": str(folder)}) if as_json else f"The agent is in {folder}")
