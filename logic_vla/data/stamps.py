"""A table's time column, as seconds."""

import re
from datetime import timezone

import numpy as np
from dateutil.parser import isoparse

from logic_vla.data.poses import Floats
from logic_vla.data.table import Table, split_unit
from logic_vla.errors import InputError

_UNITS_S = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "usec", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hours"], 3600.0),
}
_NAMES = [
    "time",
    "timestamp",
    "time_stamp",
    "stamp",
    "datetime",
    "date_time",
    "elapsed",
    "elapsed_time",
    "t",
    "seconds",
]
_TITLE = re.compile(rf"[%_]*({'|'.join(_NAMES)})(?:_?({'|'.join(_UNITS_S)}|utc))?")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_EPOCH_RANGE_S = 5e8, 5e9  # the years 1985 to 2128


def is_time_title(title: str) -> bool:
    return bool(_TITLE.fullmatch(split_unit(title)[0]))


def find_time_column(table: Table) -> int | None:
    """Of several, the one whose name comes first in `_NAMES`."""
    matches = ((_TITLE.fullmatch(split_unit(title)[0]), index) for index, title in enumerate(table.header))
    ranked = sorted((_NAMES.index(match[1]), index) for match, index in matches if match)
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise InputError(f"{table.path} has more than one time column. Choose one with --time-column.")
    return ranked[0][1] if ranked else None


def holds_dates(table: Table, column: int) -> bool:
    return any(re.search(r":|\d[-/]\d", cell) for cell in table.cells(column)[:3])


def seconds_from_numbers(table: Table, column: int, values: Floats) -> Floats:
    """In the unit that the title gives. Without one: seconds, or the unit that makes them a recent Unix time."""
    for row in np.flatnonzero(~np.isfinite(values)):
        raise table.error(row, column, "is not a time.")
    name, unit = split_unit(table.header[column])
    title = _TITLE.fullmatch(name)
    unit = unit or (title[2] if title else name.rpartition("_")[2] if name.rpartition("_")[2] in _UNITS_S else "")
    if unit and unit not in ("utc", "unix", "epoch", *_UNITS_S):
        raise InputError(f"{table.path}: unknown unit of time {unit!r}. Choose from: s, ms, us, ns, min, h.")
    as_epoch = (scale for scale in (1e-3, 1e-6, 1e-9) if _EPOCH_RANGE_S[0] < values[0] * scale < _EPOCH_RANGE_S[1])
    default_s = 1e-9 if name == "%time" else next(as_epoch, 1.0)  # `rostopic echo -p` writes nanoseconds
    return (values - values.min()) * _UNITS_S.get(unit, default_s)


def seconds_from_dates(table: Table, column: int) -> Floats:
    """From ISO 8601 dates and times, or times of day."""
    cells = table.cells(column)
    is_clock, seconds = bool(_CLOCK.fullmatch(cells[0])), np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            seconds[row] = _clock_seconds(cell) if is_clock else _date_seconds(cell)
        except (ValueError, OverflowError):
            raise table.error(row, column, "is not a time. Use seconds, 12:00:01.5 or 2025-03-01T12:00:01.5.") from None
    if is_clock:
        seconds[1:] += 86_400 * np.cumsum(np.diff(seconds) < -80_000)  # past midnight
    return seconds - seconds.min()


def _clock_seconds(text: str) -> float:
    if not (clock := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))


def _date_seconds(text: str) -> float:
    moment = isoparse(text.replace("/", "-").replace(" UTC", "Z").replace(" +", "+").replace(" -", "-"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
