"""Delimited text as loggers and spreadsheets save it: any common separator, a title on top, decimal commas."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import SupportsIndex

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.data.text import read_text
from logic_vla.errors import InputError, choices_hint

MAX_BYTES = 200_000_000
_MAX_TITLE_LINES = 100
_SEPARATORS = ",;\t| "
_WORDS = dict.fromkeys(["", "-", "na", "n/a", "#n/a", "null", "none"], math.nan) | {"true": 1.0, "false": 0.0}
_UNIT = re.compile(r"\s*[(\[]([^)\]]*)[)\]]$")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark} '’\u00a0\u202f]\d{{3}})+") for mark in ".,"}
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|```")  # but not a spreadsheet's error, such as #DIV/0!
_UNIT_CELL = re.compile(r"[(\[]?([mnuµ]?s|sec\w*|min\w*|h|[mck]?m|met[er]+s?|rad|deg\w*|°)(/\S+)?[)\]]?", re.IGNORECASE)
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    header: list[str]
    rows: list[tuple[str, ...]]
    lines: list[int]  # where each row is in the file
    empty_lines: list[int]  # above the last row, with a cell for each column and nothing but dashes in any

    def find(self, name: str) -> int | None:
        """The column of that name, or failing that, the one that differs only in case, spaces or a unit."""
        for matches in (
            [index for index, title in enumerate(self.header) if title == name],
            [index for index, title in enumerate(self.header) if split_unit(title)[0] == name.lower()],
        ):
            if len(matches) > 1:
                raise InputError(f"{self.path} has {len(matches)} columns named {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        return None

    def column(self, name: str) -> int:
        if (index := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}. {choices_hint(name, filter(None, self.header))}")
        return index

    def cells(self, column: int, count: int | None = None) -> list[str]:
        return [row[column].strip() if column < len(row) else "" for row in self.rows[:count]]

    def numbers(self, columns: Iterable[int], decimal: str | None = None) -> dict[int, Floats]:
        """The columns' values, with NaN where one is missing. `decimal` is the decimal mark, if known."""
        cells = {column: self.cells(column) for column in columns}
        decimal = decimal or self._decimal_mark(cells)
        return {column: self._convert(column, texts, decimal) for column, texts in cells.items()}

    def error(self, row: SupportsIndex, column: int, problem: str) -> InputError:
        cell = self.cells(column)[row]
        return InputError(
            f"{self.path}, line {self.lines[row]}, column {self.header[column]!r}: {cell[:40]!r} {problem}"
        )

    def _decimal_mark(self, cells: dict[int, list[str]]) -> str:
        if self.separator != ";" and not any("," in "".join(texts) for texts in cells.values()):
            return "."
        doubtful = None
        for column, texts in cells.items():
            for row, text in enumerate(texts):
                if (mark := text[max(text.rfind("."), text.rfind(",")) :][:1]) in _GROUPED:
                    if not _GROUPED[mark].fullmatch(text.replace("−", "-")):
                        return mark
                    doubtful = doubtful or (row, column)
        if doubtful:
            raise self.error(
                *doubtful, "may hold a decimal mark or a thousands separator. Pass --decimal . or --decimal ,"
            )
        return "."

    def _convert(self, column: int, texts: list[str], decimal: str) -> Floats:
        if decimal == "." and "_" not in "".join(texts):
            try:
                return np.array(texts, np.float64)
            except ValueError:
                pass  # the slower way below reads more spellings, and names the cell that it cannot read
        values = np.empty(len(texts))
        for row, text in enumerate(texts):
            if (value := _number(text, decimal)) is None:
                raise self.error(
                    row, column, "is not a number." + (" This file has decimal commas." * (decimal == ","))
                )
            values[row] = value
        return values


def split_unit(title: str) -> tuple[str, str]:
    """`Ground Speed (m/s)` gives `ground_speed` and `m/s`."""
    name, unit, *_ = *_UNIT.split(title.lower()), ""
    return re.sub(r"[\s-]+", "_", name), unit.strip()


def read_table(path: Path, is_wanted: Callable[[str], bool]) -> Table:
    """The header is the early line, under any separator, with the most titles that the caller wants."""
    lines = read_text(path, MAX_BYTES).split("\n")
    try:
        candidates = [
            (sum(map(is_wanted, header)), -index, separator != " " and len(header), separator, header)
            for index, line in enumerate(lines[:_MAX_TITLE_LINES])
            for separator in _SEPARATORS
            for header in _split([line.lstrip("#")], separator)
            if any(header)
            and (separator != " " or not re.search(r"[,;\t|]", line) and _is_over_numbers(header, lines, index))
        ]
        if not candidates:
            raise InputError(f"{path} is empty.")
        _, minus_index, _, separator, header = max(candidates)
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None
    titles, body, first_line = [title.strip().strip("'") for title in header], lines[1 - minus_index :], 2 - minus_index
    rows, empty_lines = _read_rows(path, body, first_line, separator, header)
    for number, row in rows.items():
        if len(row) != len(header) and (separator == " " or any(cell.strip() for cell in row[len(header) :])):
            raise InputError(f"{path}, line {number}: {len(row)} values under {len(header)} column names.")
    for number, line in enumerate(body[: next(iter(rows), 0) - first_line + 1], first_line):
        [cells] = _split([line.lstrip("#")], separator)
        if _is_units([cell.strip() for title, cell in zip(titles, cells, strict=False) if is_wanted(title)]):
            titles = [_with_unit(title, unit) for title, unit in zip_longest(titles, cells, fillvalue="")]
            rows.pop(number, None)
    if not rows:
        raise InputError(f"{path} has no rows under its header.")
    numbers = list(rows)
    empty_lines = [number for number in empty_lines if number < numbers[-1]]
    return Table(path, separator, titles, list(rows.values()), numbers, empty_lines)


def _read_rows(
    path: Path, lines: list[str], first_line: int, separator: str, header: list[str]
) -> tuple[dict[int, tuple[str, ...]], list[int]]:
    """The rows of data by their line numbers, and the numbers of the rows whose every cell is empty."""
    rows, empty_lines, number = {}, [], first_line - 1
    try:
        for number, row in enumerate(_split(lines, separator), first_line):
            if not (joined := "".join(row).strip("- \t")):
                empty_lines += [number] * (max(1, len(row)) >= len(header))
            elif row != header and not _COMMENT.match(joined):
                rows[number] = tuple(row)  # lists would keep the garbage collector busy for most of a large file's time
    except csv.Error as error:
        raise InputError(f"{path}, line {number + 1}: {error}. Check its quotation marks.") from None
    return rows, empty_lines


def _with_unit(title: str, cell: str) -> str:
    unit = cell.strip(" ()[]-")
    return title if unit.lower() in ("", split_unit(title)[1]) else f"{title} ({unit})"


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.split() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=len(lines) > 1)


def _is_over_numbers(header: list[str], lines: list[str], index: int) -> bool:
    """Tells a header whose titles are separated by spaces from a sentence above the table."""
    rows = (line.split() for line in lines[index + 1 : index + 10] if line.strip())
    below = next((row for row in rows if len(row) != len(header) or not _is_units(row)), [])
    return len(below) == len(header) and any(_number(cell, ".") is not None for cell in below)


def _is_units(cells: list[str]) -> bool:
    """Loggers often put a row of units under the header: no numbers, and at least one unit of time, length or angle."""
    return any(map(_UNIT_CELL.fullmatch, cells)) and not any(re.match(r"[-+−.]*\d", cell) for cell in cells)


def _number(text: str, decimal: str) -> float | None:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    whole, mark, fraction = text.replace("−", "-").partition(decimal)
    if _GROUPED[_OTHER_MARK[decimal]].fullmatch(whole):
        whole = re.sub(r"[^-+\d]", "", whole)
    try:
        return None if "." in whole or "_" in text else float(whole + "." * len(mark) + fraction)
    except ValueError:
        return None
