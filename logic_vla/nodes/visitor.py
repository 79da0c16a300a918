"""A node that a command runs beside the stack, in the stack's namespace."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from logic_vla.nodes.config import global_remaps, stack_namespace
from logic_vla.nodes.shell import Shell

_RETRY_S = 1.0


class Visitor(Shell):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)

    def spin_until(self, condition: Callable[[], Any], timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not (met := bool(condition())) and time.monotonic() < deadline_s:
            self.spinner.spin_once(timeout_sec=0.05)
        return met

    def call(self, client: Client, request: Any, timeout_s: float) -> Any:
        """The reply, or None. It asks again each second: a server that has not yet discovered us answers nobody."""
        futures, deadline_s = [], time.monotonic() + timeout_s
        while time.monotonic() < deadline_s and self.spin_until(client.service_is_ready, deadline_s - time.monotonic()):
            futures.append(client.call_async(request))
            if self.spin_until(futures[-1].done, _RETRY_S * len(futures)):
                return futures[-1].result()
        return None


@contextmanager
def visiting(name: str, sim: bool) -> Iterator[Visitor]:
    """Leaves the signals to the caller, so that the node can still speak after Ctrl-C."""
    remaps = "-r", f"__ns:={stack_namespace(sim)}", *global_remaps(sim)
    rclpy.init(args=["--ros-args", *remaps], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = Visitor(name)
        try:
            yield node
        finally:
            node.spinner.shutdown()
            node.destroy_node()
    finally:
        rclpy.shutdown()
