"""What every node has: parameters from settings, two clocks, and a life from start to signal."""

import signal
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from builtin_interfaces.msg import Time
from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import read_pose, seconds
from logic_vla.errors import InputError, validation_summary
from logic_vla.msg import Heartbeat
from logic_vla.nodes.config import Topics
from logic_vla.nodes.robot_messages import COMMAND_TYPES, IMAGE_TYPES, POSE_TYPES, write_command
from logic_vla.runtime.settings import Settings

S = TypeVar("S", bound=Settings)

# For a prompt or a chunk, which is sent only once. A node that has just started may be found seconds after it is heard.
SENT_ONCE = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=5))


class Shell(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.sender = uuid.uuid4().hex
        self.pose_frame = ""  # of the latest pose heard
        self._said: dict[str, str] = {}

    def declare_settings(self, group: str, kind: type[S]) -> S:
        """Declares each field as the read-only parameter `group.field`."""
        values = {}
        for name, field in kind.model_fields.items():
            descriptor = ParameterDescriptor(description=field.description, read_only=True, dynamic_typing=True)
            values[name] = self.declare_parameter(f"{group}.{name}", field.default, descriptor).value
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            raise InputError(f"Bad parameter in {group}. {validation_summary(error)}") from error

    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def stamp(self) -> Time:
        return self.get_clock().now().to_msg()

    def heard_s(self, stamp: Time) -> float:
        """The monotonic time from which a message ages. One that was delayed, or is from a skewed clock, is old."""
        return time.monotonic() - abs(self.now_s() - seconds(stamp))

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """On the steady clock, so that watchdogs run on when the ROS clock does not."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def listen(self, kind: type, topic: str, callback: Callable[[Any], None], depth: int = 1) -> None:
        """For a robot's topic: best effort matches a publisher of either reliability."""
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(kind, topic, callback, qos)

    def listen_to_pose(self, topics: Topics, callback: Callable[[Floats, Time], None], depth: int = 1) -> None:
        def on_pose(message: Any) -> None:
            self.pose_frame = message.header.frame_id
            callback(read_pose(message), message.header.stamp)

        self.listen(POSE_TYPES[topics.pose_type], topics.pose, on_pose, depth)

    def heart(self) -> Callable[[], None]:
        """The function that tells the tracker that this node is alive."""
        publisher = self.create_publisher(Heartbeat, "heartbeat", 1)
        return lambda: publisher.publish(Heartbeat(stamp=self.stamp(), sender=self.sender, node=self.get_name()))

    def listen_to_camera(self, topics: Topics, callback: Callable[[Any], None], depth: int = 1) -> None:
        """Reliably, since best effort loses large images."""
        self.create_subscription(IMAGE_TYPES[topics.image_type], topics.image, callback, depth)

    def base_commander(self, topics: Topics) -> Callable[[Floats], None]:
        """The function that sends the base a body velocity."""
        publisher = self.create_publisher(COMMAND_TYPES[topics.cmd_vel_type], topics.cmd_vel, 1)
        return lambda velocity_body: publisher.publish(write_command(velocity_body, self.stamp(), topics))

    def say(self, subject: str, text: str) -> None:
        """Logs `text` when it differs from the last on its subject. Empty text only clears the subject."""
        if text and text != self._said.get(subject):
            self.get_logger().info(text)
        self._said[subject] = text

    def leave(self) -> None:
        """Runs last, while the node can still publish."""


def run_node(make: Callable[[], Shell]) -> None:
    """Spins on one thread until SIGINT or SIGTERM. Bad input is one message and exit status 2."""
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        _spin(make(), stopping)
    except InputError as error:
        rclpy.logging.get_logger("logic_vla").fatal(str(error))
        raise SystemExit(2) from None
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # ros2 launch may send a second one while Python exits
        rclpy.shutdown()


def _spin(node: Shell, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.2)
    finally:
        node.leave()
        executor.shutdown()  # left to the garbage collector, it can fail with a traceback as Python exits
        node.destroy_node()
