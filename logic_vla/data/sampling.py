"""Finds a recording's own rate, and each stamp's slot on that grid."""

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats

Slots = NDArray[np.float64]  # whole numbers; a wild stamp could overflow an integer

_FIRST_STAMPS = 256
_MOST_STAMPS, _MOST_RATES = 1024, 2048  # in one scan


def snap(times_s: Floats, typical_s: float, period_s: float | None) -> tuple[float, Slots]:
    """The period, and a slot for each of two or more increasing times that start at 0.

    No time is moved by a whole period, and a stray stamp moves no other. Two may share a slot.
    """
    period = period_s or typical_s
    steps = np.diff(times_s) / period
    if np.all((steps > 2.5) | (np.abs(steps - np.maximum(1, steps.round())) < 0.35)):
        slots = np.concatenate([[0], steps.round().cumsum()])
    else:
        period = period_s or 1 / _strongest_rate(times_s, 1 / period)
        slots = _nearest_slots(times_s / period)
    fitted = period_s or _roundest(times_s, slots)
    if np.abs(times_s / fitted - slots).max() < 1:
        return fitted, slots
    period = period_s or _roundest(times_s, (times_s / period).round())
    return period, (times_s / period).round()


def typical_interval(times_s: Floats) -> float:
    intervals = np.diff(times_s)
    median, shortest = np.sort(intervals)[(len(intervals) - 1) // 2], intervals.min()
    multiples = intervals / shortest
    shortest_is_common = median < 4.5 * shortest and np.mean(multiples < 1.05) > 0.15
    if shortest_is_common and np.abs(multiples - multiples.round()).max() < 0.05:
        median = shortest  # most intervals may be gaps
    return float(intervals[np.abs(intervals / median - 1) < 0.5].mean())


def _strongest_rate(times_s: Floats, rate: float) -> float:
    """The nearby rate at which the stamps' phases agree best. Each longer prefix narrows the search."""
    count, reach = _FIRST_STAMPS, 0.15 * rate
    while True:
        prefix = times_s[:count]
        rates = rate + reach * np.linspace(-1, 1, 2 * min(int(32 * reach * prefix[-1]) + 4, _MOST_RATES // 2) + 1)
        phases = np.exp(2j * np.pi * np.outer(rates, prefix[:: len(prefix) // _MOST_STAMPS + 1]))
        rate = float(rates[np.abs(phases.sum(axis=1)).argmax()])
        if count >= len(times_s):
            return rate
        count, reach = 4 * count, min(reach, 0.5 / prefix[-1])


def _nearest_slots(positions: Floats) -> Slots:
    """Of two stamps in one slot, a late or early one goes back to its own if that is empty."""
    positions = positions - np.angle(np.exp(2j * np.pi * positions).sum()) / (2 * np.pi)
    slots = positions.round()
    before, after = np.diff(slots, prepend=slots[0] - 1), np.diff(slots, append=slots[-1] + 1)
    slots -= (after == 0) & (before > 1) & (positions < slots - 0.05)
    before, after = np.diff(slots, prepend=slots[0] - 1), np.diff(slots, append=slots[-1] + 1)
    slots += (before == 0) & (after > 1) & (positions > slots + 0.05)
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
