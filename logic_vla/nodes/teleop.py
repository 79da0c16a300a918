"""Drives the base from a joystick. It has a process of its own, so that no recording can stall it."""

import time
from functools import partial

import numpy as np
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from logic_vla.nodes.config import Topics
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.runtime.joystick import Joystick
from logic_vla.runtime.teleop import TELEOP_PERIOD_S, Teleop
from logic_vla.runtime.tracker import Limits
from logic_vla.runtime.watchdog import Timeouts


class TeleopNode(Shell):
    def __init__(self) -> None:
        super().__init__("teleop")
        self._topics = topics = self.declare_settings("topics", Topics)
        joystick, limits = self.declare_settings("joystick", Joystick), self.declare_settings("limits", Limits)
        self._teleop = Teleop(joystick, limits, topics.estops, self.declare_settings("timeouts", Timeouts).estop_s)
        self._command_base = self.base_commander(topics)
        self._commanding = False
        self._rival = ""
        self.listen(Joy, topics.joy, self._on_joy, depth=10)
        for name in topics.estops:
            self.listen(Bool, name, partial(self._on_estop, name), depth=10)
        self.every(TELEOP_PERIOD_S, self._tick)
        self.every(0.5, self._look_for_rival)

    def _on_joy(self, message: Joy) -> None:
        self._teleop.see_joy(message.axes, message.buttons, self.heard_s(message.header.stamp))

    def _on_estop(self, name: str, message: Bool) -> None:
        self._teleop.see_estop(name, message.data, time.monotonic())

    def _look_for_rival(self) -> None:
        """Two nodes that turn one joystick into different speeds would shake the base. Our tracker only yields."""
        readers = self.get_subscriptions_info_by_topic(self.resolve_topic_name(self._topics.joy))
        writers = self.get_publishers_info_by_topic(self.resolve_topic_name(self._topics.cmd_vel))
        names = [{(end.node_namespace, end.node_name) for end in ends} for ends in (readers, writers)]
        ours = {(self.get_namespace(), name) for name in (self.get_name(), "tracker")}
        # A node whose name has not been discovered yet is called _NODE_NAME_UNKNOWN_.
        self._rival = min((name for _, name in names[0] & names[1] - ours if not name.startswith("_NODE")), default="")

    def _tick(self) -> None:
        now_s = time.monotonic()
        velocity_body = self._teleop.tick(now_s)
        if self._rival:
            self.leave()
            self.say("base", f"{self._rival} already drives the base from {self._topics.joy}, so this node does not.")
            return
        self._commanding = velocity_body is not None
        if velocity_body is not None:
            self._command_base(velocity_body)
        hindrance = self._teleop.hindrance(now_s)
        self.say("base", f"The base will not move: {hindrance}." if hindrance else "Ready to drive.")

    def leave(self) -> None:
        if self._commanding:
            self._command_base(np.zeros(4))
        self._commanding = False


def main() -> None:
    run_node(TeleopNode)
