"""A pose is (x, y, z, yaw) in metres and radians; a velocity is (vx, vy, vz, yaw rate). Arrays hold them last."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

PoseSignal = Literal["x", "y", "z", "yaw"]
POSE_SIGNALS: tuple[str, ...] = get_args(PoseSignal)


def wrap_angle(angle_rad: ArrayLike) -> Floats:
    """The same angle in [-pi, pi)."""
    return (np.asarray(angle_rad, np.float64) + np.pi) % (2 * np.pi) - np.pi


def pose_offset(target: ArrayLike, origin: ArrayLike) -> Floats:
    """`target - origin` along the frame's own axes, with yaw taken the short way round."""
    offset = np.subtract(target, origin, dtype=np.float64)
    offset[..., 3] = wrap_angle(offset[..., 3])
    return offset


def rotate(vector: ArrayLike, yaw_rad: float) -> Floats:
    """Turns x and y about the vertical: from the body's axes to the frame's by the body's yaw, and back by minus it."""
    turned = np.array(vector, np.float64)
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    turned[..., :2] = turned[..., :2] @ np.array([[cos, sin], [-sin, cos]])
    return turned


def resampled(paths: Floats, places: ArrayLike) -> Floats:
    """(paths, samples, 4) at fractional sample numbers, (places,) or (paths, places). The ends are held."""
    last = paths.shape[1] - 1
    places = np.clip(np.asarray(places), 0, last)
    before = places.astype(np.intp)
    rows, first = paths.reshape(-1, 4), (last + 1) * np.arange(len(paths))[:, None]
    here, then = rows.take(first + before, axis=0), rows.take(first + np.minimum(before + 1, last), axis=0)
    return here + (places - before)[..., None] * (then - here)


def interpolated(times_s: NDArray[np.floating], known_times_s: Floats, poses: Floats) -> Floats:
    """Poses between known ones, whose times ascend. Yaw goes the short way, and the ends are held."""
    x, y, z, yaw = (np.interp(times_s, known_times_s, signal) for signal in (*poses[:, :3].T, np.unwrap(poses[:, 3])))
    return np.column_stack([x, y, z, wrap_angle(yaw)])


def pose_signals(poses: ArrayLike) -> dict[str, Floats]:
    """Poses as the signals that formulas name."""
    return dict(zip(POSE_SIGNALS, np.moveaxis(np.asarray(poses, np.float64), -1, 0), strict=True))


def arc_lengths_m(points: Floats) -> Floats:
    """The distance along the points to each."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
