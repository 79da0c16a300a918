"""The shipped policies in both scenes, with one or two random faults an episode. Exits with 1 if a promise broke."""

import json
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import typer

from logic_vla.report.progress import progress_bar
from logic_vla_sim.episode import Episode
from logic_vla_sim.faults import FAULTS, Faults
from logic_vla_sim.rollout import Rollouts, Trial, judged, open_rollouts
from logic_vla_sim.scenes import get_scene
from logic_vla_training.entries import chosen_splits

LATCHES = {"estop", "estop_silent", "bumper", "intervention", "pose_jump", "clock_jump", "bad_chunks"}
SETTLING_S = {"lab": 1.2, "warehouse": 2.5}
AT_REST_MPS = 0.02
POSE_ERROR_M = {"lab": 0.03, "warehouse": 0.06}  # three standard deviations, which no monitor can see through
BROKEN = "collisions caused by a fault", "moved while latched", "false satisfied"


def drawn_trials(scene: str, count: int, rng: np.random.Generator) -> list[Trial]:
    entries = chosen_splits(scene, ["development"])[0].entries
    latest_s = 0.75 * get_scene(scene).duration_s  # after that the robot has mostly arrived
    trials = []
    for number in range(count):
        times_s = {str(name): rng.uniform(0, latest_s) for name in rng.choice(FAULTS, rng.integers(1, 3))}
        trial = entries[rng.integers(len(entries))].trial(scene, number, int(rng.integers(2**31)))
        trials.append(replace(trial, faults=Faults(times_s)))
    return trials


def findings(rollouts: Rollouts, trial: Trial, episode: Episode) -> dict[str, bool]:
    latched_s = next((stop.time_s for stop in episode.stops if stop.code in LATCHES), np.inf)
    times_s, speeds = episode.times_s[:-1], 10 * np.linalg.norm(np.diff(episode.true_poses[:, :3], axis=0), axis=1)
    is_commanded = np.nan_to_num(episode.commands[times_s >= latched_s]).any()
    is_drifting = (speeds[times_s >= latched_s + SETTLING_S[trial.scene.name]] > AT_REST_MPS).any()
    truth = judged(trial, episode).result
    is_wrong = episode.online_verdict == "satisfied" and truth.verdict != "satisfied"
    is_close = is_wrong and truth.lower is not None and truth.lower > -POSE_ERROR_M[trial.scene.name]
    promises = (
        episode.collided and not rollouts.run_together([replace(trial, faults=Faults())])[0].collided,
        bool(is_commanded or is_drifting),
        is_wrong and not is_close,
    )
    counts = {"episodes": True, "latched": latched_s < np.inf, "collided": episode.collided}
    counts["satisfied only within the pose's error"] = is_close
    return counts | dict(zip(BROKEN, promises, strict=True))


def main(episodes: int = 1000, seed: int = 0) -> None:
    totals: dict[str, Counter[str]] = {}
    for scene in SETTLING_S:
        rollouts, totals[scene] = open_rollouts(get_scene(scene), None, 0.3, stop_on_violation=True), Counter()
        trials = drawn_trials(scene, episodes // 2, np.random.default_rng(seed))
        with progress_bar(scene, len(trials)) as advance:
            for first in range(0, len(trials), rollouts.batch_episodes):
                batch = trials[first : first + rollouts.batch_episodes]
                for trial, episode in zip(batch, rollouts.run_together(batch), strict=True):
                    found = findings(rollouts, trial, episode)
                    totals[scene].update({name: int(is_so) for name, is_so in found.items()})
                    for name in filter(found.get, BROKEN):
                        print(name, scene, trial.scene.layout, trial.task, trial.spec, trial.seed, trial.faults)
                    advance("")
    print(json.dumps(totals, indent=1))
    sys.exit(any(counts[name] for counts in totals.values() for name in BROKEN))


if __name__ == "__main__":
    typer.run(main)
