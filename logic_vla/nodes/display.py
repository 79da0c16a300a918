"""What RViz shows of a task: the path driven, the chunk ahead, the formula's regions and the verdict."""

import numpy as np
from geometry_msgs.msg import PoseStamped, Vector3
from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from logic_vla import stl
from logic_vla.data.poses import Floats
from logic_vla.nodes.robot_messages import bare_pose
from logic_vla.nodes.shell import Shell
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.reports import MonitorReport
from logic_vla.runtime.task import Task

_MOST_POSES = 150  # of a path. Each takes long enough to build that the monitor's heartbeat would notice thousands
_FLAT_M, _TEXT_M, _TEXT_ABOVE_M = 0.02, 0.25, 1.5
_REGION_RGB = 0.2, 0.5, 1.0
_VERDICT_RGB = {"satisfied": (0.1, 0.8, 0.2), "violated": (1.0, 0.2, 0.2), "pending": (1.0, 0.8, 0.1)}


class Display:
    """Draws in the pose topic's frame, and only for a subscriber."""

    def __init__(self, node: Shell) -> None:
        self._node = node
        self._driven, self._planned = (node.create_publisher(Path, name, 1) for name in ("driven_path", "planned_path"))
        self._markers = node.create_publisher(MarkerArray, "markers", 1)

    def show(self, frame: str, task: Task, trace: list[Floats], chunk: Chunk | None, report: MonitorReport) -> None:
        header = Header(stamp=self._node.stamp(), frame_id=frame)
        driven = [pose for pose in trace[:: -(len(trace) // _MOST_POSES + 1)][::-1] if np.isfinite(pose).all()]
        planned = list(chunk.waypoints) if chunk and chunk.task_id == task.id else []
        for publisher, poses in (self._driven, driven), (self._planned, planned):
            if publisher.get_subscription_count():
                stamped = [PoseStamped(header=header, pose=bare_pose(task.measured(pose))) for pose in poses]
                publisher.publish(Path(header=header, poses=stamped))
        if self._markers.get_subscription_count():
            markers = [marker for name, region in task.regions.items() for marker in _region(name, region, task)]
            if report.verdict and driven:
                words = f"{report.verdict}\n[{report.lower:.2f},{report.upper:.2f}]"
                above = task.measured(driven[-1] + [0, 0, _TEXT_ABOVE_M, 0])
                markers.append(_text("verdict", words, above, _VERDICT_RGB[report.verdict]))
            for number, marker in enumerate(markers):
                marker.header, marker.id = header, number
            self._markers.publish(MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers]))


def _region(name: str, region: stl.Region, task: Task) -> list[Marker]:
    """One that leaves out the height is drawn flat on the floor."""
    centre, size, axes = np.zeros(4), np.full(3, _FLAT_M), ["xyz".index(axis) for axis in region.axes]
    if isinstance(region, stl.Ball):
        shape = Marker.SPHERE if len(axes) == 3 else Marker.CYLINDER
        centre[axes], size[axes] = region.center, 2 * region.radius
    else:
        shape = Marker.CUBE
        centre[axes], size[axes] = np.add(region.low, region.high) / 2, np.subtract(region.high, region.low)
    pose = task.measured(centre)
    return [_marker("regions", shape, pose, size, (*_REGION_RGB, 0.35)), _text("regions", name, pose, (1.0, 1.0, 1.0))]


def _text(group: str, words: str, pose: Floats, rgb: tuple[float, ...]) -> Marker:
    marker = _marker(group, Marker.TEXT_VIEW_FACING, pose, np.array([0, 0, _TEXT_M]), (*rgb, 1.0))
    marker.text = words
    return marker


def _marker(group: str, shape: int, pose: Floats, size: Floats, rgba: tuple[float, ...]) -> Marker:
    scale, colour = dict(zip("xyz", size.tolist(), strict=True)), dict(zip("rgba", rgba, strict=True))
    return Marker(ns=group, type=shape, pose=bare_pose(pose), scale=Vector3(**scale), color=ColorRGBA(**colour))
