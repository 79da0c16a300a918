"""Writes standard ROS messages. Numbers go through `float`: rclpy sends any other type as garbage."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseStamped, PoseWithCovarianceStamped, Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from numpy.typing import NDArray
from sensor_msgs.msg import Image

from logic_vla.data.poses import Floats

POSE_TYPES = {kind.__name__: kind for kind in (Odometry, PoseStamped, PoseWithCovarianceStamped)}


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


def write_image(image_rgb: NDArray[np.uint8], stamp: Time) -> Image:
    height, width = image_rgb.shape[:2]
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width, data=array("B", image_rgb.tobytes()))
    message.header.stamp = stamp
    return message
