"""logic-vla record"""

import os
import signal
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import HSR, ConfigOption
from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla.nodes.processes import Process


def record(
    task: Annotated[str, typer.Option(help="The instruction that the demos show.")],
    out: Annotated[Path, typer.Option(help="The dataset's folder: a new one, or one to add to.")],
    sim: Annotated[bool, typer.Option("--sim", help="Drive the simulated HSR, with every name under /sim.")] = False,
    config: ConfigOption = HSR,
    drive: Annotated[bool, typer.Option(help="With --no-drive, the keys only start, keep and discard.")] = True,
) -> None:
    """Drive the robot with the keyboard, and record demos as a LeRobotDataset v3. Needs ROS."""
    from logic_vla.nodes.sourcing import installed_programs
    from logic_vla.nodes.teleop_table import teleop_table

    if not task.strip():
        raise InputError("--task is empty.")
    arguments = {"task": task, "dataset": out, "sim": sim, "drive": drive, "keyboard": True, "config": config}
    table = teleop_table({name: str(value) for name, value in arguments.items()})
    raise typer.Exit(_run_together(installed_programs(), table))


def _run_together(programs: Path, table: "list[Process]") -> int:
    """Until Ctrl-C or the end of one, as ros2 launch does. Returns 2 if any failed."""
    children: list[subprocess.Popen[bytes]] = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for row in table:
            command = [str(programs / row.program), *row.arguments, "-r", f"__ns:={row.namespace}"]
            children.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the recorder may be finishing a save
        for child in children:
            child.send_signal(signal.SIGINT)
        statuses = {child.wait() for child in children}
    return 0 if statuses <= {0, -signal.SIGINT} else 2
