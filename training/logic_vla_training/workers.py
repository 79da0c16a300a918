"""Independent jobs, shared among the processes and their cores."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from logic_vla_training.processes import from_each, group, shared_progress

Result = TypeVar("Result")


def on_every_core(
    title: str, work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], *, in_process: bool = False
) -> list[Result]:
    """`work(*job)` for each job, in order. LOKY_MAX_CPU_COUNT caps the cores.

    A single job stays in its process, and with `in_process` all do.
    """
    processes = group().num_processes
    own, results = jobs[group().process_index :: processes], []
    cores = 1 if in_process else max(1, cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    if own:
        with shared_progress(title, len(own)) as advance:
            for result in Parallel(min(len(own), cores), return_as="generator")(delayed(work)(*job) for job in own):
                results.append(result)
                advance("")
    shares = from_each(results)
    return [shares[number % processes][number // processes] for number in range(len(jobs))]
