"""Robustness of whole traces: many formulas on many traces, one formula at every sample, or one verdict."""

import bisect
import functools
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logic_vla.stl import machine
from logic_vla.stl.assembler import Assembler
from logic_vla.stl.errors import SignalError, missing_signal, not_a_formula
from logic_vla.stl.formula import Formula, clauses, signal_names
from logic_vla.stl.instructions import INSTRUCTION
from logic_vla.stl.lowering import lookahead, lower
from logic_vla.stl.status import ClauseStatus, Status, decide

Floats = NDArray[np.float64]
Signals = Mapping[str, ArrayLike]

_BLOCK_VALUES = 8192  # samples x traces evaluated together, so that intermediate signals stay in the cache
_VALUES_PER_THREAD = 20_000_000  # formulas x traces x samples: a few milliseconds
_INTERPRETED_VALUES = 400_000  # about a third of a second


def robustness(
    formulas: Formula | Iterable[Formula], signals: Signals, period: float, *, threads: int | None = None
) -> Floats:
    """Robustness at time 0 of finished runs: signals of shape (traces, samples) give (formulas, traces).

    One formula in place of a list, or signals of shape (samples,), drop that axis. Traces shorter than a formula's
    horizon are refused. The result is NaN where it depends on something unobserved; `judge` gives the bounds there.
    `threads` defaults to numba's count (NUMBA_NUM_THREADS) for large batches.
    """
    lower, upper = robustness_bounds(formulas, signals, period, threads=threads)
    return lower if upper is lower else np.where(lower == upper, lower, np.nan)[()]


def robustness_bounds(
    formulas: Formula | Iterable[Formula],
    signals: Signals,
    period: float,
    *,
    threads: int | None = None,
    keep_ties: bool = False,
) -> tuple[Floats, Floats]:
    """Like `robustness`, but with lower and upper bounds in place of NaN. If all is known, they are one array.

    With `keep_ties`, a robustness of exactly 0 becomes a tiny number whose sign is the Boolean truth.
    """
    listed = [formulas] if isinstance(formulas, Formula | str) else list(formulas)
    batch = _Batch(listed, signals, period, finished=True)
    programs = [batch.compile(formula, keep_ties=keep_ties) for formula in listed]
    for formula, program in zip(listed, programs, strict=True):
        require_samples(formula, program.samples_needed, batch.samples, period)
    lower, unsure = np.empty((len(listed), batch.traces)), []

    def store(traces: slice, low: Floats, high: Floats) -> None:
        lower[:, traces] = low
        if high is not low:
            unsure.append((traces, high))

    def shaped(bounds: Floats) -> Floats:
        bounds = bounds.reshape(len(listed), *batch.shape[:-1])
        return bounds[0] if isinstance(formulas, Formula) else bounds

    batch.run([programs], store, threads)
    if not unsure:
        return (shaped(lower),) * 2
    upper = lower.copy()
    for traces, high in unsure:
        upper[:, traces] = high
    return shaped(lower), shaped(upper)


def robustness_signal(
    formula: Formula, signals: Signals, period: float, *, finished: bool = True, threads: int | None = None
) -> tuple[Floats, Floats]:
    """Lower and upper bounds on robustness at every sample, shaped like the signals and equal where all is known."""
    batch = _Batch([formula], signals, period, finished)
    # Apart, because only the samples whose horizon passes the end are sure to need a second run for the upper bound.
    tail = int(max(0, batch.samples - batch.compile(formula).lookahead))
    parts = [[batch.compile(formula, samples)] for samples in (range(tail), range(tail, batch.samples)) if samples]
    lowers, uppers = np.empty((batch.traces, batch.samples)), np.empty((batch.traces, batch.samples))

    def store(traces: slice, low: Floats, high: Floats) -> None:
        lowers[traces], uppers[traces] = low.T, high.T

    batch.run(parts, store, threads)
    return lowers.reshape(batch.shape), uppers.reshape(batch.shape)


def judge(formula: Formula, signals: Signals, period: float, *, finished: bool = True) -> Status:
    """The verdict on one trace, which may be short or hold NaN. If `finished`, unbounded operators end with it."""
    return _judge_each([formula], one_trace(formula, signals), period, finished)[0].status


def judge_clauses(formula: Formula, signals: Signals, period: float, *, finished: bool = True) -> list[ClauseStatus]:
    """`judge` for each operand of the top-level `and`."""
    return _judge_each(clauses(formula), one_trace(formula, signals), period, finished)


def first_decided(formula: Formula, signals: Signals, period: float, *, finished: bool = True) -> int | None:
    """The first sample after which the verdict is known, or None if it is pending."""
    columns = one_trace(formula, signals)
    samples = max(map(len, columns.values()), default=1)

    def is_decided(last: int) -> bool:
        seen = {name: values[: last + 1] for name, values in columns.items()}
        return judge(formula, seen, period, finished=finished and last == samples - 1).verdict != "pending"

    first = bisect.bisect_left(range(samples), True, key=is_decided)
    return first if first < samples else None


def one_trace(formula: Formula, signals: Signals) -> dict[str, Floats]:
    """The signals that the formula reads, checked to be one trace."""
    arrays = _arrays(_names_read(formula), signals)
    for array in arrays.values():
        if math.prod(array.shape[:-1]) != 1:
            raise SignalError(f"Expected one trace, with signals of shape (samples,), not {array.shape}.")
    return {name: array.reshape(-1) for name, array in arrays.items()}


def require_samples(formula: Formula, needed: int, samples: int, period: float) -> None:
    if samples < needed:
        raise SignalError(
            f"The traces are too short for {formula}: it needs {needed} samples ({(needed - 1) * period:g} s), "
            f"and they have {samples}. stl.judge gives bounds for a short trace."
        )


def _judge_each(formulas: Sequence[Formula], signals: Signals, period: float, finished: bool) -> list[ClauseStatus]:
    batch = _Batch(formulas, signals, period, finished)
    programs = [batch.compile(formula, keep_ties=True) for formula in formulas]
    statuses: list[Status] = []
    batch.run([programs], lambda _, low, high: statuses.extend(map(decide, low[:, 0].tolist(), high[:, 0].tolist())), 1)
    return [
        ClauseStatus.after(formula, status, program.lookahead, batch.samples, period, finished)
        for formula, status, program in zip(formulas, statuses, programs, strict=True)
    ]


class _Program(NamedTuple):
    code: bytes
    rows: int
    results: int
    lookahead: float
    samples_needed: int


@functools.lru_cache(maxsize=16_384)
def _names_read(formula: Formula) -> tuple[str, ...]:
    if not isinstance(formula, Formula):
        raise not_a_formula(formula)
    return signal_names(formula)


@functools.lru_cache(maxsize=16_384)
def _compile(
    formula: Formula, period: float, names: tuple[str, ...], samples: int, finished: bool, at: range, keep_ties: bool
) -> _Program:
    operator, assembler = lower(formula, period), Assembler(names, samples, finished)
    assembler.emit(operator, at, keep_ties)
    samples_needed = int(lookahead(operator, unbounded=0)) + 1
    return _Program(assembler.program, assembler.rows, len(at), lookahead(operator), samples_needed)


class _Machine:
    """Interprets a process's first few small jobs, which are over before numba would have loaded."""

    def __init__(self, values_left: int) -> None:
        self._values_left = values_left

    def for_job(self, codes: list[NDArray[np.void]], traces: int) -> Callable[..., bool]:
        if self._values_left > 0 and "logic_vla.stl.compiled" not in sys.modules:
            self._values_left -= sum(int(code["rows"].sum()) * traces + 20 * len(code) for code in codes)
            if self._values_left > 0:
                return np.errstate(all="ignore")(machine.run)
        from logic_vla.stl.compiled import run

        return run


_MACHINE = _Machine(_INTERPRETED_VALUES)


class _Batch:
    def __init__(self, formulas: Sequence[Formula], signals: Signals, period: float, finished: bool) -> None:
        names = tuple(sorted({name for formula in formulas for name in _names_read(formula)}))
        arrays = list(_arrays(names, signals).values())
        self.shape = arrays[0].shape if arrays else (1,)
        self.traces, self.samples = math.prod(self.shape[:-1]), self.shape[-1]
        self._arrays = [array.reshape(self.traces, self.samples) for array in arrays[: len(names)]]
        self._setting = period, names, self.samples, finished

    def compile(self, formula: Formula, at: range = range(1), keep_ties: bool = False) -> _Program:
        return _compile(formula, *self._setting, at, keep_ties)

    def run(
        self, parts: list[list[_Program]], store: Callable[[slice, Floats, Floats], None], threads: int | None
    ) -> None:
        """Gives `store` each block of traces with its bounds, (results, traces): one array twice if they are equal.

        A part runs a second time, for the upper bounds, only if it met something unknown.
        """
        codes = [np.frombuffer(bytearray().join(program.code for program in part), INSTRUCTION) for part in parts]
        edges = [0, *accumulate(sum(program.results for program in part) for part in parts)]
        rows = max((program.rows for part in parts for program in part), default=len(self._arrays) * self.samples)
        width = max(1, min(self.traces, _BLOCK_VALUES // max(self.samples, rows // 16, 1)))
        starts = range(0, self.traces, width)
        run = _MACHINE.for_job(codes, self.traces)

        def run_blocks(starts: range) -> None:
            work = np.empty(rows * width)
            for start in starts:
                lanes = min(width, self.traces - start)
                inputs = work[: len(self._arrays) * self.samples * lanes].reshape(
                    len(self._arrays), self.samples, lanes
                )
                for index, array in enumerate(self._arrays):
                    inputs[index] = array[start : start + lanes].T
                low, unsure = np.empty((edges[-1], lanes)), []
                for code, first in zip(codes, edges, strict=False):
                    if run(code, work, lanes, -math.inf, low[first:].reshape(-1)):
                        unsure.append((code, first))
                high = low.copy() if unsure else low
                for code, first in unsure:
                    run(code, work, lanes, math.inf, high[first:].reshape(-1))
                store(slice(start, start + lanes), low, high)

        if threads is None:
            threads = sum(map(len, parts)) * self.traces * self.samples // _VALUES_PER_THREAD
            if threads > 1:
                from numba import config

                threads = min(config.NUMBA_NUM_THREADS, threads)  # type: ignore[attr-defined]
        threads = min(threads, len(starts))
        if threads <= 1:
            return run_blocks(starts)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run_blocks, [starts[index::threads] for index in range(threads)]))
        return None


def _arrays(names: Sequence[str], signals: Signals) -> dict[str, Floats]:
    """With no names, any one signal serves to give the shape."""
    names, arrays = names or list(signals)[:1], []
    for name in names:
        if name not in signals:
            raise missing_signal(name, signals)
        try:
            given = signals[name]
            if type(given) is not np.ndarray and isinstance(given, np.ma.MaskedArray):  # np.ma is slow to import
                given = np.ma.filled(given.astype(np.float64), np.nan)
            array = np.asarray(given)
            arrays.append(array if array.dtype.kind in "fiub" else np.asarray(given, np.float64))
        except (TypeError, ValueError) as error:
            raise SignalError(f"The signal {name!r} is not an array of numbers: {error}") from None
    if len({array.shape for array in arrays}) > 1 or any(array.ndim == 0 for array in arrays):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(names, arrays, strict=True))
        raise SignalError(f"Signals must share one shape, (traces, samples) or (samples,), but are: {shapes}.")
    return dict(zip(names, arrays, strict=True))
