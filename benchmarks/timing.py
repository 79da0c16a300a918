"""Timing, and tables in the form that the docs quote."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

Result = TypeVar("Result")

_LEAST_TOTAL_S = 0.5


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The shortest of at least `repeats` runs, and of as many more as fit in half a second."""
    seconds, result = timed(work)
    runs = [seconds]
    while len(runs) < repeats or sum(runs) < _LEAST_TOTAL_S:
        runs.append(timed(work)[0])
    return min(runs), result


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
