"""A formula as users give it: its text, or the path of a file that holds it."""

import re
from collections.abc import Mapping
from pathlib import Path

from logic_vla import stl
from logic_vla.stl.limits import MAX_CHARACTERS


def read_formula(text_or_path: str, regions: Mapping[str, stl.Region] | None = None) -> stl.Formula:
    """One line that ends in .stl, .rtamt or .txt and compares nothing is a path."""
    if re.fullmatch(r"[^<>=\n]*\.(stl|rtamt|txt)", text_or_path, re.IGNORECASE):
        from logic_vla.data.text import read_text

        text_or_path = read_text(Path(text_or_path), 4 * MAX_CHARACTERS)
    return stl.parse(text_or_path, regions)
