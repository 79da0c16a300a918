"""The only node that commands the base."""

import time
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Joy, PointCloud2
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

import logic_vla.msg as msg
from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import seconds
from logic_vla.errors import InputError
from logic_vla.nodes.config import SIM_PREFIX, Topics
from logic_vla.nodes.diagnostics import ERROR, OK, WARN, Diagnostics
from logic_vla.nodes.run_options import RunOptions
from logic_vla.nodes.scan_messages import read_scan
from logic_vla.nodes.shell import SENT_ONCE, Shell, run_node
from logic_vla.nodes.stack_messages import read_card, read_chunk, read_report, read_task, write_status
from logic_vla.runtime.brake import Brake
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.gate import WATCHED_NODES, SafetyGate
from logic_vla.runtime.joystick import Joystick
from logic_vla.runtime.reports import DriverReport, MonitorReport
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Gains, Limits, Tracker
from logic_vla.runtime.watchdog import Timeouts

_WATCH_PERIOD_S = 0.025  # a latch on silence does not wait for the next control period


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
        limits, gains = self.declare_settings("limits", Limits), self.declare_settings("gains", Gains)
        brake = Brake(limits, gains, self.declare_settings("selection", Selection), timeouts) if topics.scan else None
        self._driver = Driver(Tracker(limits, gains), self._gate, timeouts, brake)
        self._joystick = self.declare_settings("joystick", Joystick)
        self._logged = "", 0  # a task, and how many of its stops

        self._command_base = self.base_commander(topics)
        self._diagnostics = Diagnostics(self)
        self._status = self.create_publisher(msg.TrackerStatus, "tracker_status", 1)
        self.listen_to_pose(topics, self._on_pose)
        if topics.scan:
            self.create_subscription(PointCloud2, "points", self._on_points, 1)
        if topics.joy:
            self.listen(Joy, topics.joy, self._on_joy, depth=10)
        for name in topics.estops:
            self.listen(Bool, name, partial(self._on_estop, name), depth=10)
        for name in topics.bumpers:
            self.listen(Bool, name, partial(self._on_bumper, name), depth=10)
        self.create_subscription(msg.Task, "task", self._on_task, 1)
        self.create_subscription(msg.Chunk, "chunk", self._on_chunk, SENT_ONCE)
        self.create_subscription(msg.Verdict, "verdict", self._on_verdict, 1)
        self.create_subscription(msg.PolicyStatus, "policy_status", self._on_policy, 1)
        self.create_subscription(msg.Heartbeat, "heartbeat", self._on_heartbeat, 10)
        self.create_service(SetBool, "arm", self._on_arm)
        self.every(CONTROL_PERIOD_S, self._tick)
        self.every(_WATCH_PERIOD_S, self._watch)

    def _on_pose(self, pose: Floats, stamp: Time) -> None:
        self._driver.see_pose(pose, seconds(stamp), self.heard_s(stamp))

    def _on_points(self, message: PointCloud2) -> None:
        stamp = message.header.stamp
        self._driver.see_scan(read_scan(message), seconds(stamp), self.heard_s(stamp))

    def _on_joy(self, message: Joy) -> None:
        self._driver.see_deadman(self._joystick.is_held(message.buttons))
        self._commanding &= not self._gate.person_drives

    def _watch(self) -> None:
        self._driver.watch(self.now_s(), time.monotonic())
        self._stop_if_disarmed()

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
            self._commanding = False

    def _on_task(self, message: msg.Task) -> None:
        self._gate.report_node("prompt", message.sender, self.heard_s(message.stamp))
        self._driver.see_task(read_task(message))

    def _on_verdict(self, message: msg.Verdict) -> None:
        self._gate.report_node("monitor", message.sender, self.heard_s(message.stamp))
        self._driver.see_verdict(read_report(MonitorReport, message))

    def _on_heartbeat(self, message: msg.Heartbeat) -> None:
        if message.node in WATCHED_NODES:
            self._gate.report_node(message.node, message.sender, self.heard_s(message.stamp))

    def _on_policy(self, message: msg.PolicyStatus) -> None:
        if card := read_card(message):
            self._gate.report_card(card)

    def _on_chunk(self, message: msg.Chunk) -> None:
        try:
            self._driver.see_chunk(read_chunk(message), time.monotonic())
        except ChunkError as error:
            if message.rejected or not message.error:
                self._driver.reject_chunk(str(error), time.monotonic())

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
        for name, topic in self._bumpers.items():
            self._gate.report_bumper_source(name, self.count_publishers(topic) > 0)
        now_s, monotonic_s = self.now_s(), time.monotonic()
        if self._arms_itself and not self._gate.arm(monotonic_s):
            self._arms_itself = False  # once only: a latch needs a person in simulation too
        command = self._driver.tick(now_s, monotonic_s)
        self._commanding = command.velocity_body is not None
        if command.velocity_body is not None:
            self._command_base(command.velocity_body)
        report = self._driver.report(monotonic_s)
        self._status.publish(write_status(report, self.stamp()))
        self._tell(report)

    def _tell(self, report: DriverReport) -> None:
        for stop in report.stops[self._logged[1] if self._logged[0] == report.task_id else 0 :]:
            self.get_logger().warning(f"Stop at {stop.time_s:.1f} s, {stop.code}: {stop.text.rstrip('.')}.")
            self._diagnostics.tell(WARN, stop.text, stop.code)
        self._logged, latch = (report.task_id, len(report.stops)), self._gate.last_latch
        if self._gate.armings:
            self.say("arming", "Armed." if report.armed else f"Disarmed: {latch}.")
        if report.armed:
            self._diagnostics.tell(WARN if report.stop_code else OK, report.stop_text or "armed", report.stop_code)
        else:
            self._diagnostics.tell(WARN if latch.reason is Reason.DISARMED else ERROR, str(latch), latch.code)

    def leave(self) -> None:
        self._stop_base()


def main() -> None:
    run_node(TrackerNode)
