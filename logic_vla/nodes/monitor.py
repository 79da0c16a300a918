"""Judges the measured poses against the task's formula."""

import time
from contextlib import suppress
from dataclasses import asdict

from builtin_interfaces.msg import Time

import logic_vla.msg as msg
from logic_vla import stl
from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import seconds
from logic_vla.errors import InputError
from logic_vla.nodes.config import Topics
from logic_vla.nodes.display import Display
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.stack_messages import read_chunk, read_task
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.referee import Referee
from logic_vla.runtime.reports import MonitorReport
from logic_vla.runtime.task import Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Limits

_DISPLAY_PERIOD_S = 0.5


class MonitorNode(Shell):
    def __init__(self) -> None:
        super().__init__("monitor")
        stl.Monitor(stl.parse("x > 0"), CONTROL_PERIOD_S)  # compiles now, rather than while a task waits
        self._referee = Referee(self.declare_settings("limits", Limits))
        self._verdicts = self.create_publisher(msg.Verdict, "verdict", 1)
        # A deep queue: poses count by their stamps, so a busy moment here must not turn into a gap.
        self.listen_to_pose(self.declare_settings("topics", Topics), self._on_pose, depth=200)
        self.create_subscription(msg.Task, "task", self._on_task, 1)
        self.every(CONTROL_PERIOD_S, self._tick)

        self._display = Display(self)
        self._chunk: Chunk | None = None
        self._shown: tuple[Task, MonitorReport] | None = None  # stays after its task, until the next one
        self.create_subscription(msg.Chunk, "chunk", self._on_chunk, 1)
        self.every(_DISPLAY_PERIOD_S, self._show)

    def _on_pose(self, pose: Floats, stamp: Time) -> None:
        self._referee.see_pose(pose, seconds(stamp))

    def _on_task(self, message: msg.Task) -> None:
        try:
            self._referee.see_task(read_task(message))
        except InputError as error:
            self._referee.report = MonitorReport(message.id, refusal=str(error))

    def _tick(self) -> None:
        self._referee.advance(self.now_s(), time.monotonic())
        self._verdicts.publish(msg.Verdict(stamp=self.stamp(), sender=self.sender, **asdict(self._referee.report)))
        if self._referee.task:
            self._shown = self._referee.task, self._referee.report

    def _on_chunk(self, message: msg.Chunk) -> None:
        with suppress(ChunkError):
            self._chunk = read_chunk(message)

    def _show(self) -> None:
        if self._shown:
            task, report = self._shown
            self._display.show(self.pose_frame, task, self._referee.trace, self._chunk, report)


def main() -> None:
    run_node(MonitorNode)
