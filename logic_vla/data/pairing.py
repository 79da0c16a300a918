"""Pairs a camera's images with poses, by their stamps, at an even rate."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats, interpolated
from logic_vla.errors import InputError

LONGEST_GAP_S = 0.5

_MOVED_M, _TURNED_RAD = 0.05, 0.1
_AT_REST_S = 1.0  # kept before the first motion and after the last

Image = NDArray[np.uint8]
StampedImages = Iterable[tuple[float, Callable[[], Image]]]  # each is decoded only if it is wanted


def is_away(poses: Floats, pose: Floats) -> NDArray[np.bool_]:
    has_turned = np.cos(poses[:, 3] - pose[3]) < np.cos(_TURNED_RAD)
    return has_turned | (np.linalg.norm(poses[:, :3] - pose[:3], axis=1) > _MOVED_M)


def moving_span(stamps_s: Floats, poses: Floats) -> tuple[float, float]:
    """From shortly before the robot leaves its first pose to shortly after it reaches its last."""
    has_left, has_not_arrived = is_away(poses, poses[0]), is_away(poses, poses[-1])
    if not (has_left.any() and has_not_arrived.any()):
        raise InputError("the robot never moves.")
    return stamps_s[has_left].min() - _AT_REST_S, stamps_s[has_not_arrived].max() + _AT_REST_S


def paired(
    images: StampedImages, stamps_s: Floats, poses: Floats, period_s: float, *, trim: bool
) -> Iterator[tuple[Image, Floats]]:
    """At each period, the nearest image and the pose at that very time. Raises InputError at a gap in either."""
    if not np.isfinite(poses).all():
        raise InputError("one of its poses is not finite.")
    if (np.diff(stamps_s) < -LONGEST_GAP_S).any():
        raise InputError("its poses' clock jumps back.")
    stamps_s, firsts = np.unique(stamps_s, return_index=True)
    poses = poses[firsts]
    start_s, end_s = np.clip(moving_span(stamps_s, poses) if trim else (-np.inf, np.inf), stamps_s[0], stamps_s[-1])
    is_gap = (np.diff(stamps_s) > LONGEST_GAP_S) & (stamps_s[1:] > start_s) & (stamps_s[:-1] < end_s)
    for stamp_s in stamps_s[:-1][is_gap]:
        raise InputError(
            f"its poses pause for over {LONGEST_GAP_S:g} s, {stamp_s - stamps_s[0]:.1f} s after the first."
        )
    images = iter(images)
    if (before := next(images, None)) and trim:  # a camera that was subscribed to late may miss some of the rest
        start_s += np.clip(before[0] - start_s, 0, _AT_REST_S)
    times_s, after = start_s + period_s * np.arange(int((end_s - start_s) / period_s + 1e-3) + 1), before
    for time_s, pose in zip(times_s, interpolated(times_s, stamps_s, poses), strict=True):
        while after and after[0] < time_s:
            before, after = after, next(images, None)
            if after and after[0] < before[0] - LONGEST_GAP_S:
                raise InputError("its images' clock jumps back.")
        near = [image for image in (before, after) if image]
        if not near or np.ptp([time_s, *(stamp_s for stamp_s, _ in near)]) > LONGEST_GAP_S:
            raise InputError(
                f"it has no images around {time_s - stamps_s[0]:.1f} s after the first pose. "
                "Did the camera stall, or does it stamp by another clock?"
            )
        yield min(near, key=lambda image: abs(image[0] - time_s))[1](), pose
