"""logic-vla show"""

from typing import Annotated

import typer

from logic_vla.data.shipped import CONFIGS, MISSION_RECIPES, RECIPES, shipped_settings
from logic_vla.errors import InputError, choices_hint


def show(
    name: Annotated[str | None, typer.Argument(help="Such as hsr or nano-hsr. Without one, a list.")] = None,
) -> None:
    """Print a config or a recipe that ships with the package, to save and edit."""
    files = shipped_settings(CONFIGS) | shipped_settings(RECIPES) | shipped_settings(MISSION_RECIPES)
    if name is None:
        for each, file in files.items():
            first_sentence = file.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ").split(". ")[0]
            print(f"{each:<20} {first_sentence.rstrip('.')}")
    elif name in files:
        print(files[name].read_text(encoding="utf-8"), end="")
    else:
        raise InputError(f"No config or recipe is called {name!r}. {choices_hint(name, files)}")
