"""The processes that `accelerate launch` starts, on one machine or several. Without it there is just one.

They all run the same program, and must share the run folder's file system.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor

from logic_vla.report.progress import progress_bar

Result = TypeVar("Result")


@cache
def group() -> PartialState:
    """Joins the others and picks this process's GPU, so call it before anything touches one."""
    return PartialState(cpu=not torch.cuda.is_available(), timeout=timedelta(hours=12))  # one may wait for a stage


def leave(report: Callable[[], None]) -> None:
    """The first reports. Only for a job that succeeded: a process that fails must exit without waiting for the rest."""
    by_the_first(report)
    group().destroy_process_group()


def from_each(value: Result) -> list[Result]:
    return gather_object([value]) if group().num_processes > 1 else [value]


def by_the_first(work: Callable[[], Result]) -> Result:
    """Only the first process does it. The others wait, and get its result."""
    return from_each(work() if group().is_main_process else None)[0]  # type: ignore[return-value]


def summed(tensor: Tensor) -> Tensor:
    return reduce(tensor, "sum") if group().num_processes > 1 else tensor


@contextmanager
def first_holding(manager: Callable[[], AbstractContextManager[Result]]) -> Iterator[Result | None]:
    """Only the first process enters it, and the others start the block no sooner."""
    with manager() if group().is_main_process else nullcontext() as held:
        group().wait_for_everyone()
        yield held


def shared_progress(title: str, total: int, done: int = 0) -> AbstractContextManager[Callable[[str], None]]:
    return progress_bar(title, total, done) if group().is_main_process else nullcontext(lambda _: None)
