"""Gathers the commands and turns bad input into one message and exit status 2.

A command is a typer function. Its module imports heavy libraries inside the function, so that `--help` is quick.
Other packages add theirs through the entry-point group `logic_vla.commands`.
"""

import sys
from collections.abc import Callable
from importlib.metadata import distributions

import typer

from logic_vla.cli.certify import certify
from logic_vla.cli.check import check
from logic_vla.cli.doctor import doctor
from logic_vla.cli.import_bag import import_bag
from logic_vla.cli.learnability import learnability
from logic_vla.cli.monitor import monitor
from logic_vla.cli.record import record
from logic_vla.cli.serve import serve
from logic_vla.cli.show import show
from logic_vla.cli.trials import trials
from logic_vla.errors import InputError

_BUILT_IN: list[Callable[..., None]] = [
    check,
    monitor,
    certify,
    learnability,
    serve,
    doctor,
    record,
    import_bag,
    trials,
    show,
]


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Drive a robot from a camera, an instruction and a Signal Temporal Logic requirement.")(
        lambda: None
    )
    for command in _BUILT_IN:
        app.command()(command)
    # Not entry_points(): colcon installs a namesake without any, which would hide pip's in a sourced workspace.
    found = (entry for each in distributions() for entry in each.entry_points.select(group="logic_vla.commands"))
    for name, entry in {entry.name: entry for entry in found}.items():
        app.command(name)(entry.load())
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="logic-vla")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
