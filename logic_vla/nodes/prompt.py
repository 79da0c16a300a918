"""Serves the RunTask action, prompts the policy, and says what the stack is waiting for."""

import time

from builtin_interfaces.msg import Time
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from sensor_msgs.msg import Image, PointCloud2

import logic_vla.msg as msg
from logic_vla.action import RunTask
from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import read_image, seconds
from logic_vla.errors import InputError
from logic_vla.nodes.config import Topics
from logic_vla.nodes.diagnostics import ERROR, OK, WARN, Diagnostics
from logic_vla.nodes.run_options import RegionSources, RunOptions
from logic_vla.nodes.scan_messages import read_scan
from logic_vla.nodes.shell import SENT_ONCE, Shell, run_node
from logic_vla.nodes.stack_messages import read_card, read_chunk, read_report, write_prompt, write_stops, write_task
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.reports import DriverReport, MonitorReport, Outcome
from logic_vla.runtime.supervisor import Goal, Supervisor
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla.runtime.watchdog import Timeouts
from logic_vla.serving.stock import StockPolicy


class PromptNode(Shell):
    def __init__(self) -> None:
        super().__init__("prompt")
        self._topics, options = self.declare_settings("topics", Topics), self.declare_settings("run", RunOptions)
        timeouts = self.declare_settings("timeouts", Timeouts)
        regions = self.declare_settings("regions", RegionSources).read()
        self._supervisor = Supervisor(
            timeouts,
            origin_at_start=options.origin == "start",
            regions=regions,
            has_scanner=bool(self._topics.scan),
            conditioned=not self.declare_settings("openpi", StockPolicy).instructions,
        )
        self._warning = ""
        self._running: tuple[ServerGoalHandle, Future] | None = None
        self._policy_problem = "The policy node is silent."

        self._diagnostics = Diagnostics(self)
        self._tasks = self.create_publisher(msg.Task, "task", 1)
        self._prompts = self.create_publisher(msg.Prompt, "prompt", SENT_ONCE)
        self.listen_to_pose(self._topics, self._on_pose)
        self.create_subscription(Image, "frame", self._on_frame, 1)
        if self._topics.scan:
            self.create_subscription(PointCloud2, "points", self._on_points, 1)
        else:
            self.get_logger().warning(
                "The config has no topics.scan, so plans are not checked for collisions, "
                "and are selected only with selection.without_scan."
            )
        self.create_subscription(msg.Chunk, "chunk", self._on_chunk, SENT_ONCE)
        self.create_subscription(msg.PolicyStatus, "policy_status", self._on_policy, 1)
        self.create_subscription(msg.TrackerStatus, "tracker_status", self._on_tracker, 1)
        self.create_subscription(msg.Verdict, "verdict", self._on_verdict, 1)
        self._server = ActionServer(
            self, RunTask, "run_task", self._run_task, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        self.every(CONTROL_PERIOD_S, self._tick)

        # A queued task is a goal like any other, so that it can be watched and cancelled.
        self._client = ActionClient(self, RunTask, "run_task")
        going_on = options.on_violation == "continue"
        self._queued = options.task and RunTask.Goal(
            task=options.task, spec=options.spec, continue_on_violation=going_on
        )

    def _on_pose(self, pose: Floats, stamp: Time) -> None:
        self._supervisor.see_pose(pose, seconds(stamp), self.heard_s(stamp))

    def _on_frame(self, message: Image) -> None:
        self._supervisor.see_frame(read_image(message), self.heard_s(message.header.stamp))

    def _on_points(self, message: PointCloud2) -> None:
        stamp = message.header.stamp
        self._supervisor.see_scan(read_scan(message), seconds(stamp), self.heard_s(stamp))

    def _on_policy(self, message: msg.PolicyStatus) -> None:
        self._supervisor.card, self._policy_problem = read_card(message), message.problem

    def _on_tracker(self, message: msg.TrackerStatus) -> None:
        self._supervisor.see_driver(read_report(DriverReport, message), self.heard_s(message.stamp))

    def _on_verdict(self, message: msg.Verdict) -> None:
        self._supervisor.see_monitor(read_report(MonitorReport, message), self.heard_s(message.stamp))

    def _on_chunk(self, message: msg.Chunk) -> None:
        try:
            self._supervisor.see_chunk(read_chunk(message), self.now_s(), message.stops_short)
        except ChunkError as error:
            self._supervisor.see_failure(message.task_id, str(error), self.now_s(), is_bad_chunk=message.rejected)
        if self._supervisor.task and self._supervisor.task.id == message.task_id:
            if message.warning not in ("", self._warning):
                self.get_logger().warning(message.warning)
            self._warning = message.warning
        self._tick()  # the clock may have started, and the tracker should hear at once

    async def _run_task(self, handle: ServerGoalHandle) -> RunTask.Result:
        request, goal_id = handle.request, bytes(handle.goal_id.uuid).hex()
        try:
            self._supervisor.submit(
                Goal(goal_id, request.task, request.spec or None, not request.continue_on_violation)
            )
        except InputError as error:
            outcome = Outcome("refused", str(error), MonitorReport())
        else:
            self._running, self._warning = (handle, Future(executor=self.executor)), ""
            outcome = await self._running[1]

        if outcome.succeeded:
            handle.succeed()
        elif outcome.code == "cancelled":
            handle.canceled()
        else:
            handle.abort()
        self.get_logger().info(f"Outcome: {outcome.code}. {outcome}")
        self._diagnostics.tell(OK if outcome.succeeded else ERROR, str(outcome), outcome.code)
        record = {"valid": not outcome.monitor.jump, "stops": write_stops(outcome.stops), **_bounds(outcome.monitor)}
        return RunTask.Result(outcome=outcome.code, message=outcome.message, **record)

    def _tick(self) -> None:
        supervisor, now_s = self._supervisor, self.now_s()
        if self._queued and self._client.server_is_ready():
            self._client.send_goal_async(self._queued)
            self._queued = None
        if self._running and self._running[0].is_cancel_requested:
            supervisor.cancel()
        prompt = supervisor.step(now_s, time.monotonic())
        self._tasks.publish(write_task(supervisor.task, self.sender, self.stamp()))
        if prompt and supervisor.task:
            self._prompts.publish(write_prompt(supervisor.task, prompt, self.stamp()))
        if self._running and (outcome := supervisor.take_outcome()):
            self._running[1].set_result(outcome)
            self._running = None
        while supervisor.warnings:
            self.get_logger().warning(supervisor.warnings.pop(0))
        self._tell_progress(now_s)

    def _tell_progress(self, now_s: float) -> None:
        supervisor, needs = self._supervisor, self._needs()
        started_s = supervisor.task.started_s if supervisor.task else None
        if started_s is None:
            state, detail = "waiting", needs or ("the first waypoints" if supervisor.goal else "a task")
            self.say("progress", f"Waiting for {detail}.")
        elif hold := supervisor.driver_report.stop_text:
            state, detail = "holding", f"{hold}; waiting for {needs}" if needs else hold
            self.say("progress", f"Holding: {detail}.")
        else:
            state, detail = "running", self._warning
            self.say("progress", "Running.")
        is_well = not detail if supervisor.task else not needs
        self._diagnostics.tell(OK if is_well else WARN, f"{state}: {detail}" if detail else state)
        if self._running:
            time_s = 0.0 if started_s is None else now_s - started_s
            feedback = RunTask.Feedback(state=state, detail=detail, time_s=time_s, **_bounds(supervisor.monitor_report))
            self._running[0].publish_feedback(feedback)

    def _needs(self) -> str:
        blockers = "; ".join(self._supervisor.driver_report.blockers)
        how_to_arm = f"call {self.resolve_service_name('arm')} with true"
        words = {
            "camera": f"fresh frames on {self._topics.image}",
            "scan": f"fresh scans on {self._topics.scan}",
            "pose": f"fresh poses on {self._topics.pose}",
            "tracker": "the tracker node",
            "monitor": "the monitor node",
            "policy": f"the policy ({self._policy_problem.rstrip('.')})",
            "arming": f"arming ({f'not possible while {blockers}' if blockers else how_to_arm})",
        }
        return ", ".join(words[name] for name in self._supervisor.missing(time.monotonic()))

    def leave(self) -> None:
        self._tasks.publish(write_task(None, self.sender, self.stamp()))
        self._client.destroy()
        self._server.destroy()


def _bounds(report: MonitorReport) -> dict[str, str | float]:
    return {"verdict": report.verdict, "lower": report.lower, "upper": report.upper}


def main() -> None:
    run_node(PromptNode)
