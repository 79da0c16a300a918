"""Finds a recording's own rate, and each stamp's slot on that grid."""

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats

Slots = NDArray[np.float64]  # whole numbers; a wild stamp could overflow an integer


def snap(times_s: Floats, period_s: float | None = None) -> tuple[float, Slots]:
    """The period, and a slot for each of two or more increasing times that start at 0.

    No time is moved by a whole period. Slots are distinct if that allows it, and otherwise each is the nearest.
    """
    intervals = np.diff(times_s)
    period = period_s or _typical(intervals)
    steps = intervals / period
    if np.all((steps > 2.5) | (np.abs(steps - np.maximum(1, steps.round())) < 0.35)):
        slots = np.concatenate([[0], steps.round().cumsum()])
    else:
        period, offset = (period, 0.0) if period_s else _lock_on(times_s, period)
        slots = _distinct((times_s - offset) / period)
    fitted = period_s or _roundest(times_s, slots)
    if np.abs(times_s / fitted - slots).max() < 1:
        return fitted, slots
    period = period_s or _roundest(times_s, (times_s / period).round())
    return period, (times_s / period).round()


def _typical(intervals: Floats) -> float:
    median, shortest = np.sort(intervals)[(len(intervals) - 1) // 2], intervals.min()
    multiples = intervals / shortest
    if median < 4.5 * shortest and np.abs(multiples - multiples.round()).max() < 0.05:
        median = shortest  # most intervals may be gaps
    return float(intervals[np.abs(intervals / median - 1) < 0.5].mean())


def _lock_on(times_s: Floats, period: float) -> tuple[float, float]:
    """Period and phase of heavily jittered stamps, refitted on a growing prefix so that no slot is ever miscounted."""
    offset, count = 0.0, 6
    while True:
        slots = _distinct((times_s[:count] - offset) / period)
        period, offset = np.polyfit(slots, times_s[:count], 1)
        if count >= len(times_s):
            return float(period), float(offset)
        count += count // 2


def _distinct(positions: Floats) -> Slots:
    """The increasing whole numbers from 0 that are nearest: a late sample keeps its own slot, not its successor's."""
    order = np.arange(len(positions))
    skipped = positions - order
    slots = ((np.maximum.accumulate(skipped) + np.minimum.accumulate(skipped[::-1])[::-1]) / 2).round() + order
    return slots - slots[0]


def _roundest(times_s: Floats, slots: Slots) -> float:
    """The period or rate with the fewest digits that fits the stamps about as well as any: 0.1 s, not 0.09998 s."""
    fitted = float(np.polyfit(slots, times_s, 1)[0])

    def spread(period: float) -> float:
        return float(np.ptp(times_s - slots * period))

    allowed = max(min(3 * spread(fitted), spread(fitted) + 0.3 * fitted), 0.02 * fitted)
    for digits in range(1, 8):
        period = min(float(f"{fitted:.{digits}g}"), 1 / float(f"{1 / fitted:.{digits}g}"), key=spread)
        if spread(period) <= allowed:
            return period
    return fitted
