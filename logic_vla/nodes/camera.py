"""Shrinks what the robot sees: its frames as training did, and its scans to a few thousand points."""

from sensor_msgs.msg import CompressedImage, Image, LaserScan, PointCloud2

from logic_vla.data.images import letterbox
from logic_vla.data.ros_messages import read_image
from logic_vla.errors import InputError
from logic_vla.msg import PolicyStatus
from logic_vla.nodes.config import Topics
from logic_vla.nodes.robot_messages import write_image
from logic_vla.nodes.scan_messages import SCAN_TYPES, read_scan, write_cloud
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.stack_messages import read_card
from logic_vla.runtime.scanner import Scanner
from logic_vla.runtime.tracker import CONTROL_PERIOD_S


class CameraNode(Shell):
    def __init__(self) -> None:
        super().__init__("camera")
        self._topics, self._scanner = self.declare_settings("topics", Topics), self.declare_settings("scanner", Scanner)
        self._size = 224  # pi0.5's, until the policy gives its own; frames flow early to show that the camera works
        self._frames = self.create_publisher(Image, "frame", 1)
        self.create_subscription(PolicyStatus, "policy_status", self._on_policy, 1)
        self.every(CONTROL_PERIOD_S, self.heart())
        self.listen_to_camera(self._topics, self._on_image)
        if self._topics.scan:
            self._points = self.create_publisher(PointCloud2, "points", 1)
            self.listen(SCAN_TYPES[self._topics.scan_type], self._topics.scan, self._on_scan)

    def _on_policy(self, message: PolicyStatus) -> None:
        if card := read_card(message):
            self._size = card.image_size

    def _on_image(self, message: Image | CompressedImage) -> None:
        try:
            self._frames.publish(write_image(letterbox(read_image(message), self._size), message.header.stamp))
        except InputError as error:
            self.say("image", f"Dropping frames from {self._topics.image}. {error}")

    def _on_scan(self, message: LaserScan | PointCloud2) -> None:
        try:
            self._points.publish(write_cloud(self._scanner.on_robot(read_scan(message)), message.header.stamp))
        except InputError as error:
            self.say("scan", f"Dropping scans from {self._topics.scan}. {error}")


def main() -> None:
    run_node(CameraNode)
