"""Named arrays in one versioned .npz file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from logic_vla.data.atomic import replacing
from logic_vla.errors import InputError


def save_arrays(path: Path, format_version: int, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, format_version=format_version, **arrays)


def load_arrays(path: Path, format_version: int) -> dict[str, Any]:
    with np.load(path) as file:
        arrays = dict(file)
    if (found := arrays.pop("format_version", None)) != format_version:
        raise InputError(f"{path} has format version {found}, and this release reads {format_version}.")
    return arrays
