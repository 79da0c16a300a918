"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_LOG_EVERY_S = 30.0


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Yields the function to call after each unit of work, with a short note to show."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description:<10}", markup=False),
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=console, refresh_per_second=2, redirect_stdout=False) as progress:
        bar = progress.add_task(title, total=total, completed=done, note="")
        logged_at = time.monotonic()

        def advance(note: str) -> None:
            nonlocal logged_at
            progress.update(bar, advance=1, note=note)
            if not console.is_terminal and time.monotonic() - logged_at > _LOG_EVERY_S:
                console.print(progress)
                logged_at = time.monotonic()

        yield advance
