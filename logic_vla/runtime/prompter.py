"""Decides when to ask the policy for a chunk, and starts the formula's clock."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.proposal import Observation
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S

LEAD_S = 0.5
_LATENCY_MARGIN_S = 2 * CONTROL_PERIOD_S
_RETRY_S = 0.2


class Prompter:
    """For one task, with one request in flight at a time."""

    def __init__(self, task: Task, *, origin_at_start: bool = False) -> None:
        self.task = task
        self.asked_s: float | None = None  # when the request in flight went out
        self._origin_at_start = origin_at_start
        self._next_s = -np.inf

    def due(self, now_s: float) -> bool:
        if self.asked_s is not None or now_s < self._next_s - TIME_TOLERANCE_S:
            return False
        return self._clock(now_s) < self.task.duration_s - TIME_TOLERANCE_S

    def ask(self, image_rgb: NDArray[np.uint8], pose: Floats, pose_stamp_s: float, now_s: float) -> Observation:
        """The observation takes the pose's time, since the waypoints are predicted from that pose."""
        if self._origin_at_start and self.task.started_s is None:
            self.task = replace(self.task, origin=tuple(map(float, pose)))
        self.asked_s = now_s
        time_s = min(max(self._clock(pose_stamp_s), 0.0), self.task.duration_s)
        task = self.task
        return Observation(image_rgb, task.local(pose), time_s, task.instruction, task.spec, task.regions)

    def answered(self, chunk: Chunk, now_s: float) -> None:
        latency_s = 0.0 if self.asked_s is None else now_s - self.asked_s
        started_s = now_s if self.task.started_s is None else self.task.started_s
        self.task, self.asked_s = replace(self.task, started_s=started_s), None
        if chunk.end_s >= self.task.duration_s - TIME_TOLERANCE_S:
            self._next_s = np.inf
        else:
            lead_s = max(LEAD_S, latency_s + _LATENCY_MARGIN_S)
            self._next_s = started_s + max(chunk.end_s - lead_s, chunk.time_s + _RETRY_S)  # never the same stamp twice

    def failed(self, now_s: float) -> None:
        self.asked_s, self._next_s = None, now_s + _RETRY_S

    def _clock(self, now_s: float) -> float:
        return 0.0 if self.task.started_s is None else now_s - self.task.started_s
