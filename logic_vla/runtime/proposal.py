"""What the robot asks of a policy, and what it gets back."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla.runtime.card import PolicyCard
from logic_vla.stl import Regions

MAX_CANDIDATES = 64


@dataclass(frozen=True)
class Observation:
    image_rgb: NDArray[np.uint8]  # (height, width, 3), of any size
    pose: Floats
    time_s: float  # since the formula's clock started
    task: str
    spec: str | None = None  # None asks for the STL-blind base
    regions: Regions = field(default_factory=dict)  # those that the formula names
    committed: Floats = field(default_factory=lambda: np.zeros((0, 4)))  # the first waypoints, if they are fixed


@dataclass(frozen=True)
class Proposal:
    """Poses in the observation's frame. Waypoint i is due (i + 1) periods, or strides, after the observation."""

    candidates: Floats  # (candidates, chunk length, 4)
    lookahead: Floats  # the same shape, at the card's look-ahead stride


class Policy(Protocol):
    """A checkpoint in this process, or a server's client."""

    @property
    def card(self) -> PolicyCard: ...

    def propose(self, observation: Observation, candidates: int = 1) -> Proposal:
        """Raises InputError for a task or formula that the policy cannot take."""
        ...
