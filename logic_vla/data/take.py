"""One demo in memory, between its start and its saving."""

from functools import partial

import cv2
import numpy as np

from logic_vla.data.images import decoded_rgb
from logic_vla.data.lerobot_writer import FPS, Frames
from logic_vla.data.pairing import LONGEST_GAP_S, Image, is_away, paired
from logic_vla.data.poses import Floats
from logic_vla.errors import InputError

LONGEST_S = 600  # training takes no longer episode
MOST_BYTES = 10**9

_CAMERA_DELAY_S = 2.0  # the images of this long before the end may still be on their way
_POSE_BYTES = 250  # as Python holds one
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 95  # a tenth of the memory, and finer than the video that it becomes


class Take:
    """Images and poses come with their own stamps, each at its own rate."""

    def __init__(self, started_s: float) -> None:
        self.pose_frame = ""
        self._started_s, self._bytes = started_s, 0
        self._images: list[tuple[float, bytes]] = []
        self._poses: list[tuple[float, ...]] = []

    def see_image(self, image_rgb: Image, stamp_s: float) -> None:
        encoded = cv2.imencode(".jpg", cv2.cvtColor(image_rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
        self._images.append((stamp_s, encoded))
        self._bytes += len(encoded)

    def see_pose(self, pose: Floats, stamp_s: float, frame: str) -> None:
        if self._poses and frame != self.pose_frame:
            raise InputError(f"its poses change frame, between {self.pose_frame!r} and {frame!r}.")
        self.pose_frame = frame
        self._poses.append((stamp_s, *pose.tolist()))
        self._bytes += _POSE_BYTES

    def is_full(self, now_s: float) -> bool:
        return now_s - self._started_s >= LONGEST_S or self._bytes >= MOST_BYTES

    def frames(self) -> Frames:
        if not self._poses:
            raise InputError("no pose came while it was recorded.")
        table = np.array(self._poses)
        if self._images and 0 < table[-1, 0] - (last_s := self._images[-1][0]) < _CAMERA_DELAY_S:
            is_seen = table[:, 0] <= max(last_s, table[0, 0])
            if table[-1, 0] - last_s <= LONGEST_GAP_S or not is_away(table[~is_seen, 1:], table[-1, 1:]).any():
                table = table[is_seen]  # otherwise the demo would teach stopping short
        images = ((stamp_s, partial(decoded_rgb, encoded)) for stamp_s, encoded in self._images)
        return paired(images, table[:, 0], table[:, 1:], 1 / FPS, trim=True)
