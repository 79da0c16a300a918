"""What the tracker and the monitor tell the prompt node, and what it tells the user."""

import math
from dataclasses import dataclass

from logic_vla.data.runs import StopEvent


@dataclass(frozen=True)
class DriverReport:
    armed: bool = False
    blockers: tuple[str, ...] = ()  # what stands in the way of arming
    task_id: str = ""  # the task taken up
    stop_code: str = ""
    stop_text: str = ""
    ended: bool = False  # the stop is for good, not a hold
    stops: tuple[StopEvent, ...] = ()  # of that task


@dataclass(frozen=True)
class MonitorReport:
    task_id: str = ""
    verdict: str = ""  # satisfied, violated or pending; empty without a formula
    lower: float = -math.inf
    upper: float = math.inf
    finished: bool = False  # the last sample is in
    refusal: str = ""  # why the formula cannot be monitored
    jump: str = ""  # pose_jump or clock_jump. The verdict is then pending for good

    def after_jump(self, code: str) -> "MonitorReport":
        """Nobody knows whether the poses were right before it or after, so it undoes even an earlier verdict."""
        return MonitorReport(self.task_id, self.verdict and "pending", finished=self.finished, jump=code)


@dataclass(frozen=True)
class Outcome:
    code: str  # completed, stopped_short, refused, cancelled, policy_failed, or a stop's code
    message: str
    monitor: MonitorReport
    stops: tuple[StopEvent, ...] = ()

    @property
    def succeeded(self) -> bool:
        """Whether it ran to its end and met its formula. No sensor tells whether the instruction was carried out."""
        return self.code == "completed" and self.monitor.verdict in ("satisfied", "")

    def __str__(self) -> str:
        monitor = self.monitor
        if not monitor.verdict:
            return self.message
        return f"{self.message} Verdict: {monitor.verdict}, robustness in [{monitor.lower:.3f}, {monitor.upper:.3f}]."
