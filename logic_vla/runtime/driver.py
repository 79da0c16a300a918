"""Decides, each control period, between tracking a chunk, commanding zero and saying nothing."""

import math
from dataclasses import dataclass

import numpy as np

from logic_vla.data.poses import Floats, rotate
from logic_vla.data.runs import StopEvent
from logic_vla.runtime.brake import Brake
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.continuity import Continuity
from logic_vla.runtime.gate import SafetyGate
from logic_vla.runtime.pose_log import PoseLog, placed
from logic_vla.runtime.reports import DriverReport, MonitorReport
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Tracker
from logic_vla.runtime.watchdog import Timeouts, Watchdog

_ZEROS_BEFORE_SILENCE = 5  # the base's topic is best-effort, so a single zero could be lost
_LEFT_BEHIND_M = 0.5  # by a chunk during a hold. Chasing it from farther would cut its corners
_REJECTIONS_TO_LATCH = 3
_CLOCK_SLACK_S = 1.0
_MOST_HOLDS_LISTED = 100  # for a task, since each status carries the list


@dataclass(frozen=True)
class Command:
    velocity_body: Floats | None  # None leaves the base's topic to others, such as a joystick
    stop: Stop | None = None  # why a task that should be moving is not


class Driver:
    def __init__(self, tracker: Tracker, gate: SafetyGate, timeouts: Timeouts, brake: Brake | None = None) -> None:
        """A robot without a scanner has no `brake`."""
        self.task: Task | None = None
        self.ended: Stop | None = None  # once set, this task never moves the robot again
        self.stops: list[StopEvent] = []  # this task's
        self._tracker, self._gate, self._brake = tracker, gate, brake
        self._continuity = Continuity(tracker.limits, timeouts.pose_s + CONTROL_PERIOD_S + tracker.gains.preview_s)
        self._arming = self._rejections = self._zeros_left = 0
        self._chunk: Chunk | None = None
        self._first_chunk: Chunk | None = None  # unchecked until the clock starts, and the task's origin is final
        self._newest_chunk_s = -math.inf
        self._poses = PoseLog()
        self._pose_watchdog = Watchdog(timeouts.pose_s)
        self._stop: Stop | None = None
        self._zero_s: float | None = None  # the monotonic time of the formula clock's 0, which no jump can move

    def see_task(self, task: Task | None) -> None:
        """Takes up a task only while armed and before its clock starts, so a restart never resumes one."""
        if task and self.task and task.id == self.task.id:
            self.task = task
            if self._first_chunk and task.started_s is not None:
                chunk, self._first_chunk = self._first_chunk, None
                self.see_chunk(chunk, 0.0)
            return
        is_free = self._gate.armed and not self._gate.person_drives
        self.task = task if task and task.started_s is None and is_free else None
        self.ended = self._chunk = self._first_chunk = self._zero_s = None
        self._newest_chunk_s = -math.inf
        self.stops, self._rejections, self._arming, self._continuity.jump = [], 0, self._gate.armings, None

    def see_pose(self, pose: Floats, stamp_s: float, heard_s: float) -> None:
        if np.isfinite(pose).all():
            self._poses.append((pose, stamp_s))
            self._continuity.see_pose(pose, stamp_s)
            self._pose_watchdog.feed(heard_s)

    def see_scan(self, points: Floats, stamp_s: float, heard_s: float) -> None:
        if self._brake and self._poses:
            self._brake.see_scan(placed(points, self._poses.at(stamp_s)), heard_s)

    def see_deadman(self, held: bool) -> None:
        """A person may drive between tasks without disarming the robot."""
        self._gate.person_drives = held
        if held:
            self._zeros_left = 0
            self._latch_task(Stop(Reason.INTERVENTION))

    def see_verdict(self, report: MonitorReport) -> None:
        if self.task is None or self.task.id != report.task_id:
            return
        if report.jump:
            self._latch_task(Stop.of_code(report.jump))
        elif self.task.stop_on_violation and report.verdict == "violated" and self._gate.armed:
            self.ended = self.ended or Stop(Reason.VIOLATED)

    def see_chunk(self, chunk: Chunk, monotonic_s: float) -> None:
        """Takes it whole or rejects it whole."""
        if self.task is None or self.ended:
            return
        if self.task.started_s is None and chunk.task_id == self.task.id:
            self._first_chunk = chunk
            return
        try:
            self._check(self.task, chunk, self._time_s(monotonic_s))
        except ChunkError as error:
            self.reject_chunk(str(error), monotonic_s)
        else:
            self._chunk, self._newest_chunk_s = chunk, chunk.time_s

    def reject_chunk(self, cause: str, monotonic_s: float) -> None:
        if self.task and not self.ended:
            self.stops.append(Stop(Reason.BAD_CHUNK, cause).at(self._time_s(monotonic_s)))
            self._rejections += 1
            if self._rejections >= _REJECTIONS_TO_LATCH:
                self._latch_task(Stop(Reason.BAD_CHUNKS))

    def watch(self, now_s: float, monotonic_s: float) -> None:
        """Latches if there is cause. Each tick does this too."""
        task = self.task
        self._continuity.see_clock(now_s, monotonic_s)
        running = task is not None and task.started_s is not None and not self.ended
        jump, self._continuity.jump = self._continuity.jump, None
        if jump and (running or jump.reason is Reason.POSE_JUMP):  # the first chunk rests on a pose, but on no clock
            self._latch_task(jump)
        self._gate.check(monotonic_s, running=running)
        if task and not (self._gate.armed and self._gate.armings == self._arming):
            self.ended = self.ended or self._gate.last_latch

    def tick(self, now_s: float, monotonic_s: float) -> Command:
        self.watch(now_s, monotonic_s)
        command = self._decide(now_s, monotonic_s)
        if command.stop and command.stop != self._stop and (self.ended or len(self.stops) < _MOST_HOLDS_LISTED):
            self.stops.append(command.stop.at(self._time_s(monotonic_s)))
        self._stop = command.stop
        if self._brake:
            self._brake.see_command(self._in_frame(command.velocity_body))
        return command

    def report(self, monotonic_s: float) -> DriverReport:
        """As of the last tick."""
        return DriverReport(
            armed=self._gate.armed,
            blockers=tuple(map(str, self._gate.blockers(monotonic_s))),
            task_id=self.task.id if self.task else "",
            stop_code=self._stop.code if self._stop else "",
            stop_text=str(self._stop) if self._stop else "",
            ended=self.ended is not None,
            stops=tuple(self.stops),
        )

    def _decide(self, now_s: float, monotonic_s: float) -> Command:
        task = self.task
        if task is None or task.started_s is None or self.ended:
            return self._fall_silent()
        self._zeros_left, time_s = _ZEROS_BEFORE_SILENCE, now_s - task.started_s
        self._zero_s = monotonic_s - time_s
        if time_s >= task.duration_s - TIME_TOLERANCE_S:
            return self._zero(None)
        if self._pose_watchdog.expired(monotonic_s):
            return self._hold(Stop(Reason.POSE_STALE), task, time_s)
        if self._brake and self._brake.is_blind(monotonic_s):
            return self._hold(Stop(Reason.SCAN_STALE), task, time_s)
        if self._chunk is None or time_s >= self._chunk.end_s - TIME_TOLERANCE_S:
            return self._zero(Stop.of_code(task.hindrance or "chunk_ran_out"))
        pose = self._poses[-1][0]
        velocity_body = self._tracker.command(self._chunk, task.local(pose), time_s)
        share = self._brake.share(pose, self._in_frame(velocity_body), monotonic_s) if self._brake else 1.0
        if share is None:
            return self._hold(Stop(Reason.OBSTACLE), task, time_s)
        self._tracker.slow(share)
        return Command(velocity_body * [share, share, share, 1])

    def _check(self, task: Task, chunk: Chunk, time_s: float) -> None:
        if chunk.task_id != task.id:
            raise ChunkError("It belongs to another task.")
        if chunk.time_s <= self._newest_chunk_s:
            raise ChunkError("It is no newer than the one before it.")
        if chunk.time_s > time_s + _CLOCK_SLACK_S:
            raise ChunkError("It is stamped in the future.")
        if self._poses:
            self._tracker.check_reach(chunk, task.local(self._poses[-1][0]), time_s)

    def _latch_task(self, stop: Stop) -> None:
        if self.task and not self.ended:
            self._gate.latch(stop)
            self.ended = self._gate.last_latch

    def _time_s(self, monotonic_s: float) -> float:
        return 0.0 if self._zero_s is None else monotonic_s - self._zero_s

    def _in_frame(self, velocity_body: Floats | None) -> Floats:
        return np.zeros(4) if velocity_body is None or not self._poses else rotate(velocity_body, self._poses[-1][0][3])

    def _hold(self, stop: Stop, task: Task, time_s: float) -> Command:
        position = task.local(self._poses[-1][0])[:3] if self._poses else None
        if self._chunk and (position is None or math.dist(self._chunk.pose_at(time_s)[:3], position) > _LEFT_BEHIND_M):
            self._chunk = None
        return self._zero(stop)

    def _zero(self, stop: Stop | None) -> Command:
        self._tracker.halt()
        return Command(np.zeros(4), stop)

    def _fall_silent(self) -> Command:
        if self._zeros_left == 0:
            self._tracker.halt()
            return Command(None, self.ended)
        self._zeros_left -= 1
        return self._zero(self.ended)
