"""One run of an instruction, as every part of the robot sees it."""

from dataclasses import dataclass, field

from logic_vla.data.poses import Floats, pose_offset, rotate
from logic_vla.stl import Regions

TIME_TOLERANCE_S = 1e-6  # sums of periods miss their nominal times by far less


@dataclass(frozen=True)
class Task:
    id: str
    instruction: str
    spec: str | None
    duration_s: float  # the robot drives for this long, then rests
    period_s: float  # between the monitor's samples
    stop_on_violation: bool = True
    origin: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # the formula's frame, as a pose in the pose topic's frame
    started_s: float | None = None  # when the formula's clock read 0; None until the first chunk arrives
    regions: Regions = field(default_factory=dict)  # those that the formula names
    hindrance: str = ""  # camera_stale or server_down, while that keeps the next chunk from coming

    def local(self, pose: Floats) -> Floats:
        """A measured pose in the frame that the formula and the policy speak of."""
        return rotate(pose_offset(pose, self.origin), -self.origin[3])

    def measured(self, pose: Floats) -> Floats:
        """The inverse of `local`."""
        return rotate(pose, self.origin[3]) + self.origin
