"""A table's time column, as seconds."""

import re
from datetime import datetime

import numpy as np
from dateutil import parser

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
    "days": 86_400.0,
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
_TITLE = re.compile(rf"[%_]*({'|'.join(_NAMES)})(?:[_/]?({'|'.join(_UNITS_S)}|utc))?")
_STAMP = re.compile(r"(?:([^:]{1,40}?)[T\s,_]+)?(?:(\d+):)?([0-5]?\d):([0-5]\d(?:[.,]\d+)?)\s*(\D.{0,20})?")
_ANY_DAY = datetime(2000, 1, 1)
_EPOCH_RANGE_S = 5e8, 5e9  # the years 1985 to 2128
_SERIAL_DAYS = 36_000, 60_000  # a spreadsheet's numbers for the years 1998 to 2064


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
    return any(re.search(r":|\d[-/]\d", cell) for cell in table.cells(column, 3))


def seconds_from_numbers(table: Table, column: int, values: Floats) -> Floats:
    """In the unit that the title gives. Without one: seconds, or the unit that makes them a recent Unix time."""
    for row in np.flatnonzero(~np.isfinite(values)):
        raise table.error(row, column, "is not a time.")
    name, unit = split_unit(table.header[column])
    title, words = _TITLE.fullmatch(name), re.split(r"[_/.]", name)
    unit = unit or (title[2] if title else words[-1] if words[-1] in _UNITS_S else "")
    if unit and unit not in ("utc", "unix", "epoch", *_UNITS_S):
        raise InputError(f"{table.path}: unknown unit of time {unit!r}. Choose from: s, ms, us, ns, min, h, days.")
    if not unit and _SERIAL_DAYS[0] < values[0] < _SERIAL_DAYS[1] and 0 < np.ptp(values) < 8e-4 * (len(values) - 1):
        raise table.error(0, column, "may be seconds or a spreadsheet's days. Put (s) or (days) in the title.")
    as_epoch = (scale for scale in (1e-3, 1e-6, 1e-9) if _EPOCH_RANGE_S[0] < values[0] * scale < _EPOCH_RANGE_S[1])
    default_s = 1e-9 if name == "%time" else next(as_epoch, 1.0)  # `rostopic echo -p` writes nanoseconds
    return (values - values.min()) * _UNITS_S.get(unit, default_s)


def seconds_from_dates(table: Table, column: int) -> Floats:
    """From times of day, with or without a date. Whether the day or the month comes first seldom matters."""
    hours: dict[tuple[str, str, str], tuple[float, float]] = {}
    readings = np.empty((len(table.rows), 2))
    for row, cell in enumerate(_with_dates(table, column)):
        try:
            hour, seconds = _split_at_hour(cell)
            if hour not in hours:
                hours[hour] = _hour_s(*hour, day_first=False), _hour_s(*hour, day_first=True)
        except (ValueError, OverflowError):
            raise table.error(row, column, "is not a time. Use seconds, 12:00:01.5 or 2025-03-01T12:00:01.5.") from None
        readings[row] = np.subtract(hours[hour], next(iter(hours.values()))) + seconds
    for row in np.flatnonzero(readings[:, 0] != readings[:, 1]).tolist():
        raise table.error(row, column, "may give the day or the month first. Write dates like 2025-03-01.")
    times_s = readings[:, 0]
    if not any(date for date, _, _ in hours):
        times_s[1:] += 86_400 * np.cumsum(np.diff(times_s) < -80_000)  # past midnight
    return (times_s - times_s.min()).round(9)


def _with_dates(table: Table, column: int) -> list[str]:
    """Times of day take their dates from a column of that name."""
    cells, dates = table.cells(column), table.find("date")
    if dates is None or dates == column or not re.match(r"\d+:", cells[0]):
        return cells
    return [f"{date} {cell}" for date, cell in zip(table.cells(dates), cells, strict=True)]


def _split_at_hour(cell: str) -> tuple[tuple[str, str, str], float]:
    """The date, the hour, and any AM, PM or zone; then the seconds since that hour began."""
    if not (stamp := _STAMP.fullmatch(cell)):
        raise ValueError(cell)
    date, hour, minutes, seconds, suffix = stamp.groups("")
    if not hour and seconds.isdigit():  # 12:30 holds hours and minutes after a date, and is in doubt without one
        if not date:
            raise ValueError(cell)
        hour, minutes, seconds = minutes, seconds, "0"
    return (date, hour or "0", suffix), int(minutes) * 60 + float(seconds.replace(",", "."))


def _hour_s(date: str, hour: str, suffix: str, day_first: bool) -> float:
    if not date and not suffix:
        return int(hour) * 3600.0
    day_first = day_first and not date[:4].isdigit()
    text = f"{date} {hour}:00 {suffix}"
    return parser.parse(text, default=_ANY_DAY, dayfirst=day_first, tzinfos=lambda _, offset: offset or 0).timestamp()
