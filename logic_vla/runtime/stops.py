"""Every reason why the robot may not move."""

from dataclasses import dataclass
from enum import Enum

from logic_vla.data.runs import StopEvent


class Reason(Enum):
    """A hold ends by itself. A latch disarms the robot and ends its task."""

    # Latches
    DISARMED = "the robot is disarmed"
    ESTOP = "the emergency stop on {source} is pressed"
    ESTOP_SILENT = "the emergency-stop topic {source} is silent"
    BUMPER = "the bumper on {source} is pressed"
    BUMPER_ABSENT = "nothing publishes the bumper topic {source}"
    INTERVENTION = "a person holds the joystick's deadman"
    POSE_JUMP = "the pose jumped"
    CLOCK_JUMP = "the clock jumped"
    BAD_CHUNKS = "three chunks were rejected"
    NODE_SILENT = "the {source} node is silent"
    NODE_REPLACED = "the {source} node was restarted, or two of them are running"
    NO_POLICY = "no policy is connected"
    SIM_CHECKPOINT = "the checkpoint was trained only in simulation; allow_sim_checkpoint:=true accepts that"
    # Ends the task, and leaves the robot armed
    VIOLATED = "the formula is violated"
    # Holds
    POSE_STALE = "the pose is stale"
    SCAN_STALE = "the scan is stale"
    OBSTACLE = "something is in the way"
    CHUNK_RAN_OUT = "the waypoints ran out"
    CAMERA_STALE = "the waypoints ran out, and the camera is stale"
    SERVER_DOWN = "the waypoints ran out, and the policy server does not answer"
    # Logged, while the robot goes on with the chunk that it has
    BAD_CHUNK = "a chunk was rejected. {source}"


JUMPS = frozenset({"pose_jump", "clock_jump"})  # after these, no verdict can be trusted
OUT_OF_WAYPOINTS = frozenset({"chunk_ran_out", "camera_stale", "server_down"})


@dataclass(frozen=True)
class Stop:
    reason: Reason
    source: str = ""  # the topic or node at fault

    @staticmethod
    def of_code(code: str) -> "Stop":
        return Stop(Reason[code.upper()])

    @property
    def code(self) -> str:
        return self.reason.name.lower()

    def at(self, time_s: float) -> StopEvent:
        return StopEvent(round(time_s, 3), self.code, str(self))

    def __str__(self) -> str:
        return self.reason.value.format(source=self.source)
