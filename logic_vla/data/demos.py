"""Demonstrations of equal length, held as arrays, and the file that stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logic_vla.data.archive import load_arrays, save_arrays
from logic_vla.data.poses import Floats

FORMAT_VERSION = 2
RECOVERY_S = 2.0


def shift_left(after_s: ArrayLike) -> Floats:
    """The share of a frame's shift that is left, as the robot rejoins the demo."""
    progress = np.minimum(np.divide(after_s, RECOVERY_S), 1)
    return 1 - progress**2 * (3 - 2 * progress)


@dataclass(frozen=True)
class Demos:
    """Every demo has all its poses, but frames only at some steps: the ones that a policy learns from."""

    tasks: NDArray[np.str_]  # (demos,)
    layouts: NDArray[np.int64]  # (demos,)
    poses: Floats  # (demos, steps, 4)
    frame_demo: NDArray[np.int64]  # (frames,), ascending
    frame_step: NDArray[np.int64]  # (frames,)
    frame_shift: Floats  # (frames, 4), from the demo's pose to where the frame was taken
    frame_pose: Floats  # (frames, 4), as the robot measured it there
    frame_image: NDArray[np.uint8]  # (frames, size, size, 3)

    @staticmethod
    def one(
        task: str,
        layout: int,
        poses: ArrayLike,
        steps: ArrayLike,
        measured: ArrayLike,
        images: Sequence[NDArray[np.uint8]],
        shifts: Floats | None = None,
    ) -> "Demos":
        return Demos(
            tasks=np.array([task]),
            layouts=np.array([layout]),
            poses=np.array(poses)[None],
            frame_demo=np.zeros(len(images), np.int64),
            frame_step=np.array(steps),
            frame_shift=np.zeros((len(images), 4)) if shifts is None else shifts,
            frame_pose=np.array(measured),
            frame_image=np.array(images),
        )

    @staticmethod
    def join(parts: Sequence["Demos"]) -> "Demos":
        joined = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Demos)}
        first_demo = np.cumsum([0, *(len(part.poses) for part in parts[:-1])])
        joined["frame_demo"] += np.repeat(first_demo, [len(part.frame_demo) for part in parts])
        return Demos(**joined)

    @cached_property
    def groups(self) -> dict[tuple[int, str], NDArray[np.int64]]:
        """The demos of each layout and task."""
        members: dict[tuple[int, str], list[int]] = {}
        for index, key in enumerate(zip(self.layouts.tolist(), self.tasks.tolist(), strict=True)):
            members.setdefault(key, []).append(index)
        return {key: np.array(indices) for key, indices in members.items()}

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_VERSION, {field.name: getattr(self, field.name) for field in fields(Demos)})

    @staticmethod
    def load(path: Path) -> "Demos":
        version, arrays = load_arrays(path, FORMAT_VERSION)
        if version == 1:
            arrays["layouts"] = np.zeros(len(arrays["poses"]), np.int64)
            arrays["frame_shift"] = np.zeros_like(arrays["frame_pose"])
        return Demos(**arrays)
