"""Shrinks the robot's frames as training did."""

from sensor_msgs.msg import Image

from logic_vla.data.images import letterbox
from logic_vla.errors import InputError
from logic_vla.msg import PolicyStatus
from logic_vla.nodes.config import Topics
from logic_vla.nodes.robot_messages import read_image, write_image
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.stack_messages import read_card


class CameraNode(Shell):
    def __init__(self) -> None:
        super().__init__("camera")
        self._topic = self.declare_settings("topics", Topics).image
        self._size = 224  # pi0.5's, until the policy gives its own; frames flow early to show that the camera works
        self._frames = self.create_publisher(Image, "frame", 1)
        self.create_subscription(PolicyStatus, "policy_status", self._on_policy, 1)
        self.create_subscription(Image, self._topic, self._on_image, 1)  # reliable: best effort loses large images

    def _on_policy(self, message: PolicyStatus) -> None:
        if card := read_card(message):
            self._size = card.image_size

    def _on_image(self, message: Image) -> None:
        try:
            self._frames.publish(write_image(letterbox(read_image(message), self._size), message.header.stamp))
        except InputError as error:
            self.say("image", f"Dropping frames from {self._topic}. {error}")


def main() -> None:
    run_node(CameraNode)
