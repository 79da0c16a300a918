"""The base of the nodes that stand in for a joystick."""

from sensor_msgs.msg import Joy
from std_msgs.msg import Header

from logic_vla.data.poses import Floats
from logic_vla.nodes.config import Topics
from logic_vla.nodes.shell import Shell
from logic_vla.runtime.joystick import Joystick, Order


class JoyStandIn(Shell):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.topics, self._joystick = (
            self.declare_settings("topics", Topics),
            self.declare_settings("joystick", Joystick),
        )
        self._joy = self.create_publisher(Joy, self.topics.joy, 10)

    def press(self, sticks: Floats | None = None, order: Order | None = None) -> None:
        """Without `sticks`, the deadman is released."""
        axes, buttons = self._joystick.imitate(sticks, order)
        self._joy.publish(Joy(header=Header(stamp=self.stamp()), axes=axes, buttons=buttons))

    def leave(self) -> None:
        self.press()
