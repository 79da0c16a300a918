"""Batches of episodes, shared among the cores. The results do not depend on how many there are."""

from collections.abc import Callable, Iterator, Sequence

from joblib import Parallel, cpu_count, delayed

from logic_vla.data.runs import Rollout
from logic_vla.policy.inference import VlaPolicy
from logic_vla_sim.policy_source import PolicySource
from logic_vla_sim.rollout import Rollouts, Trial

RolloutsOf = Callable[[VlaPolicy], Rollouts]


def shared_rollouts(source: PolicySource, rollouts_of: RolloutsOf, trials: Sequence[Trial]) -> Iterator[Rollout]:
    """In order. A single batch stays in this process, as a heavy policy's all do. LOKY_MAX_CPU_COUNT caps the cores."""
    size = Rollouts.batch_episodes
    jobs = [delayed(_run)(source, rollouts_of, trials[first : first + size]) for first in range(0, len(trials), size)]
    for runs in Parallel(1 if source.is_heavy else min(len(jobs), cpu_count()), return_as="generator")(jobs):
        yield from runs


def _run(source: PolicySource, rollouts_of: RolloutsOf, trials: Sequence[Trial]) -> list[Rollout]:
    return list(rollouts_of(source.policy()).run(trials))
