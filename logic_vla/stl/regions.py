"""Named places that `dist` and `inside` measure, in metres. Two coordinates are (x, y), at any height."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A rectangle or cuboid along the frame's axes, given by its lowest and highest corners."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def axes(self) -> tuple[str, ...]:
        return ("x", "y", "z")[: len(self.low)]


@dataclass(frozen=True)
class Ball:
    """A disc or a sphere."""

    center: tuple[float, ...]
    radius: float

    @property
    def axes(self) -> tuple[str, ...]:
        return ("x", "y", "z")[: len(self.center)]


Region = Box | Ball
Regions = Mapping[str, Region]
