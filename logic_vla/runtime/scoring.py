"""What is wrong with a plan, as one cost. A plan of cost 0 suffices.

The faults come in tiers, so that no gain in a lower one pays for a loss in a higher: a collision, then missing the
destination, then a violation. Within a tier, the metres by which a plan falls short count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
        violates = ((robustness <= 0) & (self.attainable > 0)).any(axis=0)
        short_m = np.maximum(self.attainable - robustness, 0).sum(axis=0)
        return ASTRAY * (missed_m > 0) + VIOLATION * violates + _within_tier(short_m + 3 * missed_m)

    def obstacle_costs(self, plans: Floats) -> Floats:
        distances_m = self.obstacles.distances_m(plans[:, :: self.spacing, :3])
        crowding_m = np.linalg.norm(np.maximum(self.settings.clearance_m - distances_m, 0), axis=1)
        return COLLISION * self._hits(distances_m) + _within_tier(crowding_m)

    def collides(self, stretches: Floats) -> np.ndarray:
        return self._hits(self.obstacles.distances_m(stretches[..., :3]))

    def _hits(self, distances_m: Floats) -> np.ndarray:
        """A robot that is already too near may leave."""
        return distances_m.min(axis=1) < np.minimum(self.settings.radius_m, distances_m[:, 0] - self.negligible)


def _within_tier(metres: Floats) -> Floats:
    """Nearly the metres themselves, but always under half a tier."""
    return VIOLATION / 2 * metres / (VIOLATION / 2 + metres)
