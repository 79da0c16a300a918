"""The arguments that several commands share, and what is done with them."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla.stl import Formula


def _picture_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot needs a file that ends in .png, .svg or .pdf, not {str(path)!r}.")
    return path


FormulaText = Annotated[str, typer.Argument(metavar="FORMULA", help="An STL formula, or a .stl file that holds one.")]
RegionsPath = Annotated[Path | None, typer.Option(help="YAML, JSON or CSV file of regions for dist and inside.")]
PlotPath = Annotated[Path | None, typer.Option(callback=_picture_path, help="Write a picture: .png, .svg or .pdf.")]
DecimalMark = Annotated[str | None, typer.Option(help="The decimal mark in CSV files, where they leave it in doubt.")]
PoseTopic = Annotated[str | None, typer.Option(help="In a ROS 2 bag. Default: its only one.")]
ConfigOption = Annotated[Path, typer.Option(help="The robot's config: a file, or a shipped one's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

HSR = Path("hsr")


def load_formula(text: str, regions_path: Path | None, decimal: str | None) -> "Formula":
    from logic_vla.data.formulas import read_formula

    if regions_path is None:
        return read_formula(text)
    from logic_vla.data.regions import read_regions

    return read_formula(text, read_regions(regions_path, decimal))


def ltl_source(text: str) -> str:
    from logic_vla.data.text import read_text
    from logic_vla.stl.limits import MAX_CHARACTERS

    is_path = text.lower().endswith((".ltl", ".txt"))
    return read_text(Path(text), 4 * MAX_CHARACTERS) if is_path else text


def finite_or_none(value: float) -> float | None:
    """JSON has no infinity."""
    return value if math.isfinite(value) else None
