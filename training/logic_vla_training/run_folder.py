"""Keeps a run folder from mixing the work of two recipes."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from logic_vla.data.atomic import replacing
from logic_vla.data.yaml_files import FirstVersion
from logic_vla.errors import InputError, validation_summary
from logic_vla_training.recipe import Recipe

# These may change in the middle of a run, as when it moves to a smaller GPU.
_ONLY_FOR_MEMORY = {
    part: {"micro_batch", "gradient_checkpointing"}
    for part in ("pretrained", "base", "encoder", "sft", "preference", "smooth")
}


class _Record(BaseModel):
    format_version: FirstVersion
    recipe: Recipe
    episodes: list[tuple[str, int]] = []  # the task and length of each in the dataset, which may grow
    duration_s: float | None = None  # of a task, which the bank's own formulas may lengthen


def claim(run: Path, recipe: Recipe, episodes: list[tuple[str, int]], duration_s: float) -> None:
    """Records the recipe, unless the folder holds work that this recipe would not have made."""
    record, stages = run / "run.json", _dependencies(recipe)
    if record.exists():
        try:
            earlier = _Record.model_validate_json(record.read_bytes())
        except ValidationError as error:
            raise InputError(
                f"Cannot go on from {record}: {validation_summary(error)}. Choose another --out."
            ) from None
        before, now = (one.model_dump(exclude=_ONLY_FOR_MEMORY) for one in (earlier.recipe, recipe))
        changed = {part for part in now if before[part] != now[part]}
        changed |= (
            {"dataset"} if earlier.episodes != episodes or earlier.duration_s not in (None, duration_s) else set()
        )
        if stale := [str(run / stage) for stage, parts in stages.items() if parts & changed and (run / stage).exists()]:
            raise InputError(
                f"{run} was started with other settings for {', '.join(sorted(changed))}. "
                f"Choose another --out, or remove what they made: {' '.join(stale)}"
            )
    elif taken := [stage for stage in stages if (run / stage).exists()]:
        raise InputError(f"{run} is not a training run, but holds {taken[0]}. Choose another --out.")
    with replacing(record) as draft:
        fields = _Record(format_version=1, recipe=recipe, episodes=episodes, duration_s=duration_s)
        draft.write_text(fields.model_dump_json(indent=1), encoding="utf-8")


def claim_weights(stage: Path, sha256: str) -> None:
    """Keeps a stage's half-trained adapters on the published weights that they were started on."""
    record = stage / "weights.sha256"
    if record.exists() and record.read_text(encoding="utf-8") != sha256:
        raise InputError(f"{stage} was started on other published weights. Put those back, or choose another --out.")
    with replacing(record) as draft:
        draft.write_text(sha256, encoding="utf-8")


def _dependencies(recipe: Recipe) -> dict[str, set[str]]:
    """The parts of the recipe that each folder's files depend on."""
    demos = {"scene", "seed", "interface", "demos", "dataset"}
    base = demos | {"model", "pretrained", "start_from", "held_out_share", "base"}
    bank = (base if recipe.rollouts else demos) | {"rollouts", "bank"}
    encoder = bank | {"model", "pretrained", "adapter", "encoder"}
    sft = base | encoder | {"sft"}
    return {
        "demos": demos,
        "base": base,
        "rollouts": base | {"rollouts"},
        "bank": bank,
        "encoder": encoder,
        "sft": sft,
        "preference": sft | {"preference"},
        "checkpoint": sft | {"preference"},
        "methods/base": base,
        "methods/sft": sft,
        "methods/ipo": sft | {"preference"},
        "methods/smooth-1x": sft | {"smooth"},
        "methods/smooth-2x": sft | {"smooth"},
        "methods/random-encoder": sft - {"encoder"},
        "methods/text/sft": sft - {"encoder"},
        "methods/text/preference": sft - {"encoder"} | {"preference"},
        "methods/text/checkpoint": sft - {"encoder"} | {"preference"},
    }
