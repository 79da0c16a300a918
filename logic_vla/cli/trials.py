"""logic-vla trials"""

import json
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import AsJson
from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla.data.trial_folder import TrialFolder


def trials(
    source: Annotated[
        Path, typer.Argument(metavar="CAMPAIGN|DIR", help="A campaign's file, to run it; or its folder, for its table.")
    ],
    out: Annotated[Path | None, typer.Option(help="The folder for the trials. One that has some is resumed.")] = None,
    sim: Annotated[bool, typer.Option("--sim", help="Use the stack that was launched with sim:=true.")] = False,
    max_trials: Annotated[int | None, typer.Option(min=1, help="Pause after this many more trials.")] = None,
    exclude: Annotated[int | None, typer.Option(metavar="TRIAL", help="Exclude a trial of DIR, for --reason.")] = None,
    reason: Annotated[str, typer.Option(help="Why it is excluded.", show_default=False)] = "",
    include: Annotated[int | None, typer.Option(metavar="TRIAL", help="Take back an exclusion.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run formulas x trials on a launched stack, keep every trace, and print the table."""
    if (exclude is None) == bool(reason.strip()):
        raise InputError("--exclude and --reason go together.")
    stopping = threading.Event()
    if source.is_dir():
        if out or sim or max_trials:
            raise InputError(f"{source} is a folder. To run or resume, give the campaign's file, and --out {source}.")
        folder: TrialFolder | None = _review(source, {include: None} | {exclude: reason.strip()})
    elif out is None or exclude is not None or include is not None:
        raise InputError(
            f"{source} is not a folder. A campaign's file needs --out, and takes no --exclude or --include."
        )
    else:
        folder = _run(source, out, sim, max_trials, stopping)
    if folder:
        _print(folder, as_json)
    raise typer.Exit(130 if stopping.is_set() else 0)


def _review(path: Path, exclusions: dict[int | None, str | None]) -> "TrialFolder":
    from logic_vla.data.trial_folder import TrialFolder, writing

    folder = TrialFolder(path)
    for index, reason in exclusions.items():
        if index is not None:
            with writing(path):
                folder = TrialFolder(path)
                folder.amend(index, excluded=reason)
    return folder


def _run(file: Path, out: Path, sim: bool, most: int | None, stopping: threading.Event) -> "TrialFolder | None":
    from logic_vla.data.campaigns import OPERATOR, read_campaign
    from logic_vla.data.shipped import CONFIGS, own_or_shipped
    from logic_vla.data.trial_folder import TrialFolder, writing
    from logic_vla.nodes.campaign import Conductor, check_campaign
    from logic_vla.nodes.operator import Terminal
    from logic_vla.nodes.sourcing import needs_ros
    from logic_vla.report.standings import Standings

    campaign = read_campaign(own_or_shipped(file, CONFIGS))
    with writing(out):
        folder = TrialFolder.resumable(out, campaign)
        if folder and Standings(campaign, folder.results).next_entry is None:
            return folder
        with needs_ros():
            from logic_vla.nodes.stack_client import running_stack

        operator = Terminal() if not sim or any(entry.success == OPERATOR for entry in campaign.formulas) else None
        with _on_signals(stopping), running_stack(sim, stopping, _say) as stack:
            if stack:
                for warning in check_campaign(campaign, stack.launch):
                    _say(warning)
                folder = TrialFolder.start(out, campaign, stack.launch.setup)
                Conductor(folder, stack, operator, stopping, _say).run(most)
    return folder


@contextmanager
def _on_signals(stopping: threading.Event) -> Iterator[None]:
    """Ctrl-C, a polite kill and a dropped ssh session all cancel the goal and save the trial. nohup is respected."""
    numbers = [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
    before = {number: signal.signal(number, lambda *_: stopping.set()) for number in numbers}
    before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # Ctrl-Z would leave the robot driving
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(text, file=sys.stderr, flush=True)


def _print(folder: "TrialFolder", as_json: bool) -> None:
    from rich.console import Console

    from logic_vla.report.standings import Standings
    from logic_vla.report.trial_tables import trial_report, trial_tables

    standings, simulated = Standings(folder.campaign, folder.results), bool(folder.setup.get("sim"))
    if as_json:
        print(json.dumps(trial_report(standings, simulated=simulated)))
    else:
        for part in trial_tables(standings, simulated=simulated):
            Console().print(part)
