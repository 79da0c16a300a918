"""A recipe's file, with what it takes from the one that it `extends`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from logic_vla.data.shipped import own_or_shipped
from logic_vla.data.yaml_files import load_yaml
from logic_vla.errors import InputError


class RecipeSections(BaseModel, extra="allow"):
    extends: Path | None = None


def recipe_sections(given: Path, shipped: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """`given` is a file, or the name of a recipe in the folder `shipped`."""
    path = own_or_shipped(given, shipped, extended_by[-1].parent if extended_by else Path())
    if path.resolve() in map(Path.resolve, extended_by):
        raise InputError(f"{path} extends itself, directly or through others.")
    own = load_yaml(path, RecipeSections)
    earlier = recipe_sections(own.extends, shipped, (*extended_by, path)) if own.extends else {}
    return _merged(earlier, own.model_extra or {})


def _merged(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A change to `null` drops the setting."""
    merged = settings | changes
    for name, change in changes.items():
        if isinstance(change, dict) and isinstance(settings.get(name), dict):
            merged[name] = _merged(settings[name], change)
        elif change == "null":
            del merged[name]
    return merged
