"""Closed-loop scores of a policy and of its STL-blind base, on the formulas frozen in entries/."""

import zlib
from collections.abc import Sequence
from importlib.resources import files

import yaml
from pydantic import BaseModel
from rich.table import Table
from rich.text import Text

from logic_vla.data.runs import EpisodeResult
from logic_vla.errors import InputError, choices_hint
from logic_vla.report.progress import progress_bar
from logic_vla_sim.rollout import Rollouts


class Split(BaseModel, frozen=True, extra="forbid"):
    name: str
    published: bool  # the others are for tuning
    task: str
    formulas: list[str]


class Tally(BaseModel, frozen=True):
    trials: int
    passed: int  # satisfied and arrived, without a collision
    satisfied: int
    arrived: int
    collided: int

    @staticmethod
    def of(results: Sequence[EpisodeResult]) -> "Tally":
        return Tally(
            trials=len(results),
            passed=sum(result.passed for result in results),
            satisfied=sum(result.verdict == "satisfied" for result in results),
            arrived=sum(result.task_success for result in results),
            collided=sum(result.collided for result in results),
        )


class Comparison(BaseModel, frozen=True):
    policy: Tally
    blind_base: Tally


class SplitScore(BaseModel, frozen=True):
    split: str
    total: Comparison
    formulas: dict[str, Comparison]


def load_entries(scene: str, names: Sequence[str] | None) -> list[Split]:
    stored = yaml.safe_load((files("logic_vla_training") / "entries" / f"{scene}.yaml").read_bytes())
    splits = {fields["name"]: Split.model_validate(fields) for fields in stored["splits"]}
    for name in names or ():
        if name not in splits:
            raise InputError(f"There is no split {name!r}. {choices_hint(name, splits)}")
    return [splits[name] for name in names] if names else [split for split in splits.values() if split.published]


def evaluate(rollouts: Rollouts, splits: Sequence[Split], trials: int, seed: int) -> list[SplitScore]:
    """Every trial has a start of its own, which the policy and the base share."""
    scores = []
    for split in splits:
        results: dict[str, tuple[list[EpisodeResult], list[EpisodeResult]]] = {}
        with progress_bar(split.name, len(split.formulas) * trials) as advance:
            for spec in split.formulas:
                policy, base = results[spec] = [], []
                for trial in range(trials):
                    trial_seed = [seed, zlib.crc32(spec.encode()), trial]
                    policy.append(rollouts.run(split.task, spec, trial_seed).result)
                    base.append(rollouts.run(split.task, spec, trial_seed, conditioned=False).result)
                    advance("")
        by_formula = {spec: _compare([pair]) for spec, pair in results.items()}
        scores.append(SplitScore(split=split.name, total=_compare(list(results.values())), formulas=by_formula))
    return scores


def score_table(score: SplitScore) -> Table:
    table = Table(
        "Formula", "Policy", "Collided", "Blind base", "Collided", title=f"{score.split}: satisfied and arrived"
    )
    for label, comparison in [*score.formulas.items(), ("All", score.total)]:
        tallies = comparison.policy, comparison.blind_base
        table.add_row(Text(label), *(cell for t in tallies for cell in (f"{t.passed}/{t.trials}", str(t.collided))))
    return table


def _compare(pairs: Sequence[tuple[list[EpisodeResult], list[EpisodeResult]]]) -> Comparison:
    return Comparison(
        policy=Tally.of([result for policy, _ in pairs for result in policy]),
        blind_base=Tally.of([result for _, base in pairs for result in base]),
    )
