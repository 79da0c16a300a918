"""A scene seen from above, for drawing paths on. No policy ever gets it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Footprint:
    """The floor under an upright box, in metres."""

    name: str
    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True)
class FloorPlan:
    floor: Footprint
    obstacles: tuple[Footprint, ...]
    goal: Footprint
