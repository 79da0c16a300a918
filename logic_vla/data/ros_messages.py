"""Reads standard ROS messages by their fields alone, so that rclpy's and a bag's are read alike."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from logic_vla.data.images import decoded_rgb
from logic_vla.data.poses import Floats
from logic_vla.errors import InputError, choices_hint

POSE_KINDS = "Odometry", "PoseStamped", "PoseWithCovarianceStamped"
IMAGE_KINDS = "Image", "CompressedImage"

_ENCODINGS = {  # bytes a pixel, and the conversion to RGB
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
}


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def read_pose(message: Any) -> Floats:
    pose = getattr(message.pose, "pose", message.pose)
    p, q = pose.position, pose.orientation
    return np.array([p.x, p.y, p.z, math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)])


def read_image(message: Any) -> NDArray[np.uint8]:
    """As RGB."""
    if hasattr(message, "format"):
        if "depth" in message.format.lower() or message.format.startswith(("16", "32")):
            raise InputError(f"Its images are depths, of the format {message.format!r}, not colours.")
        return decoded_rgb(bytes(message.data))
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
