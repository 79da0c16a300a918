"""Takes one task at a time from its submission to its outcome."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logic_vla import stl
from logic_vla.data.poses import Floats
from logic_vla.data.runs import StopEvent
from logic_vla.errors import InputError
from logic_vla.runtime.admission import admit, named_regions
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.pose_log import PoseLog
from logic_vla.runtime.prompter import Prompt, Prompter, Scan
from logic_vla.runtime.reports import DriverReport, MonitorReport, Outcome
from logic_vla.runtime.stops import JUMPS, OUT_OF_WAYPOINTS, Reason, Stop
from logic_vla.runtime.task import Task
from logic_vla.runtime.watchdog import Timeouts, Watchdog


@dataclass(frozen=True)
class Goal:
    id: str
    instruction: str
    spec: str | None = None
    stop_on_violation: bool = True


class Supervisor:
    """A goal waits for a card, is admitted, waits for every input, runs, and leaves an outcome."""

    def __init__(
        self,
        timeouts: Timeouts,
        *,
        origin_at_start: bool = False,
        regions: stl.Regions | None = None,
        has_scanner: bool = False,
        conditioned: bool = True,
    ) -> None:
        """`regions` are those that a formula may name, in the formula's frame. `conditioned` is as in `admit`."""
        self.goal: Goal | None = None
        self.warnings: list[str] = []
        self.card: PolicyCard | None = None
        self.driver_report = DriverReport()
        self._origin_at_start, self._conditioned = origin_at_start, conditioned
        self._regions = regions or {}
        self._prompter: Prompter | None = None
        self._outcome: Outcome | None = None
        self._monitor = MonitorReport()
        self._stops_short = False
        self._hindrance = ""
        self._image_rgb: NDArray[np.uint8] = np.zeros((0, 0, 3), np.uint8)
        self._poses = PoseLog()
        self._scanned: tuple[Floats, float] | None = None
        self._reply = Watchdog(timeouts.reply_s + timeouts.heartbeat_s)  # the client's own deadline comes first
        self._watchdogs = {
            "camera": Watchdog(timeouts.camera_s),
            **({"scan": Watchdog(timeouts.scan_s)} if has_scanner else {}),
            "pose": Watchdog(timeouts.pose_s),
            "tracker": Watchdog(timeouts.heartbeat_s),
            "monitor": Watchdog(timeouts.heartbeat_s),
        }

    @property
    def task(self) -> Task | None:
        return replace(self._prompter.task, hindrance=self._hindrance) if self._prompter else None

    @property
    def monitor_report(self) -> MonitorReport:
        return self._monitor if self.goal and self._monitor.task_id == self.goal.id else MonitorReport()

    def submit(self, goal: Goal) -> None:
        """Raises InputError for a formula that does not parse, or while there is another task."""
        if self.goal or self._outcome:
            raise InputError("The robot already has a task. Cancel that one first.")
        if goal.spec is not None:
            stl.parse(goal.spec, self._regions)  # needs no card, so a typo need not wait for the server
        self.goal = goal

    def take_outcome(self) -> Outcome | None:
        outcome, self._outcome = self._outcome, None
        return outcome

    def cancel(self) -> None:
        self._finish("cancelled", "The task was cancelled.")

    def see_frame(self, image_rgb: NDArray[np.uint8], heard_s: float) -> None:
        self._image_rgb = image_rgb
        self._watchdogs["camera"].feed(heard_s)

    def see_pose(self, pose: Floats, stamp_s: float, heard_s: float) -> None:
        if np.isfinite(pose).all():
            self._poses.append((pose, stamp_s))
            self._watchdogs["pose"].feed(heard_s)
            if self._prompter:
                self._prompter.see_pose(pose, stamp_s)

    def see_scan(self, points: Floats, stamp_s: float, heard_s: float) -> None:
        self._scanned = points, stamp_s
        self._watchdogs["scan"].feed(heard_s)

    def see_driver(self, report: DriverReport, heard_s: float) -> None:
        self.driver_report = report
        self._watchdogs["tracker"].feed(heard_s)

    def see_monitor(self, report: MonitorReport, heard_s: float) -> None:
        self._monitor = report
        self._watchdogs["monitor"].feed(heard_s)

    def see_chunk(self, chunk: Chunk, now_s: float, stops_short: bool = False) -> None:
        if self._prompter and chunk.task_id == self._prompter.task.id:
            self._prompter.answered(chunk, now_s)
            self._stops_short, self._hindrance = stops_short, ""

    def see_failure(self, task_id: str, message: str, now_s: float, *, is_bad_chunk: bool = False) -> None:
        """Before the robot has moved this ends the task; later the request is repeated."""
        if self._prompter and task_id == self._prompter.task.id:
            self._prompter.failed(now_s)
            self._hindrance = "" if is_bad_chunk else "server_down"
            if self._prompter.task.started_s is None:
                own_stop = Stop(Reason.BAD_CHUNK, message).at(0.0) if is_bad_chunk else None
                self._finish("policy_failed", message, own_stop)

    def missing(self, monotonic_s: float) -> list[str]:
        """Of camera, scan, pose, tracker, monitor, policy and arming, those that a task would have to wait for."""
        missing = [name for name, watchdog in self._watchdogs.items() if watchdog.expired(monotonic_s)]
        may_drive = self.driver_report.armed and not self.driver_report.blockers
        return missing + ([] if self.card else ["policy"]) + ([] if may_drive else ["arming"])

    def is_due(self, now_s: float) -> bool:
        """Whether `step` would ask the policy, given fresh inputs."""
        return self._prompter is not None and self._prompter.due(now_s)

    def step(self, now_s: float, monotonic_s: float) -> Prompt | None:
        """Returns a prompt when the policy should be asked."""
        if self.goal and self.card and not self._prompter:
            self._admit(self.goal, self.card)
        if self._prompter and self._prompter.asked_s is not None and self._reply.expired(monotonic_s):
            self.see_failure(self._prompter.task.id, "The policy node did not answer.", now_s)
        if self._prompter:
            self._check_end(self._prompter.task, now_s, monotonic_s)

        prompter = self._prompter
        if prompter and self.driver_report.stop_code in OUT_OF_WAYPOINTS:
            prompter.hurry(now_s)
        if not prompter or not prompter.due(now_s):
            return None
        if missing := self.missing(monotonic_s):
            self._hindrance = "camera_stale" if "camera" in missing else "server_down" if "policy" in missing else ""
            return None
        if not prompter.task.id == self.driver_report.task_id == self._monitor.task_id:
            return None
        self._reply.feed(monotonic_s)
        return prompter.ask(self._image_rgb, self._scan(), *self._poses[-1], now_s)

    def _scan(self) -> Scan | None:
        if self._scanned is None:
            return None
        points, stamp_s = self._scanned
        return Scan(points, self._poses.at(stamp_s))

    def _admit(self, goal: Goal, card: PolicyCard) -> None:
        try:
            regions = named_regions(goal.spec, self._regions)
            self.warnings = admit(card, goal.instruction, goal.spec, regions, conditioned=self._conditioned)
        except InputError as error:
            self._finish("refused", str(error))
            return
        task = Task(
            goal.id,
            goal.instruction,
            goal.spec,
            card.duration_s,
            card.period_s,
            goal.stop_on_violation,
            regions=regions,
        )
        self._prompter = Prompter(task, origin_at_start=self._origin_at_start)

    def _check_end(self, task: Task, now_s: float, monotonic_s: float) -> None:
        driver, monitor = self.driver_report, self.monitor_report
        time_s = 0.0 if task.started_s is None else now_s - task.started_s
        has_ended = monitor.finished and not monitor.jump
        if monitor.refusal:
            self._finish("refused", monitor.refusal)
        elif driver.task_id == task.id and driver.ended and driver.stop_code != Stop(Reason.VIOLATED).code:
            self._finish(driver.stop_code, f"Stopped: {driver.stop_text}.")
        elif monitor.jump and driver.ended:  # else the tracker latches first, which ends the task
            self._stopped(Stop.of_code(monitor.jump), time_s)
        elif task.stop_on_violation and monitor.verdict == "violated":
            self._stopped(Stop(Reason.VIOLATED), time_s)
        elif has_ended and self._stops_short:
            self._finish("stopped_short", "The robot waited rather than collide or violate, and did not arrive.")
        elif has_ended:
            self._finish("completed", "The task ran to its end.")
        elif task.started_s is not None:
            # The monitor is the tracker's to watch: ending the task here first would leave the robot armed.
            if self._watchdogs["tracker"].expired(monotonic_s):
                self._stopped(Stop(Reason.NODE_SILENT, "tracker"), time_s)
            elif driver.task_id != task.id:
                self._stopped(Stop(Reason.NODE_REPLACED, "tracker"), time_s)

    def _stopped(self, stop: Stop, time_s: float) -> None:
        self._finish(stop.code, f"Stopped: {stop}.", stop.at(time_s))

    def _finish(self, code: str, message: str, own_stop: StopEvent | None = None) -> None:
        if self.goal:
            monitor, driver = self.monitor_report, self.driver_report
            stops = driver.stops if driver.task_id == self.goal.id else ()
            if own_stop and own_stop.code not in (stop.code for stop in stops):
                stops += (own_stop,)
            self._outcome = Outcome(code, message, monitor.after_jump(code) if code in JUMPS else monitor, stops)
            self.goal, self._prompter, self._hindrance = None, None, ""
