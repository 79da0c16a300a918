"""Notices silence. Its times are monotonic, so that a paused or stepped ROS clock cannot keep a dead input alive."""

import math

from pydantic import Field

from logic_vla.runtime.settings import Settings


class Timeouts(Settings, frozen=True):
    pose_s: float = Field(default=0.3, gt=0, description="Age of the pose at which the robot holds, s")
    camera_s: float = Field(default=0.5, gt=0, description="Age of the frame at which no chunk is requested, s")
    scan_s: float = Field(default=0.5, gt=0, description="Age of the scan at which the robot holds, s")
    estop_s: float = Field(default=0.5, gt=0, description="Silence on an emergency-stop topic that disarms, s")
    heartbeat_s: float = Field(default=0.5, gt=0, description="Silence of another node that disarms, s")
    reply_s: float = Field(default=5.0, gt=0, description="Wait for the policy's reply, s")


class Watchdog:
    """Expired until it is first fed."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._fed_s = -math.inf

    def feed(self, monotonic_s: float) -> None:
        self._fed_s = max(self._fed_s, monotonic_s)

    def share_left(self, monotonic_s: float) -> float:
        return max(1 - (monotonic_s - self._fed_s) / self._timeout_s, 0.0)

    def expired(self, monotonic_s: float) -> bool:
        return monotonic_s - self._fed_s > self._timeout_s
