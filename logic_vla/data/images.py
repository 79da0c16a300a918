"""The one image preprocessing, used by training, the camera node and the policy."""

import cv2
import numpy as np
from numpy.typing import NDArray

from logic_vla.errors import InputError


def decoded_rgb(encoded: bytes) -> NDArray[np.uint8]:
    """From a JPEG or a PNG."""
    if not encoded or (image := cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)) is None:
        raise InputError("One of its images cannot be decoded.")
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), np.uint8)


def letterbox(image_rgb: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Shrinks the longer side to `size` and centres the image on a black square, as pi0.5 expects.

    Applying it twice changes nothing, so the robot may send frames that are already small.
    """
    height, width = image_rgb.shape[:2]
    longest = max(height, width)
    new_height, new_width = max(1, height * size // longest), max(1, width * size // longest)
    top, left = (size - new_height) // 2, (size - new_width) // 2
    square = np.zeros((size, size, 3), np.uint8)
    square[top : top + new_height, left : left + new_width] = cv2.resize(
        image_rgb, (new_width, new_height), interpolation=cv2.INTER_AREA if longest > size else cv2.INTER_LINEAR
    )
    return square
