"""Reads a recorded trace from delimited text or a ROS 2 bag, onto the grid of its own rate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic_vla.data import stamps
from logic_vla.data.poses import POSE_SIGNALS, Floats, pose_signals
from logic_vla.data.sampling import snap, typical_interval
from logic_vla.data.table import read_table, split_unit
from logic_vla.errors import InputError, choices_hint
from logic_vla.extras import needs_extra
from logic_vla.stl.limits import MAX_STEPS

_LONE_SAMPLE_PERIOD_S = 0.001  # one row has no rate; a fine one leaves every later moment unknown
_MOST_PERIODS_OUT_OF_ORDER = 5  # messages overtake each other by less; a clock that wraps or restarts jumps by more
_BAG_SUFFIXES = ".mcap", ".db3", ".zstd"

_Fault = Callable[[Any, str], InputError]  # from a row's number, and what is wrong with its time


@dataclass(frozen=True)
class Trace:
    """Signals from the first stamp on, with NaN wherever nothing, or nothing consistent, was recorded."""

    signals: dict[str, Floats]
    period_s: float
    samples: int
    crowded: int = 0  # samples left unknown because rows that disagree fell on them

    @property
    def unknown(self) -> int:
        """How many samples lack a value of some signal."""
        return int(np.isnan(list(self.signals.values())).any(axis=0).sum())


def read_trace(
    path: Path,
    names: Sequence[str],
    *,
    period_s: float | None = None,
    time_column: str | None = None,
    decimal: str | None = None,
    pose_topic: str | None = None,
) -> Trace:
    """Reads the signals `names` and ignores other columns. `period_s` is needed only if there is no time column."""
    if period_s is not None and not 0 < period_s < math.inf:
        raise InputError(f"The period must be a positive number of seconds, not {period_s}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if path.suffix.lower() in _BAG_SUFFIXES or (
        path.is_dir() and any(file.suffix in _BAG_SUFFIXES for file in path.iterdir())
    ):
        if time_column:
            raise InputError("--time-column is for a table. A bag's times are its messages' stamps.")
        return _from_bag(path, names, pose_topic, period_s)
    if pose_topic:
        raise InputError(f"--pose-topic is for a ROS 2 bag, which {path} is not.")
    wanted = {split_unit(name)[0] for name in (*names, time_column or "time")}
    table = read_table(
        path, lambda title: split_unit(title.strip())[0] in wanted or stamps.is_time_title(title.strip())
    )
    columns = [table.column(name) for name in names]
    clock = table.column(time_column) if time_column else stamps.find_time_column(table)
    is_numeric = clock is not None and not stamps.holds_dates(table, clock)
    numbers = table.numbers([*columns, clock] if clock is not None and is_numeric else columns, decimal)
    values = np.array([numbers[column] for column in columns]).reshape(len(names), len(table.rows))

    if clock is None:
        if period_s is None:
            raise InputError(f"{path} has no column named 'time'. Name it with --time-column, or give --period.")
        for line in table.empty_lines:
            raise InputError(
                f"{path}, line {line} is empty, and without a time column it may be a missing sample. "
                "Write NaN in its cells, or remove it."
            )
        return Trace(dict(zip(names, values, strict=True)), period_s, len(table.rows))
    times_s = (
        stamps.seconds_from_numbers(table, clock, numbers[clock])
        if is_numeric
        else stamps.seconds_from_dates(table, clock)
    )
    return _on_grid(path, lambda row, problem: table.error(row, clock, problem), names, times_s, values, period_s)


def _from_bag(path: Path, names: Sequence[str], topic: str | None, period_s: float | None) -> Trace:
    with needs_extra("record"):
        from logic_vla.data.bags import open_bag

    for name in set(names) - set(POSE_SIGNALS):
        raise InputError(f"A bag's poses have no signal {name!r}. {choices_hint(name, POSE_SIGNALS)}")
    with open_bag(path) as bag:
        stamps_s, poses, _ = bag.poses(topic)

    def fault(row: int, problem: str) -> InputError:
        return InputError(f"{path}: the stamp of pose {row + 1} {problem}")

    values = np.reshape([pose_signals(poses)[name] for name in names], (len(names), len(poses)))
    times_s = (stamps_s - stamps_s.min()).round(6)
    order = np.argsort(times_s, kind="stable")
    distinct_s, merged, _ = _merge(times_s[order], values[:, order])  # a driver may stamp two poses alike
    return _on_grid(path, fault, names, times_s, merged[:, np.searchsorted(distinct_s, times_s)], period_s)


def _on_grid(
    path: Path, fault: _Fault, names: Sequence[str], times_s: Floats, values: Floats, period_s: float | None
) -> Trace:
    order = np.argsort(times_s, kind="stable")
    distinct_s, merged, clashes = _merge(times_s[order], values[:, order])
    for time_s in distinct_s[clashes]:
        raise fault(np.flatnonzero(times_s == time_s)[1], "repeats an earlier time with other values.")
    if len(distinct_s) == 1:
        return Trace(dict(zip(names, merged, strict=True)), period_s or _LONE_SAMPLE_PERIOD_S, 1)

    if np.diff(distinct_s).min() < 1e-12 or distinct_s[-1] > 1e12:
        raise InputError(f"{path}: its times must be at least 1e-12 s apart, and span at most 1e12 s.")
    interval_s = typical_interval(distinct_s)
    _check_order(fault, times_s, _MOST_PERIODS_OUT_OF_ORDER * interval_s)
    stride = max(1, round(min(period_s / interval_s, MAX_STEPS))) if period_s else 1
    fine_period_s, slots = snap(distinct_s, interval_s, period_s and period_s / stride)
    if slots[-1] >= MAX_STEPS:
        raise fault(order[-1], f"makes the trace too long; the limit is {MAX_STEPS:,} samples.")
    slots, merged, clashes = _merge(slots, merged)
    if clashes.any():
        _check_order(fault, times_s, fine_period_s)
    grid = np.full((len(names), int(slots[-1]) + 1), np.nan)
    grid[:, slots.astype(int)] = merged
    grid, crowded = grid[:, ::stride], int(clashes[slots % stride == 0].sum())
    return Trace(dict(zip(names, grid, strict=True)), period_s or fine_period_s, grid.shape[1], crowded)


def _check_order(fault: _Fault, times_s: Floats, slack_s: float) -> None:
    """The rows may run from oldest to newest, or the other way."""
    steps_s = np.diff(times_s)
    direction = -1 if np.sign(steps_s).sum() < 0 else 1
    for row in np.flatnonzero(direction * steps_s < -slack_s):
        problem = "is out of order. Did the clock wrap, or is there more than one run? If not, sort the rows by time."
        raise fault(row + 1, problem)


def _merge(keys: Floats, values: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """One column of `values` for each of the sorted keys, NaN where its columns disagree, and which keys those are."""
    starts = np.flatnonzero(np.diff(keys, prepend=-np.inf))
    lowest, highest = np.fmin.reduceat(values, starts, axis=1), np.fmax.reduceat(values, starts, axis=1)
    return keys[starts], np.where(lowest < highest, np.nan, lowest), np.logical_or.reduce(lowest < highest)
