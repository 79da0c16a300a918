"""Every reason why the robot may not move."""

from dataclasses import dataclass
from enum import Enum


class Reason(Enum):
    """A hold ends by itself. A latch disarms the robot and ends its task."""

    # Latches
    DISARMED = "the robot is disarmed"
    ESTOP = "the emergency stop on {source} is pressed"
    ESTOP_SILENT = "the emergency-stop topic {source} is silent"
    BUMPER = "the bumper on {source} is pressed"
    BUMPER_ABSENT = "nothing publishes the bumper topic {source}"
    NODE_SILENT = "the {source} node is silent"
    NODE_REPLACED = "the {source} node was restarted, or two of them are running"
    NO_POLICY = "no policy is connected"
    SIM_CHECKPOINT = "the checkpoint was trained only in simulation; allow_sim_checkpoint:=true accepts that"
    # Ends the task, and leaves the robot armed
    VIOLATED = "the formula is violated"
    # Holds
    POSE_STALE = "the pose is stale"
    CHUNK_RAN_OUT = "the waypoints ran out"


@dataclass(frozen=True)
class Stop:
    reason: Reason
    source: str = ""  # the topic or node at fault

    @property
    def code(self) -> str:
        return self.reason.name.lower()

    def __str__(self) -> str:
        return self.reason.value.format(source=self.source)
