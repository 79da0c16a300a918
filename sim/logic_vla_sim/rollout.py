"""Seeded episodes of a checkpoint in a scene, judged on the true poses."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import pose_signals
from logic_vla.data.runs import TRACE_DECIMALS, EpisodeResult, Rollout
from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.errors import InputError, needs_extra
from logic_vla.runtime.admission import admit
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla.stl import lowering
from logic_vla_sim.episode import run_episode, scene_limits
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_sim.simulator import Simulator

if TYPE_CHECKING:
    from logic_vla.policy.inference import VlaPolicy

MAX_HORIZON_S = 3600.0


@dataclass(frozen=True)
class Rollouts:
    scene: Scene
    simulator: Simulator
    policy: "VlaPolicy"
    latency_s: float
    stop_on_violation: bool

    def admit(self, task: str, spec: str | None) -> list[str]:
        """Raises InputError for what cannot be run, and returns the policy's warnings."""
        warnings = admit(self.policy.card, task, spec)
        if spec is not None:
            formula = stl.parse(spec)
            if MAX_HORIZON_S < (horizon_s := stl.horizon(formula)) < math.inf:
                raise InputError(f"The formula looks {horizon_s:g} s ahead; a rollout's limit is {MAX_HORIZON_S:g} s.")
            lowering.lower(formula, CONTROL_PERIOD_S)  # refuses a window that holds no sample
        return warnings

    def run(self, task: str, spec: str | None, seed: Sequence[int], conditioned: bool = True) -> Rollout:
        """`seed` fixes the start, the sensor noise and the policy's noise, whatever ran before."""
        rng = np.random.default_rng(seed)
        self.policy.reseed(int(rng.integers(2**63)))
        episode = run_episode(
            self.simulator,
            self.policy,
            task,
            spec,
            rng=rng,
            duration_s=self.scene.duration_s,
            limits=scene_limits(self.scene),
            latency_s=self.latency_s,
            stop_on_violation=self.stop_on_violation,
            conditioned=conditioned,
        )
        poses = episode.true_poses.round(TRACE_DECIMALS)  # so that the verdict is the one that trace.csv gives
        status = None if spec is None else stl.judge(stl.parse(spec), pose_signals(poses), CONTROL_PERIOD_S)
        lower, upper, verdict = status or (None, None, None)
        result = EpisodeResult(
            task=task,
            spec=spec,
            verdict=verdict,
            lower=lower,
            upper=upper,
            online_verdict=episode.online_verdict,
            task_success=episode.task_success,
            collided=episode.collided,
            stops=episode.stops,
        )
        return Rollout(result, episode.times_s, poses, episode.lower, episode.upper, episode.frames)


@contextmanager
def open_rollouts(
    scene_name: str, checkpoint: Path | None, latency_s: float, stop_on_violation: bool
) -> Iterator[Rollouts]:
    scene = get_scene(scene_name)
    if not 0 <= latency_s <= scene.duration_s:
        raise InputError(f"--latency must be from 0 to {scene.duration_s:g} s, not {latency_s:g}.")
    with needs_extra("policy"):
        from logic_vla.policy.inference import load_policy

    policy = load_policy(checkpoint or shipped_checkpoint(scene.name))
    if policy.card.scene != scene.name:
        raise InputError(f"The checkpoint was trained for the scene {policy.card.scene!r}, not {scene.name!r}.")
    with closing(scene.make_simulator()) as simulator:
        yield Rollouts(scene, simulator, policy, latency_s, stop_on_violation)
