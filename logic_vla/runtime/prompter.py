"""Decides when to ask the policy for a chunk, and starts the formula's clock."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.pose_log import placed
from logic_vla.runtime.proposal import Observation
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S

LEAD_S = 0.5
_LATENCY_MARGIN_S = 2 * CONTROL_PERIOD_S
_RETRY_S = 0.2
_LATENCIES_KEPT = 3


@dataclass(frozen=True)
class Scan:
    points: Floats  # (points, 3): forward, left and up from the robot's level heading
    pose: Floats  # as measured when it was taken


@dataclass(frozen=True)
class Prompt:
    """All that the choice of a chunk may rest on. Everything is in the formula's frame."""

    observation: Observation
    history: Floats  # (samples, 4): the measured poses from the clock's 0 up to, but not at, the observation
    latency_s: float  # from the observation to when its chunk is expected
    obstacles: Floats | None  # (points, 3); None from a robot without a scanner


class Prompter:
    """For one task, with one request in flight at a time."""

    def __init__(self, task: Task, *, origin_at_start: bool = False) -> None:
        self.task = task
        self.asked_s: float | None = None  # when the request in flight went out
        self._origin_at_start = origin_at_start
        self._next_s = -np.inf
        self._latencies_s: deque[float] = deque([0.0], maxlen=_LATENCIES_KEPT)
        self._answers = 0
        self._history: list[Floats] = []

    def see_pose(self, pose: Floats, stamp_s: float) -> None:
        """A pose stands for every sample up to its time that has none yet."""
        if self.task.started_s is not None:
            samples = self._sample(min(self._clock(stamp_s), self.task.duration_s)) + 1
            self._history += [self.task.local(pose)] * (samples - len(self._history))

    def due(self, now_s: float) -> bool:
        if self.asked_s is not None or now_s < self._next_s - TIME_TOLERANCE_S:
            return False
        return self._clock(now_s) < self.task.duration_s - TIME_TOLERANCE_S

    def ask(
        self, image_rgb: NDArray[np.uint8], scan: Scan | None, pose: Floats, pose_stamp_s: float, now_s: float
    ) -> Prompt:
        """The observation takes the pose's time, since the waypoints are predicted from that pose."""
        if self._origin_at_start and self.task.started_s is None:
            self.task = replace(self.task, origin=tuple(map(float, pose)))
        self.asked_s = now_s
        time_s = min(max(self._clock(pose_stamp_s), 0.0), self.task.duration_s)
        task = self.task
        self.see_pose(pose, pose_stamp_s)
        obstacles = None if scan is None else placed(scan.points, task.local(scan.pose))
        observation = Observation(image_rgb, task.local(pose), time_s, task.instruction, task.spec, task.regions)
        history = np.reshape(self._history[: self._sample(time_s)], (-1, 4))
        return Prompt(observation, history, self._clock(now_s) - time_s + max(self._latencies_s), obstacles)

    def answered(self, chunk: Chunk, now_s: float) -> None:
        self._answers += 1
        if self.asked_s is not None:
            if self._answers == 2:  # the first may have found the server cold
                self._latencies_s.clear()
            self._latencies_s.append(now_s - self.asked_s)
        started_s = now_s if self.task.started_s is None else self.task.started_s
        self.task, self.asked_s = replace(self.task, started_s=started_s), None
        if chunk.end_s >= self.task.duration_s - TIME_TOLERANCE_S:
            self._next_s = np.inf
        else:
            lead_s = max(LEAD_S, max(self._latencies_s) + _LATENCY_MARGIN_S)
            self._next_s = started_s + max(chunk.end_s - lead_s, chunk.time_s + _RETRY_S)  # never the same stamp twice

    def hurry(self, now_s: float) -> None:
        """The robot has no waypoints, though its chunk may have time left."""
        self._next_s = min(self._next_s, now_s + _RETRY_S)

    def failed(self, now_s: float) -> None:
        self.asked_s, self._next_s = None, now_s + _RETRY_S

    def _sample(self, time_s: float) -> int:
        return round(time_s / self.task.period_s)

    def _clock(self, now_s: float) -> float:
        return 0.0 if self.task.started_s is None else now_s - self.task.started_s
