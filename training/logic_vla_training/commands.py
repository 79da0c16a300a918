"""logic-vla collect, bank, train and eval"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import AsJson, RegionsPath
from logic_vla.data.shipped import RECIPES, checkpoint_folder, shipped_settings
from logic_vla.errors import InputError
from logic_vla.extras import needs_extra
from logic_vla_sim.commands import (
    CandidatesOption,
    CheckpointOption,
    LatencyOption,
    RepairOption,
    SceneOption,
    SeedOption,
)

if TYPE_CHECKING:
    from logic_vla_training.pipeline import Run

RecipeArgument = Annotated[Path, typer.Argument(help="A YAML recipe, or a shipped one's name, such as lab.")]
RunOption = Annotated[Path | None, typer.Option(help="Run folder. Default: runs/ and the recipe's name.")]


def collect(
    recipe: RecipeArgument,
    out: RunOption = None,
    rollouts: Annotated[
        bool, typer.Option("--rollouts", help="Also roll out the base, training it if need be.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Record a recipe's scripted demos, and rollouts of its STL-blind base."""
    run = _open_run(recipe, out)
    if rollouts and run.recipe.rollouts is None:
        raise InputError(f"--rollouts needs a `rollouts` section in {recipe}, such as  rollouts: {{count: 500}}")
    demos = run.demos()
    counts = {
        "recorded demos" if run.recipe.dataset else "scripted demos": len(demos.poses),
        "layouts": len(set(demos.layouts.tolist())),
        "frames": len(demos.frame_step),
    }
    del demos  # the base loads its own
    if rollouts:
        counts["successful rollouts"] = sum(len(shard.poses) for shard in run.rollouts())
    _print_counts(run, counts, as_json)


def bank(
    source: Annotated[Path, typer.Argument(metavar="DATASET|RECIPE", help="A dataset's folder, or a YAML recipe.")],
    formula: Annotated[list[str] | None, typer.Option(help="One of yours, or a .stl file. May be repeated.")] = None,
    formulas: Annotated[Path | None, typer.Option(help="A campaign's file, or text with one on each line.")] = None,
    regions: RegionsPath = None,
    out: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """Propose formulas that a dataset's demos can teach, and say which of yours lack demos.

    With a recipe, also draw its formulas, label its demos and rollouts, and pair satisfying with violating ones.
    """
    with needs_extra("train"):
        from logic_vla_training.review import review_source
        from logic_vla_training.review_tables import review_lines

    if not (source.exists() or str(source) in shipped_settings(RECIPES)):
        raise InputError(f"There is no dataset or recipe {source}.")
    if source.is_dir() and out:
        raise InputError("--out is a recipe's run folder. For a dataset, bank writes nothing.")
    review = review_source(source, formula or [], formulas, regions)
    fields = {"review": asdict(review)} if review else {}
    if review and not as_json:
        print("\n".join(review_lines(review)))
    if source.is_dir():
        if as_json:
            print(json.dumps(fields))
        return
    run = _open_run(source, out)
    lessons = run.lessons
    counts = {
        "formula groups": len(lessons.bank.texts),
        "distinct formulas": len(set(lessons.bank.texts.tolist())),
        "satisfying demos": sum(map(len, lessons.satisfying)),
        "pairs": sum(map(len, lessons.pairs.values())),
    }
    _print_counts(run, counts, as_json, **fields)


def train(
    recipe: RecipeArgument,
    out: RunOption = None,
    method: Annotated[
        str,
        typer.Option(help="logic-vla, or a comparison: base, sft, ipo, smooth-1x, smooth-2x, random-encoder, text."),
    ] = "logic-vla",
    as_json: AsJson = False,
) -> None:
    """Run a training recipe, or go on with an interrupted run of it."""
    checkpoint = _open_run(recipe, out, method).checkpoint(method)
    _say(json.dumps({"checkpoint": str(checkpoint)}) if as_json else f"The checkpoint is in {checkpoint}")


def evaluate(
    scene: SceneOption,
    split: Annotated[list[str] | None, typer.Option(help="May be repeated. Default: the published splits.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, max=10_000, help="For each entry. Default: the split's.")] = None,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    latency: LatencyOption = 0.3,
    candidates: CandidatesOption = None,
    repair: RepairOption = True,
    braking: Annotated[bool, typer.Option(help="Slow and hold for what the scan shows in the way.")] = True,
    base: Annotated[bool, typer.Option(help="Also score the STL-blind base.")] = True,
    base_candidates: Annotated[int, typer.Option(min=1, max=64, help="Above 1, the formula chooses among them.")] = 1,
    wrong_images: Annotated[bool, typer.Option("--wrong-images", help="Show the camera another layout.")] = False,
    int8: Annotated[bool, typer.Option("--int8", help="Quantise the policy, as `serve --int8` does.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score a policy and its STL-blind base on a scene's frozen formulas."""
    from rich.console import Console

    with needs_extra("train"):
        from logic_vla_sim.policy_source import PolicySource
        from logic_vla_training.entries import chosen_splits
        from logic_vla_training.evaluation import Evaluation
        from logic_vla_training.processes import group, leave
        from logic_vla_training.score_tables import score_tables

    group()  # picks the GPU that the policy will load on
    splits = chosen_splits(scene, split)
    source = PolicySource(checkpoint_folder(checkpoint, scene), int8, tune_threads=True)
    options = trials, base, wrong_images, candidates, base_candidates, repair, braking
    scores = Evaluation(scene, source, latency, seed, *options).scores(splits)
    if as_json:
        _say(json.dumps([score.model_dump() for score in scores], indent=1))
    else:
        leave(lambda: Console().print(*score_tables(scores)))


def _open_run(recipe: Path, out: Path | None, method: str | None = None) -> "Run":
    with needs_extra("train"):
        from logic_vla_training.methods import get_method
        from logic_vla_training.pipeline import Run
        from logic_vla_training.recipe import load_recipe

    loaded = load_recipe(recipe)
    if method is not None:
        get_method(loaded, method)  # refuses an unknown one before the folder is made
    return Run(loaded, out or Path("runs") / recipe.stem)


def _say(text: str) -> None:
    """A command's last word: once, however many processes there are."""
    from logic_vla_training.processes import leave

    leave(lambda: print(text))


def _print_counts(run: "Run", counts: dict[str, int], as_json: bool, **fields: object) -> None:
    if as_json:
        named = {name.replace(" ", "_"): count for name, count in counts.items()}
        _say(json.dumps({"run": str(run.folder), **named, **fields}))
    else:
        _say(f"{run.folder} holds {', '.join(f'{count:,} {name}' for name, count in counts.items())}.")
