"""The named regions that `dist` and `inside` refer to, in YAML, JSON, a table or a message."""

import json
import math
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from logic_vla.data.table import read_table, split_unit
from logic_vla.data.yaml_files import FirstVersion, load_yaml, validated
from logic_vla.errors import InputError, choices_hint, validation_summary
from logic_vla.stl.regions import Ball, Box, Region, Regions

_VECTOR_COLUMNS = {
    field: [pattern.format(axis) for axis in "xyz"]
    for field, pattern in {"center": "{}", "size": "size_{}", "min": "{}_min", "max": "{}_max"}.items()
}

_Point = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]


class _Shape(BaseModel, extra="forbid", allow_inf_nan=False):
    shape: Literal["box", "disc", "sphere"] | None = Field(None, validation_alias=AliasChoices("shape", "type"))
    center: _Point | None = Field(None, validation_alias=AliasChoices("center", "centre"))
    size: _Point | None = None
    radius: Annotated[float, Field(gt=0)] | None = None
    min: _Point | None = None
    max: _Point | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key.lower(): value.lower() if isinstance(value, str) else value for key, value in data.items()}

    @model_validator(mode="after")
    def _is_whole(self) -> "_Shape":
        region = self.region()
        shape = "box" if isinstance(region, Box) else "disc" if len(region.center) == 2 else "sphere"
        if self.shape not in (None, shape):
            raise ValueError(f"these fields describe a {shape}, not a {self.shape}")
        if isinstance(region, Box) and any(low >= high for low, high in zip(region.low, region.high, strict=True)):
            raise ValueError("a box needs a positive size along each axis")
        if isinstance(region, Box) and not all(map(math.isfinite, region.low + region.high)):
            raise ValueError("a box needs finite corners")
        return self

    def region(self) -> Region:
        match self.center, self.size, self.radius, self.min, self.max:
            case tuple(center), None, float(radius), None, None:
                return Ball(center, radius)
            case None, None, None, tuple(low), tuple(high) if len(low) == len(high):
                return Box(low, high)
            case tuple(center), tuple(size), None, None, None if len(center) == len(size):
                # In decimal, so that the edges are the numbers that a person would work out: 1.6 + 0.3 is 1.9.
                pairs = [(Decimal(repr(mid)), Decimal(repr(side)) / 2) for mid, side in zip(center, size, strict=True)]
                return Box(*(tuple(float(mid + sign * half) for mid, half in pairs) for sign in (-1, 1)))
        raise ValueError("give center and radius, center and size, or min and max, with as many coordinates in each")


def _as_formulas_name_them(shapes: dict[str, _Shape]) -> dict[str, _Shape]:
    named: dict[str, _Shape] = {}
    for title, shape in shapes.items():
        if (name := re.sub(r"[\s-]+", "_", title.strip())) in named:
            raise ValueError(f"rename one of the two regions that a formula would call {name!r}")
        named[name] = shape
    return named


Shapes = Annotated[dict[str, _Shape], AfterValidator(_as_formulas_name_them)]  # for a field of a pydantic model
_SHAPES: TypeAdapter[Shapes] = TypeAdapter(Shapes)


class _RegionFile(BaseModel, extra="forbid"):
    format_version: FirstVersion = 1
    regions: Shapes

    @model_validator(mode="before")
    @classmethod
    def _may_be_bare(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data:
            raise ValueError("expected names and shapes, like  table: {center: [1.6, 0], size: [0.6, 0.6]}")
        if "regions" in data:
            return data
        return {"format_version": data.pop("format_version", 1), "regions": data}


def read_regions(path: Path, decimal: str | None = None) -> dict[str, Region]:
    """A file ending in .csv or .tsv is a table, with `decimal` its decimal mark if known."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return from_shapes(validated({"regions": _from_table(path, decimal)}, _RegionFile, path).regions)
    return from_shapes(load_yaml(path, _RegionFile).regions)


def from_shapes(shapes: Shapes) -> dict[str, Region]:
    return {name: shape.region() for name, shape in shapes.items()}


def as_shapes(regions: Regions) -> dict[str, dict[str, Any]]:
    """As a file would give them. Read back, they are the same to the last bit."""
    return {
        name: {"min": region.low, "max": region.high}
        if isinstance(region, Box)
        else {"center": region.center, "radius": region.radius}
        for name, region in regions.items()
    }


def as_json(regions: Regions) -> str:
    """Empty text for no regions."""
    return json.dumps(as_shapes(regions), default=float) if regions else ""


def from_json(text: str) -> dict[str, Region]:
    try:
        return from_shapes(_SHAPES.validate_json(text)) if text else {}
    except ValidationError as error:
        raise InputError(f"Bad regions. {validation_summary(error)}") from error


def _from_table(path: Path, decimal: str | None) -> dict[str, dict[str, Any]]:
    numeric = ["radius", "format_version", *(title for titles in _VECTOR_COLUMNS.values() for title in titles)]
    table = read_table(path, lambda title: split_unit(title.strip())[0] in ("name", *numeric))
    found = {title: column for title in numeric if (column := table.find(title)) is not None}
    for column, title in enumerate(table.header):
        # A misspelt z_min, or a yaw, must not leave a region of another shape than the one meant.
        is_read = column in found.values() or split_unit(title)[0] in ("name", "id", "")
        if not is_read and any(re.fullmatch(r"[-+−]?[\d.,]+", cell) for cell in table.cells(column)):
            raise InputError(f"{path}: the column {title!r} is no part of a region. {choices_hint(title, numeric)}")
    numbers, names, kind = table.numbers(found.values(), decimal), table.column("name"), table.find("shape")
    kinds = [""] * len(table.rows) if kind is None else table.cells(kind)
    shapes: dict[str, dict[str, Any]] = {}
    for row, name in enumerate(table.cells(names)):
        if name in shapes or not name:
            raise table.error(row, names, "is not a new name.")
        given = {title: numbers[column][row] for title, column in found.items() if not math.isnan(numbers[column][row])}
        if given.get("format_version", 1) != 1:
            raise table.error(row, found["format_version"], "is not a version that can be read; 1 is.")
        shapes[name] = {"shape": kinds[row] or None, "radius": given.get("radius")}
        for field, titles in _VECTOR_COLUMNS.items():
            if any(title in given for title in titles):
                if lacking := [title for title in titles[:2] if title not in given]:
                    raise InputError(f"{path}, line {table.lines[row]}: the region {name!r} lacks {lacking[0]}.")
                shapes[name][field] = [given[title] for title in titles if title in given]
    return shapes
