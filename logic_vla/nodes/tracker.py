"""The only node that commands the base."""

import time
from dataclasses import asdict
from functools import partial

import numpy as np
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

import logic_vla.msg as msg
from logic_vla.errors import InputError
from logic_vla.nodes.config import SIM_PREFIX, RunOptions, Topics
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.stack_messages import read_card, read_chunk, read_task
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.gate import SafetyGate
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Gains, Limits, Tracker
from logic_vla.runtime.watchdog import Timeouts


class TrackerNode(Shell):
    def __init__(self) -> None:
        super().__init__("tracker")
        topics, timeouts = self.declare_settings("topics", Topics), self.declare_settings("timeouts", Timeouts)
        options = self.declare_settings("run", RunOptions)
        if options.sim and not (base := self.resolve_topic_name(topics.cmd_vel)).startswith(f"{SIM_PREFIX}/"):
            raise InputError(f"With run.sim the tracker arms itself, so it may not command {base}, outside /sim.")
        self._arms_itself = options.sim
        self._commanding = False
        self._bumpers = {name: self.resolve_topic_name(name) for name in topics.bumpers}
        allowed = options.allow_sim_checkpoint or options.sim
        self._gate = SafetyGate(timeouts, topics.estops, allow_sim_checkpoint=allowed)
        tracker = Tracker(self.declare_settings("limits", Limits), self.declare_settings("gains", Gains))
        self._driver = Driver(tracker, self._gate, timeouts)

        self._command_base = self.base_commander(topics)
        self._status = self.create_publisher(msg.TrackerStatus, "tracker_status", 1)
        self.listen_to_pose(topics, lambda pose, stamp: self._driver.see_pose(pose, self.heard_s(stamp)))
        for name in topics.estops:
            self.listen(Bool, name, partial(self._on_estop, name), depth=10)
        for name in topics.bumpers:
            self.listen(Bool, name, partial(self._on_bumper, name), depth=10)
        self.create_subscription(msg.Task, "task", self._on_task, 1)
        self.create_subscription(msg.Chunk, "chunk", self._on_chunk, 10)
        self.create_subscription(msg.Verdict, "verdict", self._on_verdict, 1)
        self.create_subscription(msg.PolicyStatus, "policy_status", self._on_policy, 1)
        self.create_service(SetBool, "arm", self._on_arm)
        self.every(CONTROL_PERIOD_S, self._tick)

    def _on_estop(self, name: str, message: Bool) -> None:
        self._gate.report_estop(name, message.data, time.monotonic())
        self._stop_if_disarmed()

    def _on_bumper(self, name: str, message: Bool) -> None:
        self._gate.report_bumper(name, message.data)
        self._stop_if_disarmed()

    def _stop_if_disarmed(self) -> None:
        """Without waiting for the next control period."""
        if not self._gate.armed:
            self._stop_base()

    def _stop_base(self) -> None:
        if self._commanding:
            self._command_base(np.zeros(4))

    def _on_task(self, message: msg.Task) -> None:
        self._gate.report_node("prompt", message.sender, self.heard_s(message.stamp))
        self._driver.see_task(read_task(message))

    def _on_verdict(self, message: msg.Verdict) -> None:
        self._gate.report_node("monitor", message.sender, self.heard_s(message.stamp))
        self._driver.see_verdict(message.task_id, message.verdict)

    def _on_policy(self, message: msg.PolicyStatus) -> None:
        self._gate.report_node("policy", message.sender, time.monotonic())
        if card := read_card(message):
            self._gate.report_card(card)

    def _on_chunk(self, message: msg.Chunk) -> None:
        try:
            self._driver.see_chunk(read_chunk(message))
        except ChunkError as error:
            self.say("chunk", "" if message.error else f"Rejected a chunk. {error}")

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._arms_itself = False
        if not request.data:
            self._gate.latch(Stop(Reason.DISARMED))
            self._stop_if_disarmed()
            response.success, response.message = True, "Disarmed."
        elif blockers := self._gate.arm(time.monotonic()):
            response.success, response.message = False, f"Cannot arm: {'; '.join(map(str, blockers))}."
        else:
            response.success, response.message = True, "Armed."
        return response

    def _tick(self) -> None:
        monotonic_s = time.monotonic()
        for name, topic in self._bumpers.items():
            self._gate.report_bumper_source(name, self.count_publishers(topic) > 0)
        if self._arms_itself and not self._gate.arm(monotonic_s):
            self._arms_itself = False  # once only: a latch needs a person in simulation too
        command = self._driver.tick(self.now_s(), monotonic_s)
        self._commanding = command.velocity_body is not None
        if command.velocity_body is not None:
            self._command_base(command.velocity_body)
        report = self._driver.report(command, monotonic_s)
        self._status.publish(msg.TrackerStatus(stamp=self.stamp(), **asdict(report)))
        if self._gate.armings:
            self.say("arming", "Armed." if report.armed else f"Disarmed: {self._gate.last_latch}.")

    def leave(self) -> None:
        self._stop_base()


def main() -> None:
    run_node(TrackerNode)
