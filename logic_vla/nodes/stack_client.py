"""A running stack, as a campaign sees it. It publishes nothing, and can arm only a simulated robot."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.action import ActionClient
from std_srvs.srv import SetBool, Trigger
from unique_identifier_msgs.msg import UUID

import logic_vla.msg as msg
from logic_vla import stl
from logic_vla.action import RunTask
from logic_vla.data.campaigns import Start
from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import seconds
from logic_vla.data.runs import StopEvent
from logic_vla.errors import InputError
from logic_vla.nodes.config import Topics, stack_namespace
from logic_vla.nodes.goal_guard import canceller, guarding
from logic_vla.nodes.launch_reader import LaunchReader
from logic_vla.nodes.launched import ARMING, STACK_LOST, Ending
from logic_vla.nodes.stack_messages import read_card, read_task
from logic_vla.nodes.visitor import Visitor, visiting
from logic_vla.runtime.start_check import StartCheck
from logic_vla.runtime.supervisor import Goal
from logic_vla.runtime.watchdog import Timeouts, Watchdog
from logic_vla.runtime.witness import Witness

_PATIENCE_S = 10.0  # for anything that a healthy stack does at once
_SAVE_PERIOD_S = 1.0
_LAST_POSES_S = 0.3


class StackClient:
    def __init__(self, node: Visitor, sim: bool, stopping: threading.Event, entrust: Callable[[str], None]) -> None:
        self._node, self._stopping, self._entrust = node, stopping, entrust
        self._task, self._tracker, self._policy = msg.Task(), msg.TrackerStatus(), msg.PolicyStatus()
        self._heartbeat, self._sender, self._card_json = Watchdog(_PATIENCE_S), "", ""
        self._witness, self._detail = Witness(""), ""
        self._goals, self.cancel = ActionClient(node, RunTask, "run_task"), canceller(node)
        if sim:
            self._reset, self._arm = node.create_client(Trigger, "reset_sim"), node.create_client(SetBool, "arm")
        node.create_subscription(msg.Task, "task", self._on_task, 50)
        node.create_subscription(msg.TrackerStatus, "tracker_status", lambda new: setattr(self, "_tracker", new), 1)
        node.create_subscription(msg.PolicyStatus, "policy_status", lambda new: setattr(self, "_policy", new), 1)

    def connect(self, sim: bool, say: Callable[[str], None]) -> bool:
        """False if the campaign is stopped first."""
        node, reader, stopped = self._node, LaunchReader(self._node), self._stopping.is_set
        stl.Monitor(stl.parse("x > 0"), 1.0)  # compiles now, rather than while the robot drives
        if not node.spin_until(lambda: stopped() or self._goals.server_is_ready(), _PATIENCE_S):
            other = node.count_publishers(f"{stack_namespace(not sim)}/task")
            hint = f"One runs in {stack_namespace(not sim)}: {'leave out' if sim else 'add'} --sim for it."
            raise InputError(
                f"No stack is running in {node.get_namespace()}. "
                + (hint if other else "Launch it first, with the same ROS_DOMAIN_ID.")
            )
        while not node.spin_until(lambda: stopped() or (self._task.sender and self._policy.card_json), _PATIENCE_S):
            say(f"Waiting for the policy. {self._policy.problem}")
        if stopped() or not (card := read_card(self._policy)):
            return False
        self._sender, self._card_json = self._task.sender, self._policy.card_json
        self.launch = reader.launch(card, sim)
        self._timeouts = reader.settings("prompt", "timeouts", Timeouts)
        self._start = StartCheck(self._timeouts.pose_s)
        node.listen_to_pose(reader.settings("prompt", "topics", Topics), self._on_pose, depth=200)
        return True

    def _on_task(self, message: msg.Task) -> None:
        self._task = message
        self._heartbeat.feed(time.monotonic())
        self._witness.see_task(read_task(message), seconds(message.stamp))

    def _on_pose(self, pose: Floats, stamp: Time) -> None:
        self._start.see_pose(pose, seconds(stamp), time.monotonic())
        self._witness.see_pose(pose, seconds(stamp))

    def _lost(self) -> str:
        if self._task.sender != self._sender:
            return "The stack was restarted, or two are running."
        if self._policy.card_json not in ("", self._card_json):
            return "The policy server now has another checkpoint."
        return "The stack fell silent." if self._heartbeat.expired(time.monotonic()) else ""

    def spin(self) -> None:
        self._node.spin_until(lambda: False, 0.05)
        if lost := self._lost():
            raise InputError(f"{lost} Repeat this command to resume.")

    def lacking(self, start: Start | None) -> tuple[str, str]:
        if self._task.id:
            return "another task to end", ""
        if start is None:
            return "", ""
        lack = self._start.lacking(start, time.monotonic(), anywhere=self.launch.setup["origin"] == "start")
        if lack[0] or (self._tracker.armed and not self._tracker.blockers):
            return lack
        how = f"ros2 service call {self._node.resolve_service_name('arm')} std_srvs/srv/SetBool '{{data: true}}'"
        return ARMING, f"not possible while {'; '.join(self._tracker.blockers)}" if self._tracker.blockers else how

    def reset_sim(self) -> None:
        if self._node.call(self._reset, Trigger.Request(), _PATIENCE_S) is None:
            raise InputError("The simulator does not answer.")
        self._start.forget()

    def arm_sim(self) -> None:
        self._node.call(self._arm, SetBool.Request(data=True), _PATIENCE_S)
        self._node.spin_until(lambda: self._tracker.armed, 0.5)

    def run(self, goal: Goal, save: Callable[[Floats], None]) -> Ending:
        witness = self._witness = Witness(goal.id)
        self._entrust(goal.id)
        request = RunTask.Goal(task=goal.instruction, spec=goal.spec, continue_on_violation=not goal.stop_on_violation)
        results: list[RunTask.Result] = []
        self._goals.send_goal_async(
            request,
            lambda message: setattr(self, "_detail", message.feedback.detail),
            UUID(uuid=list(bytes.fromhex(goal.id))),
        ).add_done_callback(
            lambda sent: (
                sent.result().get_result_async().add_done_callback(lambda got: results.append(got.result().result))
            )
        )
        try:
            problem = self._follow(witness, results, save)
        finally:
            if not results:
                self.cancel(goal.id)
                self._node.spin_until(lambda: results or self._lost(), _PATIENCE_S)
        self._node.spin_until(lambda: False, _LAST_POSES_S)
        if not results:  # the guard keeps the goal, for one more try at cancelling it
            return Ending(STACK_LOST, self._lost() or "The stack gave no result.", witness.poses)
        self._entrust("")
        return _ending(results[0], witness, problem)

    def _follow(self, witness: Witness, results: list[Any], save: Callable[[Floats], None]) -> str:
        """Until the result is in, or the goal must be cancelled. A goal left waiting would start unannounced."""
        deadline_s = time.monotonic() + _PATIENCE_S + self._timeouts.reply_s
        while not self._node.spin_until(lambda: results or self._stopping.is_set() or self._lost(), _SAVE_PERIOD_S):
            if witness.running:
                save(witness.poses)
                deadline_s = time.monotonic() + _PATIENCE_S
            elif time.monotonic() > deadline_s:
                return "" if witness.started else f"The stack was waiting for {self._detail}."
        return ""

    def close(self) -> None:
        self._goals.destroy()


def _ending(result: RunTask.Result, witness: Witness, problem: str) -> Ending:
    stops = [StopEvent(stop.time_s, stop.code, stop.text) for stop in result.stops]
    drew_badly = any(stop.code == "bad_chunk" for stop in stops)  # the policy's own failure, so it counts
    started = witness.started or drew_badly or result.outcome not in ("refused", "policy_failed", "cancelled")
    return Ending(
        result.outcome, problem or result.message, witness.poses, started, result.verdict, result.valid, stops
    )


@contextmanager
def running_stack(sim: bool, stopping: threading.Event, say: Callable[[str], None]) -> Iterator[StackClient | None]:
    """None if the campaign is stopped before the stack is found."""
    with guarding(sim) as entrust, visiting("trials", sim) as node:
        client = StackClient(node, sim, stopping, entrust)
        try:
            yield client if client.connect(sim, say) else None
        finally:
            client.close()
