"""Time and peak memory of whole processes, from start to exit, as the input grows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import duration, print_table, timed
from workloads import PERIOD_S, flights, template_formulas

_COMMAND = [sys.executable, "-m", "logic_vla.cli"]
_FORMULA = "G(x > 1 -> F[0,5](y > 1)) and F[0,16](z < 1)"


def label(size: int) -> None:
    from logic_vla import stl

    formulas = [stl.parse(text) for text in template_formulas(size, seed=0)]
    stl.robustness(formulas, flights(size), PERIOD_S, threads=1)


def measured(title: str, command: list[str]) -> list[str]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):  # monitor's verdicts
        raise RuntimeError(f"{title} failed.")
    return [title, duration(seconds), f"{usage.ru_maxrss / 1024:,.0f} MiB"]


def rows(path: Path) -> Iterator[list[str]]:
    """From small to large, since a child's peak memory starts at this process's own."""
    yield measured("`logic-vla check`", [*_COMMAND, "check", _FORMULA])
    for count in 300, 100_000, 1_000_000:
        columns = [np.arange(count)[None] * PERIOD_S, *flights(1, count).values()]
        np.savetxt(path, np.concatenate(columns).T, "%.4f", ",", header="time,x,y,z", comments="")
        job = f"`logic-vla monitor`, {count:,} rows", [*_COMMAND, "monitor", _FORMULA, str(path)]
        measured(*job)  # warms the caches
        yield measured(*job)
    for size in 1000, 10_000:
        yield measured(f"Parse and label {size:,} formulas x {size:,} traces", [sys.executable, __file__, str(size)])


if __name__ == "__main__":
    if sys.argv[1:]:
        label(int(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            print_table("Whole processes", ["Job", "Time", "Peak memory"], rows(Path(folder, "trace.csv")))
