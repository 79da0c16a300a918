"""What is wrong with a plan, as one cost. A plan of cost 0 suffices.

The faults come in tiers, so that no gain in a lower one pays for a loss in a higher: a collision, then missing the
destination, then a violation. Within a tier, the metres by which a plan falls short count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla.runtime.candidates import Destination
from logic_vla.runtime.forecast import Forecast
from logic_vla.runtime.obstacles import Obstacles
from logic_vla.runtime.selection import Selection

COLLISION, ASTRAY, VIOLATION = 400.0, 200.0, 100.0
_NEGLIGIBLE_SHARE = 0.1  # of the margin


@dataclass(frozen=True)
class Scorer:
    """For one choice. Plans are (plans, samples, 4): they share their first sample, and end with the drive."""

    settings: Selection
    forecast: Forecast
    obstacles: Obstacles
    destination: Destination
    past: Floats  # (samples, 4), driven or committed
    start: Floats  # the plans' first sample
    spacing: int  # samples between those that are checked against the scan

    @property
    def negligible(self) -> float:
        return _NEGLIGIBLE_SHARE * self.settings.margin_m

    @cached_property
    def attainable(self) -> Floats:
        """(clauses, 1): the margin, or as much of it as the past has left."""
        return np.minimum(self.forecast.at_best(self.past, self.start[None, None]), self.settings.margin_m)

    def costs(self, plans: Floats) -> Floats:
        return self.blind_costs(plans) + self.obstacle_costs(plans)

    def blind_costs(self, plans: Floats) -> Floats:
        """The part that needs no scan, and takes far less time."""
        robustness, missed_m = self.forecast.final(self.past, plans), self.destination.missed_by_m(plans)
        tiers = ASTRAY * (missed_m > 0) + VIOLATION * self.broken(robustness).any(axis=0)
        return tiers + _within_tier(self.short_m(robustness) + 3 * missed_m)

    def broken(self, robustness: Floats) -> NDArray[np.bool_]:
        """(clauses, plans): those violated by the plan, and not by the past already."""
        return (robustness < 0) & (self.attainable > 0)

    def short_m(self, robustness: Floats) -> Floats:
        return np.maximum(self.attainable - robustness, 0).sum(axis=0)

    def obstacle_costs(self, plans: Floats) -> Floats:
        positions = plans[:, :: self.spacing, :3]
        distances_m = self.obstacles.distances_m(positions)
        crowding_m = np.linalg.norm(np.maximum(self.settings.clearance_m - distances_m, 0), axis=1)
        return COLLISION * self._hits(positions, distances_m) + _within_tier(crowding_m)

    def collides(self, stretches: Floats) -> NDArray[np.bool_]:
        return self._hits(stretches[..., :3], self.obstacles.distances_m(stretches[..., :3]))

    def _hits(self, positions: Floats, distances_m: Floats) -> NDArray[np.bool_]:
        """A robot that is already too near may stay or leave, but get no nearer."""
        radius_m = self.settings.radius_m
        is_leaving = np.square(positions - self.start[:3]).sum(axis=-1) < radius_m**2
        least_m = np.where(is_leaving, np.minimum(radius_m, distances_m[:, :1] - self.negligible), radius_m)
        return (distances_m - least_m).min(axis=1) < 0


def _within_tier(metres: Floats) -> Floats:
    """Nearly the metres themselves, but always under half a tier."""
    return VIOLATION / 2 * metres / (VIOLATION / 2 + metres)
