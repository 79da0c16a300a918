"""Time for one replan on one thread, over whole flights of the drone: the policy's part, and the selection's."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from timing import duration, print_table, timed

from logic_vla.policy.inference import VlaPolicy
from logic_vla.runtime.planning import Planner, load_planning
from logic_vla_sim.rollout import open_rollouts
from logic_vla_sim.scenes import get_scene
from logic_vla_training.entries import chosen_splits


def recording(owner: type, method: str, times_s: list[float]) -> Any:
    original: Callable[..., Any] = getattr(owner, method)

    def recorded(*arguments: Any) -> Any:
        seconds, result = timed(lambda: original(*arguments))
        times_s.append(seconds)
        return result

    return patch.object(owner, method, recorded)


def row(candidates: int) -> list[str]:
    """On hard formulas, which need repair most often."""
    rollouts = open_rollouts(get_scene("warehouse"), None, 0.3, stop_on_violation=False, candidates=candidates)
    trials = [entry.trial("warehouse", 0) for entry in chosen_splits("warehouse", ["hard"])[0].entries[:30]]
    policy_s: list[float] = []
    selection_s: list[float] = []
    with recording(VlaPolicy, "propose_batch", policy_s), recording(Planner, "decide", selection_s):
        for trial in trials:
            next(rollouts.run([trial]))
    whole_s = np.add(policy_s, selection_s)
    times_s = whole_s.mean(), np.quantile(whole_s, 0.99), np.mean(selection_s), np.quantile(selection_s, 0.99)
    return [str(candidates), *map(duration, times_s), f"{sum(selection_s) / whole_s.sum():.1%}"]


def main() -> None:
    torch.set_num_threads(1)
    load_planning()
    header = ["Candidates", "Replan", "99th percentile", "Selection", "99th percentile", "Selection's share"]
    print_table("One replan", header, map(row, (1, 4, 16, 64)))


if __name__ == "__main__":
    main()
