"""Collects scripted demos in shards, so that a resumed run keeps the finished ones."""

from contextlib import closing
from pathlib import Path

import numpy as np

from logic_vla.data.demos import Demos
from logic_vla.report.progress import progress_bar
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.demonstration import record_demo
from logic_vla_sim.scenes import Scene
from logic_vla_training.recipe import DemoSettings

_SHARD_DEMOS = 250


def collect_demos(scene: Scene, card: PolicyCard, settings: DemoSettings, seed: int, folder: Path) -> Demos:
    shards = {
        folder / f"{first:06d}.npz": range(first, min(first + _SHARD_DEMOS, settings.count))
        for first in range(0, settings.count, _SHARD_DEMOS)
    }
    missing = {path: numbers for path, numbers in shards.items() if not path.exists()}
    done = settings.count - sum(map(len, missing.values()))
    with closing(scene.make_simulator()) as simulator, progress_bar("demos", settings.count, done) as advance:
        for path, numbers in missing.items():
            demos = []
            for number in numbers:
                rng = np.random.default_rng([seed, number])
                demos.append(record_demo(scene, simulator, card, settings.frame_share, rng))
                advance("scripted")
            Demos.join(demos).save(path)
    return Demos.join([Demos.load(path) for path in shards])
