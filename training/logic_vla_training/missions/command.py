"""logic-vla mission"""

from typing import Annotated

import typer

from logic_vla.errors import InputError


def mission(formula: Annotated[str, typer.Argument(help="An LTL formula.")]) -> None:
    """Carry out an LTL mission in a simulated scene."""
    raise InputError("No mission agent ships yet.")
