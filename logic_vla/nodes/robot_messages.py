"""Standard ROS messages to arrays and back. Numbers go through `float`: rclpy sends any other type as garbage."""

import math
from array import array
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseStamped, PoseWithCovarianceStamped, Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from numpy.typing import NDArray
from sensor_msgs.msg import Image

from logic_vla.data.poses import Floats
from logic_vla.errors import InputError, choices_hint

POSE_TYPES = {kind.__name__: kind for kind in (Odometry, PoseStamped, PoseWithCovarianceStamped)}

_ENCODINGS = {  # bytes a pixel, and the conversion to RGB
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
}


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def read_pose(message: Any) -> Floats:
    pose = message.pose if isinstance(message, PoseStamped) else message.pose.pose
    p, q = pose.position, pose.orientation
    return np.array([p.x, p.y, p.z, math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)])


def write_odometry(pose: Floats, stamp: Time) -> Odometry:
    x, y, z, yaw = map(float, pose)
    message = Odometry(child_frame_id="base_footprint")
    message.header.stamp, message.header.frame_id = stamp, "odom"
    message.pose.pose.position = Point(x=x, y=y, z=z)
    message.pose.pose.orientation = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return message


def read_twist(message: Twist) -> Floats:
    return np.array([message.linear.x, message.linear.y, message.linear.z, message.angular.z])


def write_twist(velocity_body: Floats) -> Twist:
    x, y, z, yaw_rate = map(float, velocity_body)
    return Twist(linear=Vector3(x=x, y=y, z=z), angular=Vector3(z=yaw_rate))


def read_image(message: Image) -> NDArray[np.uint8]:
    """As RGB."""
    if message.encoding not in _ENCODINGS:
        raise InputError(f"Cannot read the encoding {message.encoding!r}. {choices_hint(message.encoding, _ENCODINGS)}")
    depth, conversion = _ENCODINGS[message.encoding]
    height, width = message.height, message.width
    try:
        rows = np.frombuffer(message.data, np.uint8).reshape(height, message.step)
        pixels = rows[:, : width * depth].reshape(height, width, -1)
        if pixels.shape[2] != depth:
            raise ValueError("the rows are too short")
        return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
    except (ValueError, cv2.error) as error:
        raise InputError(
            f"{len(message.data)} bytes in rows of {message.step} are not a {width}x{height} {message.encoding} image."
        ) from error


def write_image(image_rgb: NDArray[np.uint8], stamp: Time) -> Image:
    height, width = image_rgb.shape[:2]
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width, data=array("B", image_rgb.tobytes()))
    message.header.stamp = stamp
    return message
