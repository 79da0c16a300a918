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


def load_arrays(path: Path, newest_version: int) -> tuple[int, dict[str, Any]]:
    """The file's format version, and its arrays."""
    with np.load(path) as file:
        arrays = dict(file)
    if (found := arrays.pop("format_version", None)) not in range(1, newest_version + 1):
        raise InputError(f"{path} has format version {found}, and this release reads up to {newest_version}.")
    return int(found), arrays
