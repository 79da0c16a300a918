"""Independent jobs, shared among the processor's cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from logic_vla.report.progress import progress_bar

Result = TypeVar("Result")


def on_every_core(title: str, work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
    """`work(*job)` for each job, in order. A single job stays in this process. LOKY_MAX_CPU_COUNT caps the cores."""
    results: list[Result] = []
    if jobs:
        with progress_bar(title, len(jobs)) as advance:
            workers = Parallel(n_jobs=min(len(jobs), cpu_count()), return_as="generator")
            for result in workers(delayed(work)(*job) for job in jobs):
                results.append(result)
                advance("")
    return results
