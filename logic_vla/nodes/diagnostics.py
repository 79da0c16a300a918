"""A node's state on /diagnostics: at once when it changes, and otherwise every second."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from logic_vla.nodes.config import SIM_PREFIX
from logic_vla.nodes.shell import Shell

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnostics:
    def __init__(self, node: Shell) -> None:
        prefix = SIM_PREFIX if node.get_namespace().startswith(f"{SIM_PREFIX}/") else ""
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, f"{prefix}/diagnostics", 10)
        self._last: tuple[bytes, str, str] | None = None
        self._next_s = -math.inf

    def tell(self, level: bytes, text: str, code: str = "") -> None:
        """`code` is a stop's or an outcome's."""
        if (level, text, code) == self._last and time.monotonic() < self._next_s:
            return
        self._last, self._next_s = (level, text, code), time.monotonic() + 1
        name, values = f"logic_vla: {self._node.get_name()}", [KeyValue(key="code", value=code)]
        status = DiagnosticStatus(level=level, name=name, message=text, hardware_id="logic_vla", values=values)
        self._publisher.publish(DiagnosticArray(header=Header(stamp=self._node.stamp()), status=[status]))
