"""Demonstrations of equal length, held as arrays, and the file that caches them during training."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.archive import load_arrays, save_arrays
from logic_vla.data.poses import Floats

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Demos:
    """Every demo has all its poses, but frames only at some steps: the ones that a policy learns from."""

    tasks: NDArray[np.str_]  # (demos,)
    poses: Floats  # (demos, steps, 4)
    frame_demo: NDArray[np.int64]  # (frames,), ascending
    frame_step: NDArray[np.int64]  # (frames,)
    frame_pose: Floats  # (frames, 4), as the robot measured it
    frame_image: NDArray[np.uint8]  # (frames, size, size, 3)

    @staticmethod
    def join(parts: Sequence["Demos"]) -> "Demos":
        joined = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Demos)}
        first_demo = np.cumsum([0, *(len(part.poses) for part in parts[:-1])])
        joined["frame_demo"] += np.repeat(first_demo, [len(part.frame_demo) for part in parts])
        return Demos(**joined)

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_VERSION, vars(self))

    @staticmethod
    def load(path: Path) -> "Demos":
        return Demos(**load_arrays(path, FORMAT_VERSION))
