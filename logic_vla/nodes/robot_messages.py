"""Writes standard ROS messages. Numbers go through `float`: rclpy sends any other type as garbage."""

import math
from array import array

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseStamped,
    PoseWithCovarianceStamped,
    Quaternion,
    Twist,
    TwistStamped,
    Vector3,
)
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike, NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from logic_vla.data.poses import Floats
from logic_vla.nodes.config import Topics

POSE_TYPES = {kind.__name__: kind for kind in (Odometry, PoseStamped, PoseWithCovarianceStamped)}
IMAGE_TYPES = {kind.__name__: kind for kind in (Image, CompressedImage)}
COMMAND_TYPES = {kind.__name__: kind for kind in (Twist, TwistStamped)}


def bare_pose(pose: ArrayLike) -> Pose:
    x, y, z, yaw = np.asarray(pose, np.float64).tolist()
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2)))


def write_pose(pose: Floats, stamp: Time, kind: str = "Odometry") -> Odometry | PoseStamped | PoseWithCovarianceStamped:
    message = POSE_TYPES[kind](header=Header(stamp=stamp, frame_id="odom"))
    (message if kind == "PoseStamped" else message.pose).pose = bare_pose(pose)
    if kind == "Odometry":
        message.child_frame_id = "base_footprint"
    return message


def read_twist(message: Twist | TwistStamped) -> Floats:
    twist = getattr(message, "twist", message)
    return np.array([twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z])


def write_twist(velocity_body: Floats) -> Twist:
    x, y, z, yaw_rate = map(float, velocity_body)
    return Twist(linear=Vector3(x=x, y=y, z=z), angular=Vector3(z=yaw_rate))


def write_command(velocity_body: Floats, stamp: Time, topics: Topics) -> Twist | TwistStamped:
    twist = write_twist(velocity_body)
    if topics.cmd_vel_type == "Twist":
        return twist
    return TwistStamped(header=Header(stamp=stamp, frame_id=topics.base_frame), twist=twist)


def write_jpeg(image_rgb: NDArray[np.uint8], stamp: Time) -> CompressedImage:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(image_rgb, cv2.COLOR_RGB2BGR))[1]
    return CompressedImage(header=Header(stamp=stamp), format="jpeg", data=array("B", encoded.tobytes()))


def write_image(image_rgb: NDArray[np.uint8], stamp: Time) -> Image:
    height, width = image_rgb.shape[:2]
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width, data=array("B", image_rgb.tobytes()))
    message.header.stamp = stamp
    return message
