"""What a campaign needs of a running stack and of its operator. Needs no ROS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from logic_vla.data.campaigns import Start
from logic_vla.data.poses import Floats
from logic_vla.data.runs import StopEvent
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.supervisor import Goal
from logic_vla.stl import Regions

STACK_LOST = "stack_lost"
ARMING = "arming"


@dataclass(frozen=True)
class Launch:
    sim: bool
    card: PolicyCard
    regions: Regions = field(default_factory=dict)
    conditioned: bool = True  # as in `admit`
    setup: dict[str, Any] = field(default_factory=dict)  # as JSON: all that must stay the same during a campaign


@dataclass(frozen=True)
class Ending:
    outcome: str
    message: str
    poses: Floats
    started: bool = True  # false only where it is certain that the formula's clock never ran
    verdict: str = ""
    valid: bool = True
    stops: list[StopEvent] = field(default_factory=list)

    @property
    def exclusion(self) -> str | None:
        """Why this is no trial of the policy. A collision or an emergency stop is one, until the operator objects."""
        if not self.valid:
            return "the pose or the clock jumped"
        return "a person took over" if "intervention" in (self.outcome, *(stop.code for stop in self.stops)) else None


class Stack(Protocol):
    @property
    def launch(self) -> Launch: ...

    def spin(self) -> None:
        """Takes in what has been published, waiting a moment if nothing has. Raises InputError if the stack is gone."""

    def lacking(self, start: Start | None) -> tuple[str, str]:
        """What a trial must wait for, with details; ARMING comes last. Without `start`, only whether it is busy."""

    def reset_sim(self) -> None: ...

    def arm_sim(self) -> None: ...

    def run(self, goal: Goal, save: Callable[[Floats], None]) -> Ending:
        """Calls `save` each second with the samples so far. However it returns, the goal has ended or is cancelled."""

    def cancel(self, goal_id: str) -> None: ...


class Operator(Protocol):
    def ask(self, question: str, still_wanted: Callable[[], bool]) -> str | None: ...
