"""Laser scans and point clouds to (points, 3) arrays and back."""

from array import array

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

from logic_vla.data.poses import Floats
from logic_vla.errors import InputError

SCAN_TYPES = {kind.__name__: kind for kind in (LaserScan, PointCloud2)}

_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def read_scan(message: LaserScan | PointCloud2) -> Floats:
    return _read_laser(message) if isinstance(message, LaserScan) else _read_cloud(message)


def _read_laser(message: LaserScan) -> Floats:
    """By REP 117, minus infinity is something too near to measure."""
    ranges_m = np.array(message.ranges, np.float64)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges_m))
    ranges_m[np.isneginf(ranges_m)] = message.range_min
    if not (ranges_m >= message.range_min).any():
        raise InputError("None of the laser's ranges is a measurement. Where nothing echoes, it must give +inf.")
    ranges_m[~((message.range_min <= ranges_m) & (ranges_m <= message.range_max))] = np.nan
    return ranges_m[:, None] * np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])


def _read_cloud(message: PointCloud2) -> Floats:
    fields = {field.name: field for field in message.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise InputError("The point cloud needs the floating-point fields x, y and z.")
    shape, strides = (message.height, message.width), (message.row_step, message.point_step)
    if 0 in shape:
        return np.zeros((0, 3))
    order, data = ">" if message.is_bigendian else "<", memoryview(message.data)
    try:
        axes = [np.ndarray(shape, order + _FLOATS[fields[n].datatype], data, fields[n].offset, strides) for n in "xyz"]
    except (ValueError, TypeError) as error:
        raise InputError(f"{len(data)} bytes are not a cloud of {shape[1]}x{shape[0]} points.") from error
    return np.stack(axes, axis=-1).astype(np.float64).reshape(-1, 3)


def write_cloud(points: Floats, stamp: Time) -> PointCloud2:
    fields = [PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, name in enumerate("xyz")]
    message = PointCloud2(height=1, width=len(points), fields=fields, point_step=12, row_step=12 * len(points))
    message.header.stamp, message.data = stamp, array("B", points.astype("<f4").tobytes())
    return message


def write_laser(points: Floats, stamp: Time) -> LaserScan:
    """The nearest of the points that lie about level, in each half degree."""
    step, ranges_m = np.pi / 360, np.full(720, np.inf)
    x, y, _ = points[np.abs(points[:, 2]) < 0.25].T
    np.minimum.at(ranges_m, np.round(np.arctan2(y, x) / step + 360).astype(int) % 720, np.hypot(x, y))
    message = LaserScan(angle_min=-np.pi, angle_max=np.pi - step, angle_increment=step, range_max=100.0)
    message.header.stamp, message.ranges = stamp, array("f", ranges_m)
    return message
