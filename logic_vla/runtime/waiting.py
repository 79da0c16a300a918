"""Stops a plan short of a collision or a violation, where waiting avoids it."""

from collections.abc import Callable

import numpy as np

from logic_vla.data.poses import Floats, resampled
from logic_vla.runtime.scoring import Scorer

_STOPS = 12
_COLLISION = 2  # as a fault, where a violation is 1


def stopped_short(
    plan: Floats, stretch: int, drivable: Callable[[Floats], Floats], scorer: Scorer, task_comes_first: bool
) -> Floats | None:
    """The plan with a wait that lasts to the end of its first `stretch` samples, or None if no wait is better.

    If `task_comes_first`, a wait that only saves the formula must leave time to reach the destination.
    """
    if _faults(plan[None, :stretch], scorer)[0] == 0:
        return None
    samples, stops = np.arange(len(plan)), np.linspace(0, stretch, _STOPS, endpoint=False)[:, None]
    places = np.minimum(samples, stops) + np.maximum(samples - stretch, 0)
    options = np.concatenate([drivable(resampled(np.repeat(plan[None], _STOPS, axis=0), places)), plan[None]])
    faults = _faults(options[:, :stretch], scorer)
    is_better = faults < faults[-1]
    if task_comes_first and faults[-1] < _COLLISION:
        is_better &= scorer.destination.missed_by_m(options) == 0
    if not is_better.any():
        return options[0] if faults[-1] >= _COLLISION else None  # too late to avoid a collision: brake all the same
    stretches = options[:, :stretch]
    short_m = scorer.short_m(scorer.forecast.at_best(scorer.past, stretches))
    is_tight = short_m + scorer.obstacle_costs(stretches) > scorer.negligible
    # The last stop that keeps every margin; failing that, the first.
    return options[np.lexsort([np.where(is_tight, 1, -1) * np.arange(len(options)), is_tight, faults, ~is_better])[0]]


def _faults(stretches: Floats, scorer: Scorer) -> np.ndarray:
    violates = scorer.broken(scorer.forecast.at_best(scorer.past, stretches)).any(axis=0)
    return _COLLISION * scorer.collides(stretches) + violates
