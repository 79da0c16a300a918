"""Decides, each control period, between tracking a chunk, commanding zero and saying nothing."""

import math
from dataclasses import dataclass

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.gate import SafetyGate
from logic_vla.runtime.reports import DriverReport
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import Tracker
from logic_vla.runtime.watchdog import Timeouts, Watchdog

_ZEROS_BEFORE_SILENCE = 5  # the base's topic is best-effort, so a single zero could be lost
_LEFT_BEHIND_M = 0.5  # by a chunk during a hold. Chasing it from farther would cut its corners


@dataclass(frozen=True)
class Command:
    velocity_body: Floats | None  # None leaves the base's topic to others, such as a joystick
    stop: Stop | None = None  # why a task that should be moving is not


class Driver:
    def __init__(self, tracker: Tracker, gate: SafetyGate, timeouts: Timeouts) -> None:
        self.task: Task | None = None
        self.ended: Stop | None = None  # once set, this task never moves the robot again
        self._tracker = tracker
        self._gate = gate
        self._arming = 0
        self._chunk: Chunk | None = None
        self._pose = np.zeros(4)
        self._pose_watchdog = Watchdog(timeouts.pose_s)
        self._zeros_left = 0

    def see_task(self, task: Task | None) -> None:
        """Takes up a task only while armed and before its clock starts, so a restart never resumes one."""
        if task and self.task and task.id == self.task.id:
            self.task = task
            return
        self.task = task if task and task.started_s is None and self._gate.armed else None
        self.ended, self._chunk, self._arming = None, None, self._gate.armings

    def see_pose(self, pose: Floats, heard_s: float) -> None:
        if np.isfinite(pose).all():
            self._pose = pose
            self._pose_watchdog.feed(heard_s)

    def see_verdict(self, task_id: str, verdict: str) -> None:
        if self.task and self.task.id == task_id and self.task.stop_on_violation and verdict == "violated":
            self.ended = self.ended or Stop(Reason.VIOLATED)

    def see_chunk(self, chunk: Chunk) -> None:
        if self.task is None or chunk.task_id != self.task.id:
            raise ChunkError("The chunk belongs to another task.")
        if self._chunk and chunk.time_s <= self._chunk.time_s:
            raise ChunkError("The chunk is no newer than the one being driven.")
        self._chunk = chunk

    def tick(self, now_s: float, monotonic_s: float) -> Command:
        task = self.task
        self._gate.check(monotonic_s, running=task is not None and task.started_s is not None and not self.ended)
        if task and not (self._gate.armed and self._gate.armings == self._arming):
            self.ended = self.ended or self._gate.last_latch
        if task is None or task.started_s is None or self.ended:
            return self._fall_silent()

        self._zeros_left = _ZEROS_BEFORE_SILENCE
        time_s = now_s - task.started_s
        if time_s >= task.duration_s - TIME_TOLERANCE_S:
            return self._zero(None)
        if self._pose_watchdog.expired(monotonic_s):
            if self._chunk and math.dist(self._chunk.pose_at(time_s)[:3], task.local(self._pose)[:3]) > _LEFT_BEHIND_M:
                self._chunk = None
            return self._zero(Stop(Reason.POSE_STALE))
        if self._chunk is None or time_s >= self._chunk.end_s - TIME_TOLERANCE_S:
            return self._zero(Stop(Reason.CHUNK_RAN_OUT))
        return Command(self._tracker.command(self._chunk, task.local(self._pose), time_s))

    def report(self, command: Command, monotonic_s: float) -> DriverReport:
        stop = command.stop
        return DriverReport(
            armed=self._gate.armed,
            blockers=tuple(map(str, self._gate.blockers(monotonic_s))),
            task_id=self.task.id if self.task else "",
            stop_code=stop.code if stop else "",
            stop_text=str(stop) if stop else "",
            ended=self.ended is not None,
        )

    def _zero(self, stop: Stop | None) -> Command:
        self._tracker.halt()
        return Command(np.zeros(4), stop)

    def _fall_silent(self) -> Command:
        if self._zeros_left == 0:
            return Command(None, self.ended)
        self._zeros_left -= 1
        return self._zero(self.ended)
