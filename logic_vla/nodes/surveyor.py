"""Listens to the robot's topics for a few seconds. It publishes on none of them."""

import time
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from std_msgs.msg import Bool

from logic_vla.data.ros_messages import read_image, read_pose, seconds
from logic_vla.errors import InputError
from logic_vla.nodes.config import RobotConfig
from logic_vla.nodes.robot_messages import POSE_TYPES
from logic_vla.nodes.scan_messages import SCAN_TYPES, read_scan
from logic_vla.nodes.survey import Heard, Peer, Survey, wanted_topics
from logic_vla.nodes.visitor import Visitor, visiting

_DISCOVERY_S = 2.5


def take_survey(config: RobotConfig, sim: bool, listen_s: float) -> Survey:
    """Subscribes as the stack's nodes do, so that it hears what they would."""
    heard, latest = list(map(Heard, wanted_topics(config.topics))), {}
    with visiting("doctor", sim) as node:

        def hear(topic: Heard, message: Any) -> None:
            latest[topic.wanted] = message
            topic.arrivals_s.append(time.monotonic())
            if isinstance(message, Bool):
                topic.pressed = message.data
                return
            topic.stamps_s.append(seconds(message.header.stamp))
            topic.ages_s.append(node.now_s() - topic.stamps_s[-1])
            topic.frames.add(message.header.frame_id)

        for topic in heard:
            if topic.wanted.role == "image":
                node.listen_to_camera(config.topics, partial(hear, topic), depth=5)
            elif kind := (POSE_TYPES | SCAN_TYPES | {"Bool": Bool}).get(topic.wanted.kind):
                node.listen(kind, topic.wanted.name, partial(hear, topic), depth=50)
        node.spin_until(lambda: all(topic.arrivals_s for topic in heard if topic.wanted.periodic), _DISCOVERY_S)
        node.spin_until(lambda: False, listen_s)
        ended_s = time.monotonic()
        for topic in heard:
            topic.peers = _peers(node, topic)
        graph = {
            name: [kind.rpartition("/")[2] for kind in kinds]
            for name, kinds in node.get_topic_names_and_types()
            if _others(node, node.get_publishers_info_by_topic(name) + node.get_subscriptions_info_by_topic(name))
        }
    for topic in heard:
        if topic.wanted in latest:
            try:
                _read(topic, latest[topic.wanted], config)
            except InputError as error:
                topic.problem = str(error)
    return Survey(heard, graph, ended_s)


def _others(node: Visitor, ends: list[Any]) -> list[Any]:
    return [end for end in ends if (end.node_namespace, end.node_name) != (node.get_namespace(), node.get_name())]


def _peers(node: Visitor, topic: Heard) -> list[Peer]:
    ask = node.get_subscriptions_info_by_topic if topic.wanted.role == "cmd_vel" else node.get_publishers_info_by_topic
    return [
        Peer(
            f"{end.node_namespace.rstrip('/')}/{end.node_name}",
            end.topic_type.rpartition("/")[2],
            end.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT,
            end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for end in ask(node.resolve_topic_name(topic.wanted.name))
    ]


def _read(topic: Heard, message: Any, config: RobotConfig) -> None:
    if topic.wanted.role == "pose":
        pose, topic.child_frame = read_pose(message), getattr(message, "child_frame_id", "")
        if not np.isfinite(pose).all():
            raise InputError("The pose is not a number.")
        topic.pose, topic.content = pose, "x {:.2f}, y {:.2f}, z {:.2f}, yaw {:.2f}".format(*pose)
    elif topic.wanted.role == "image":
        height, width, _ = read_image(message).shape
        topic.content = f"{width}x{height}, {getattr(message, 'encoding', 'compressed')}"
    elif topic.wanted.role == "scan":
        topic.points = len(config.scanner.on_robot(read_scan(message)))
        topic.content = f"{topic.points} points"
