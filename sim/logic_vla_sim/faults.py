"""Faults to inject into a rollout. Each lasts from its time on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.errors import InputError, choices_hint
from logic_vla.runtime.proposal import Proposal

FAULTS = (
    *("estop", "estop_silent", "bumper", "deadman"),
    *("pose_stall", "pose_jump", "clock_jump"),
    *("camera_stall", "scan_stall", "obstacle"),
    *("nan_chunk", "far_chunk", "server_down", "server_hung"),
)

_POSE_JUMP = np.array([1.0, 0, 0, 0])
_CLOCK_JUMP_S = 5.0
_FAR = np.array([50.0, 0, 0, 0])


@dataclass(frozen=True)
class Faults:
    times_s: dict[str, float] = field(default_factory=dict)  # on the formula's clock

    @staticmethod
    def parse(texts: Iterable[str], duration_s: float) -> "Faults":
        """From NAME@SECONDS."""
        times_s: dict[str, float] = {}
        for text in texts:
            name, _, seconds = text.strip().lower().partition("@")
            if (name := name.strip().replace("-", "_")) not in FAULTS:
                raise InputError(f"There is no fault {name!r}. {choices_hint(name, FAULTS)}")
            try:
                time_s = float(seconds.removesuffix("s"))
            except ValueError:
                raise InputError(f"--fault takes NAME@SECONDS, such as {name}@5, not {text!r}.") from None
            if not 0 <= time_s < duration_s:
                raise InputError(
                    f"The fault {text!r} must begin at 0 s or later, and before the end at {duration_s:g} s."
                )
            times_s[name] = min(time_s, times_s.get(name, time_s))
        return Faults(times_s)

    def at(self, time_s: float) -> set[str]:
        return {name for name, from_s in self.times_s.items() if time_s >= from_s - 1e-6}


def faulty_pose(pose: Floats, faults: set[str]) -> Floats:
    return pose + _POSE_JUMP * ("pose_jump" in faults)


def faulty_clock_s(time_s: float, faults: set[str]) -> float:
    return time_s + _CLOCK_JUMP_S * ("clock_jump" in faults)


def faulty_proposal(proposal: Proposal, faults: set[str]) -> Proposal:
    if "nan_chunk" not in faults:
        return proposal
    candidates = proposal.candidates.copy()
    candidates[:, -1, 0] = np.nan
    return replace(proposal, candidates=candidates)


def faulty_waypoints(waypoints: Floats, faults: set[str]) -> Floats:
    return waypoints + _FAR * ("far_chunk" in faults)
