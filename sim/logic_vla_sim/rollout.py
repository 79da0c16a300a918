"""Seeded episodes of a checkpoint in a scene, run in batches and judged on the true poses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import pose_signals
from logic_vla.data.runs import TRACE_DECIMALS, EpisodeResult, Rollout
from logic_vla.data.shipped import checkpoint_folder
from logic_vla.errors import InputError, choices_hint
from logic_vla.extras import needs_extra
from logic_vla.runtime.admission import admit, same_instruction
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla.stl import lowering
from logic_vla_sim.episode import Episode, episode_steps
from logic_vla_sim.faults import Faults
from logic_vla_sim.scenes import Scene

if TYPE_CHECKING:
    from logic_vla.policy.inference import VlaPolicy

MAX_HORIZON_S = 3600.0


@dataclass(frozen=True)
class Trial:
    scene: Scene
    task: str
    spec: str | None
    seed: tuple[int, ...]  # fixes the start, the sensor noise and the policy's noise
    faults: Faults = field(default_factory=Faults)

    def draw_seeds(self) -> tuple[int, np.random.Generator]:
        """The policy's seed, and the generator that the simulator is reset with."""
        rng = np.random.default_rng(self.seed)
        return int(rng.integers(2**63)), rng


@dataclass(frozen=True)
class Rollouts:
    policy: "VlaPolicy"
    latency_s: float
    stop_on_violation: bool
    selection: Selection
    batch_episodes: int = 32  # that run interleaved, each in its own simulator
    braking: bool = True

    @staticmethod
    def of(
        policy: "VlaPolicy",
        scene: Scene,
        latency_s: float,
        stop_on_violation: bool,
        candidates: int | None = None,
        repair: bool = True,
        braking: bool = True,
    ) -> "Rollouts":
        """`candidates` defaults to the scene's."""
        check_latency(scene, latency_s)
        if policy.card.scene != scene.name:
            raise InputError(f"The checkpoint was trained for the scene {policy.card.scene!r}, not {scene.name!r}.")
        changes = {"candidates": candidates or scene.selection.candidates, "repair": repair}
        return Rollouts(
            policy, latency_s, stop_on_violation, scene.selection.model_copy(update=changes), braking=braking
        )

    def admit(self, trial: Trial) -> list[str]:
        """Raises InputError for what cannot be run, and returns the policy's warnings."""
        warnings = admit(self.policy.card, trial.task, trial.spec, trial.scene.regions)
        self.scene_task(trial)
        if trial.spec is not None:
            formula = stl.parse(trial.spec, trial.scene.regions)
            if MAX_HORIZON_S < (horizon_s := stl.horizon(formula)) < math.inf:
                raise InputError(f"The formula looks {horizon_s:g} s ahead; a rollout's limit is {MAX_HORIZON_S:g} s.")
            lowering.lower(formula, CONTROL_PERIOD_S)  # refuses a window that holds no sample
        return warnings

    def scene_task(self, trial: Trial) -> str:
        """The trial's instruction as the scene spells it."""
        if (task := same_instruction(trial.task, trial.scene.tasks)) is None:
            raise InputError(
                f"The {trial.scene.name} cannot judge {trial.task!r}. {choices_hint(trial.task, trial.scene.tasks)}"
            )
        return task

    def run(self, trials: Sequence[Trial], conditioned: bool = True) -> Iterator[Rollout]:
        """In order. With `conditioned=False` the STL-blind base flies, and the formulas only judge it."""
        for first in range(0, len(trials), self.batch_episodes):
            batch = trials[first : first + self.batch_episodes]
            yield from map(judged, batch, self.run_together(batch, conditioned))

    def run_together(self, trials: Sequence[Trial], conditioned: bool = True) -> list[Episode]:
        """One batch, not yet judged."""
        running, noises, finished = {}, {}, {}
        for index, trial in enumerate(trials):
            policy_seed, rng = trial.draw_seeds()
            noises[index] = self.policy.noise_source(policy_seed)
            running[index] = episode_steps(
                trial.scene,
                self.policy.card,
                self.scene_task(trial),
                trial.spec,
                rng=rng,
                latency_s=self.latency_s,
                stop_on_violation=self.stop_on_violation,
                conditioned=conditioned,
                selection=self.selection,
                braking=self.braking,
                faults=trial.faults,
            )
        asked = {index: next(steps) for index, steps in running.items()}
        while asked:
            is_blind = next(iter(asked.values())).spec is None
            batch = [index for index, seen in asked.items() if (seen.spec is None) == is_blind]
            observations, generators = [asked.pop(index) for index in batch], [noises[index] for index in batch]
            proposals = self.policy.propose_batch(observations, generators, self.selection.candidates)
            for index, proposal in zip(batch, proposals, strict=True):
                try:
                    asked[index] = running[index].send(proposal)
                except StopIteration as end:
                    finished[index] = end.value
        return [finished[index] for index in running]


def check_latency(scene: Scene, latency_s: float) -> None:
    if not 0 <= latency_s <= scene.duration_s:
        raise InputError(f"--latency must be from 0 to {scene.duration_s:g} s, not {latency_s:g}.")


def open_rollouts(
    scene: Scene, checkpoint: Path | None, latency_s: float, stop_on_violation: bool, **selection: Any
) -> Rollouts:
    with needs_extra("policy"):
        from logic_vla.policy.inference import load_policy

    policy = load_policy(checkpoint_folder(checkpoint, scene.name), tune_threads=True)
    return Rollouts.of(policy, scene, latency_s, stop_on_violation, **selection)


def judged(trial: Trial, episode: Episode) -> Rollout:
    poses = episode.true_poses.round(TRACE_DECIMALS)  # so that the verdict is the one that trace.csv gives
    lower, upper, verdict = None, None, None
    if trial.spec is not None:
        formula = stl.parse(trial.spec, trial.scene.regions)
        lower, upper, verdict = stl.judge(formula, pose_signals(poses), CONTROL_PERIOD_S)
    result = EpisodeResult(
        task=trial.task,
        spec=trial.spec,
        verdict=verdict,
        lower=lower,
        upper=upper,
        online_verdict=episode.online_verdict,
        valid=episode.valid,
        task_success=episode.task_success,
        collided=episode.collided,
        stops=episode.stops,
        plans=episode.plans,
    )
    return Rollout(result, episode.times_s, poses, episode.lower, episode.upper, episode.frames)
