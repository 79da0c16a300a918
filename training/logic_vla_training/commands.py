"""logic-vla train and logic-vla eval"""

import json
from pathlib import Path
from typing import Annotated

import typer

from logic_vla.errors import needs_extra
from logic_vla_sim.commands import CheckpointOption, JsonOption, LatencyOption, SceneOption, SeedOption


def train(
    recipe: Annotated[Path, typer.Argument(help="A YAML recipe, such as training/recipes/lab.yaml.")],
    out: Annotated[Path | None, typer.Option(help="Run folder. Default: runs/ and the recipe's name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a training recipe, or go on with an interrupted run of it."""
    with needs_extra("train"):
        from logic_vla_training import pipeline
        from logic_vla_training.recipe import load_recipe

    checkpoint = pipeline.train(load_recipe(recipe), out or Path("runs") / recipe.stem)
    print(json.dumps({"checkpoint": str(checkpoint)}) if as_json else f"The checkpoint is in {checkpoint}")


def evaluate(
    scene: SceneOption,
    split: Annotated[list[str] | None, typer.Option(help="May be repeated. Default: the published splits.")] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="For each formula.")] = 15,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    latency: LatencyOption = 0.3,
    as_json: JsonOption = False,
) -> None:
    """Score a policy and its STL-blind base on a scene's frozen formulas."""
    from rich.console import Console

    with needs_extra("train"):
        from logic_vla_sim.rollout import open_rollouts
        from logic_vla_training import evaluation

    with open_rollouts(scene, checkpoint, latency, stop_on_violation=False) as rollouts:
        scores = evaluation.evaluate(rollouts, evaluation.load_entries(scene, split), trials, seed)
    if as_json:
        print(json.dumps([score.model_dump() for score in scores], indent=1))
    else:
        for score in scores:
            Console().print(evaluation.score_table(score))
