"""Samples the measured poses on the formula's clock, and feeds them to the online monitor."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.runtime.continuity import Continuity
from logic_vla.runtime.reports import MonitorReport
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import Limits

PATIENCE_S = 2.0  # for a pose that is late, before its sample counts as a gap
_POSES_KEPT = 2000


class Referee:
    """A sample is the pose stamped nearest to its time, within half a period. With none it is a gap."""

    def __init__(self, limits: Limits) -> None:
        """`limits` tell a jump of the pose from the robot's own motion."""
        self._continuity = Continuity(limits)
        self.report = MonitorReport()
        self.trace: list[Floats] = []  # the samples judged, in the formula's frame. A gap is NaN
        self.task: Task | None = None
        self._monitor: stl.Monitor | None = None
        self._poses: deque[tuple[float, Floats]] = deque(maxlen=_POSES_KEPT)
        self.samples = 0  # that the task has in all

    def see_task(self, task: Task | None) -> None:
        """Takes up a task only before its clock starts. Raises InputError for a formula that cannot be monitored."""
        if task and self.task and task.id == self.task.id:
            self.task = task
            return
        self.task, self._monitor, self.report = None, None, MonitorReport()
        if task and task.started_s is None:
            formula = None if task.spec is None else stl.parse(task.spec, task.regions)
            horizon_s = 0.0 if formula is None else stl.horizon(formula, task.period_s)
            span_s = max(task.duration_s, horizon_s) if math.isfinite(horizon_s) else task.duration_s
            self.samples = math.floor((span_s + TIME_TOLERANCE_S) / task.period_s) + 1
            self._monitor = None if formula is None else stl.Monitor(formula, period=task.period_s)
            self.task, self.trace = task, []
            self.report = MonitorReport(task.id, "pending" if self._monitor else "")

    def see_pose(self, pose: Floats, stamp_s: float) -> None:
        if np.isfinite(pose).all():
            self._poses.append((stamp_s, pose))
            self._continuity.see_pose(pose, stamp_s)

    def advance(self, now_s: float, monotonic_s: float) -> list[MonitorReport]:
        """Takes every sample that is ready, and returns the report after each."""
        task = self.task
        reports: list[MonitorReport] = []
        self._continuity.see_clock(now_s, monotonic_s)
        if jump := self._continuity.jump:
            self._poses.clear()  # their stamps may be of another clock
            if task and task.started_s is not None and not self.report.finished:
                self.report = self.report.after_jump(jump.code)
            else:
                self._continuity.jump = None
        while task and task.started_s is not None and len(self.trace) < self.samples:
            time_s = task.started_s + len(self.trace) * task.period_s
            passed = bool(self._poses) and min(self._poses[-1][0], now_s) >= time_s - TIME_TOLERANCE_S
            if not passed and now_s < time_s + PATIENCE_S:
                break
            self.report = self._judge(task, self._nearest(time_s, task.period_s / 2))
            reports.append(self.report)
        return reports

    def _nearest(self, time_s: float, reach_s: float) -> Floats:
        """Uses up the poses within reach, so that none is ever counted twice."""
        nearest, distance_s = np.full(4, np.nan), reach_s
        while self._poses and self._poses[0][0] < time_s + reach_s:
            stamp_s, pose = self._poses.popleft()
            if abs(stamp_s - time_s) <= distance_s:
                nearest, distance_s = pose, abs(stamp_s - time_s)
        return nearest

    def _judge(self, task: Task, pose: Floats) -> MonitorReport:
        self.trace.append(task.local(pose))
        finished = len(self.trace) == self.samples
        if self._monitor is None or self.report.jump:
            return replace(self.report, finished=finished)
        status = self._monitor.update(dict(zip(POSE_SIGNALS, self.trace[-1].tolist(), strict=True)))
        if finished:
            status = self._monitor.finish()
        return MonitorReport(task.id, status.verdict, float(status.lower), float(status.upper), finished)
