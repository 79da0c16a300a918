"""Closed-loop scores of a policy and of its STL-blind base, on the frozen entries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import BaseModel

from logic_vla.data.runs import EpisodeResult
from logic_vla.errors import InputError
from logic_vla_sim.policy_source import PolicySource
from logic_vla_sim.rollout import Rollouts, Trial, check_latency
from logic_vla_sim.scenes import get_scene
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_training.entries import Entry, Split
from logic_vla_training.tally import Tally
from logic_vla_training.workers import on_every_core

_TRIALS_PER_JOB = 64


class Comparison(BaseModel, frozen=True):
    policy: Tally | None  # None for a checkpoint that is STL-blind
    blind_base: Tally | None  # None if it was left out


class SplitScore(BaseModel, frozen=True):
    split: str
    total: Comparison
    formulas: dict[str, Comparison]


@dataclass(frozen=True)
class Evaluation:
    scene: str
    source: PolicySource
    latency_s: float
    seed: int
    trials: int | None = None  # for each entry; None takes the split's own
    with_base: bool = True
    wrong_images: bool = False  # whether the camera sees the next layout
    candidates: int | None = None  # None takes the scene's
    base_candidates: int = 1
    repair: bool = True
    braking: bool = True

    def scores(self, splits: Sequence[Split]) -> list[SplitScore]:
        """Every trial has a start of its own, which the policy and the base share."""
        if self.wrong_images and self.scene != "warehouse":
            raise InputError(f"--wrong-images shows another warehouse, so it is not for the {self.scene}.")
        check_latency(get_scene(self.scene), self.latency_s)
        rollouts = self._open(self.candidates)
        is_blind = rollouts.policy.card.formulas is None
        if is_blind and not self.with_base:
            raise InputError("The checkpoint is STL-blind, so without the base there is nothing to score.")
        for entry in (entry for split in splits for entry in split.entries):
            trial = self._trial(entry, 0)
            rollouts.admit(replace(trial, spec=None) if is_blind else trial)
        return [self._score(split, is_blind) for split in splits]

    def _score(self, split: Split, is_blind: bool) -> SplitScore:
        count = self.trials or split.trials
        trials = [(entry, number) for entry in split.entries for number in range(count)]

        def results(title: str, conditioned: bool) -> list[EpisodeResult]:
            jobs = [
                (trials[first : first + _TRIALS_PER_JOB], conditioned)
                for first in range(0, len(trials), _TRIALS_PER_JOB)
            ]
            shares = on_every_core(title, self._run, jobs, in_process=self.source.is_heavy)
            return [result for some in shares for result in some]

        policy = [] if is_blind else results(split.name, conditioned=True)
        base = results(f"{split.name}, base", conditioned=False) if self.with_base else []

        def compared(some: slice) -> Comparison:
            return Comparison(policy=Tally.of(policy[some]), blind_base=Tally.of(base[some]))

        formulas = {
            entry.label(self.scene): compared(slice(index * count, (index + 1) * count))
            for index, entry in enumerate(split.entries)
        }
        return SplitScore(split=split.name, total=compared(slice(None)), formulas=formulas)

    def _run(self, trials: Sequence[tuple[Entry, int]], conditioned: bool) -> list[EpisodeResult]:
        rollouts = self._open(self.candidates if conditioned else self.base_candidates)
        return [run.result for run in rollouts.run([self._trial(*trial) for trial in trials], conditioned)]

    def _open(self, candidates: int | None) -> Rollouts:
        policy, scene = self.source.policy(), get_scene(self.scene)
        return Rollouts.of(policy, scene, self.latency_s, False, candidates, self.repair, self.braking)

    def _trial(self, entry: Entry, number: int) -> Trial:
        trial = entry.trial(self.scene, number, self.seed)
        if not self.wrong_images:
            return trial
        shown = entry.layout + 1
        return replace(trial, scene=replace(trial.scene, make_simulator=partial(SimulatedDrone, entry.layout, shown)))
