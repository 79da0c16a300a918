"""Time and peak memory of each command, from start to exit, on a small input and a large one.

Arguments pick the jobs whose titles hold them. benchmarks/ros_path.py times the commands that need ROS.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import command_inputs as inputs
from timing import duration, print_table, timed

_LAB = f"--scene lab --task '{inputs.TASK}' --spec 'G[0,30](1.3 < x < 1.9 -> y > 0)'"
_DRONE = "--scene warehouse --task 'Fly to the forklift.' --spec 'G[3,6](z > 2.4)'"
_VERDICTS = 0, 1, 3  # monitor's exit statuses


class Job(NamedTuple):
    title: str
    arguments: str  # with {size}, {given} and {out}
    sizes: tuple[float, ...] = (0,)
    unit: str = ""
    write: Callable[[Path, int], None] | None = None
    suffix: str = ""


JOBS = [
    Job("--help", "--help"),
    Job("show", "show hsr"),
    Job("check", "check {given}", (1, 30), "clauses", inputs.formula, ".stl"),
    Job("monitor", "monitor 'G(x > 1 -> F[0,5](y > 1))' {given}", (300, 10**6), "rows", inputs.trace, ".csv"),
    Job("certify", "certify {given}", (11, 1650), "trials", inputs.campaign),
    Job("trials FOLDER", "trials {given}", (11, 1650), "trials", inputs.campaign),
    Job("import-bag", "import-bag {given} --task Go --out {out}", (5, 250), "s of 640x480", inputs.bag),
    Job("bank DATASET", "bank {given} --formulas campaign", (12, 1200), "demos", inputs.dataset),
    Job("export-usd", "export-usd --out {out}.usda"),
    Job("rollout, lab", f"rollout {_LAB} --episodes {{size}} --out {{out}}", (1, 100), "episodes"),
    Job("rollout, warehouse", f"rollout {_DRONE} --episodes {{size}} --out {{out}}", (1, 100), "episodes"),
    Job("mission, gridworld", "mission --scene gridworld --tasks ordered --episodes {size}", (1, 10_000), "episodes"),
    Job("mission, warehouse", "mission --scene warehouse --tasks three-stop --episodes {size}", (1, 10), "missions"),
    Job("eval", "eval --scene lab --split paper --no-base --trials {size}", (1, 10), "trials a formula"),
    Job("collect", "collect {given} --out {out}", (50, 500), "demos", inputs.recipe, ".yaml"),
    Job("train", "train {given} --out {out}", (50, 500), "demos and formulas", inputs.recipe, ".yaml"),
    Job(
        "train-mission",
        "train-mission {given} --out {out}",
        (30_000, 300_000),
        "frames",
        inputs.mission_recipe,
        ".yaml",
    ),
    Job("learnability", "learnability --standard-error {size}", (0.1, 0.03), "standard error"),
]


def measured(job: Job, size: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder, f"given{job.suffix}")
        if job.write:
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at this process's own
                pool.submit(job.write, given, int(size)).result()
        arguments = shlex.split(job.arguments.format(size=size, given=given, out=Path(folder, "out")))
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen([sys.executable, "-m", "logic_vla.cli", *arguments], stdout=log, stderr=log)
            seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
            log.seek(0)
            if os.waitstatus_to_exitcode(status) not in (_VERDICTS if job.title == "monitor" else (0,)):
                raise RuntimeError(f"{job.title} failed:\n{log.read()}")
    return f"{duration(seconds)}, {usage.ru_maxrss / 1024:,.0f} MiB"


def row(job: Job) -> list[str]:
    cells = [measured(job, size) for size in job.sizes]
    sizes = f"{' and '.join(f'{size:,}' for size in job.sizes)} {job.unit}" if job.unit else ""
    return [f"`{job.title}`", sizes, *cells, *[""] * (2 - len(cells))]


if __name__ == "__main__":
    chosen = [job for job in JOBS if any(word in job.title for word in sys.argv[1:] or [""])]
    print_table("Commands", ["Command", "Sizes", "Small", "Large"], map(row, chosen))
