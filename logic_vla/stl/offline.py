"""Robustness of whole traces: many formulas on many traces, one formula at every sample, or one verdict."""

import bisect
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logic_vla.stl.assembler import Assembler
from logic_vla.stl.errors import SignalError, missing_signal, not_a_formula
from logic_vla.stl.formula import Formula, clauses, signal_names
from logic_vla.stl.instructions import INSTRUCTION
from logic_vla.stl.lowering import TIE, lookahead, lower
from logic_vla.stl.status import ClauseStatus, Status, decide

Floats = NDArray[np.float64]
Signals = Mapping[str, ArrayLike]

_BLOCK_VALUES = 8192  # samples x traces evaluated together, so that intermediate signals stay in the cache
_VALUES_PER_THREAD = 20_000_000  # formulas x traces x samples: a few milliseconds


def robustness(
    formulas: Formula | Iterable[Formula], signals: Signals, period: float, *, threads: int | None = None
) -> Floats:
    """Robustness at time 0 of finished runs: signals of shape (traces, samples) give (formulas, traces).

    One formula in place of a list, or signals of shape (samples,), drop that axis. Traces shorter than a formula's
    horizon are refused. The result is NaN where it depends on something unobserved; `judge` gives the bounds there.
    `threads` defaults to numba's count (NUMBA_NUM_THREADS) for large batches.
    """
    batch = _Batch(
        [formulas] if isinstance(formulas, Formula | str) else list(formulas), signals, period, finished=True
    )
    for formula, program in zip(batch.formulas, batch.programs, strict=True):
        require_samples(formula, program.samples_needed, batch.samples, period)
    result = np.empty((len(batch.formulas), batch.traces))

    def store(traces: slice, low: Floats, high: Floats) -> None:
        result[:, traces] = _without_ties(low if high is low else np.where(_agree(low, high), low, np.nan))

    batch.run(store, threads)
    result = result.reshape(len(batch.formulas), *batch.shape[:-1])
    return result[0] if isinstance(formulas, Formula) else result


def robustness_signal(
    formula: Formula, signals: Signals, period: float, *, finished: bool = True, threads: int | None = None
) -> tuple[Floats, Floats]:
    """Lower and upper bounds on robustness at every sample, shaped like the signals and equal where all is known."""
    batch = _Batch([formula], signals, period, finished, every_sample=True)
    lowers, uppers = np.empty((batch.traces, batch.samples)), np.empty((batch.traces, batch.samples))

    def store(traces: slice, low: Floats, high: Floats) -> None:
        lowers[traces], uppers[traces] = _without_ties(low).T, _without_ties(high).T

    batch.run(store, threads)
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
    statuses: list[Status] = []
    batch.run(lambda _, low, high: statuses.extend(map(decide, low[:, 0].tolist(), high[:, 0].tolist())), threads=1)
    return [
        ClauseStatus.after(formula, status, program.lookahead, batch.samples, period, finished)
        for formula, status, program in zip(formulas, statuses, batch.programs, strict=True)
    ]


class _Program(NamedTuple):
    code: bytes
    rows: int
    lookahead: float
    samples_needed: int


@functools.lru_cache(maxsize=16_384)
def _names_read(formula: Formula) -> tuple[str, ...]:
    if not isinstance(formula, Formula):
        raise not_a_formula(formula)
    return signal_names(formula)


@functools.lru_cache(maxsize=16_384)
def _compile(
    formula: Formula, period: float, names: tuple[str, ...], samples: int, finished: bool, count: int
) -> _Program:
    operator, assembler = lower(formula, period), Assembler(names, samples, finished)
    assembler.emit(operator, count)
    return _Program(assembler.program, assembler.rows, lookahead(operator), int(lookahead(operator, unbounded=0)) + 1)


class _Batch:
    def __init__(
        self, formulas: Sequence[Formula], signals: Signals, period: float, finished: bool, every_sample: bool = False
    ) -> None:
        names = tuple(sorted({name for formula in formulas for name in _names_read(formula)}))
        arrays = list(_arrays(names, signals).values())
        self.formulas, self.shape = formulas, arrays[0].shape if arrays else (1,)
        self.traces, self.samples = math.prod(self.shape[:-1]), self.shape[-1]
        self._arrays = [array.reshape(self.traces, self.samples) for array in arrays[: len(names)]]
        self._count = self.samples if every_sample else 1
        self.programs = [_compile(formula, period, names, self.samples, finished, self._count) for formula in formulas]

    def run(self, store: Callable[[slice, Floats, Floats], None], threads: int | None) -> None:
        """Gives `store` each block of traces with its bounds, (results, traces): one array twice if they are equal."""
        from numba import config

        from logic_vla.stl import machine

        code = np.frombuffer(bytearray().join(program.code for program in self.programs), INSTRUCTION)
        rows = max((program.rows for program in self.programs), default=len(self._arrays) * self.samples)
        width = max(1, min(self.traces, _BLOCK_VALUES // max(self.samples, rows // 16, 1)))
        starts = range(0, self.traces, width)

        def run_blocks(starts: range) -> None:
            work = np.empty(rows * width)
            for start in starts:
                lanes = min(width, self.traces - start)
                inputs = work[: len(self._arrays) * self.samples * lanes].reshape(
                    len(self._arrays), self.samples, lanes
                )
                for index, array in enumerate(self._arrays):
                    inputs[index] = array[start : start + lanes].T
                low = high = np.empty((len(self.formulas) * self._count, lanes))
                if machine.run(code, work, lanes, -math.inf, low.reshape(-1)):
                    high = np.empty_like(low)
                    machine.run(code, work, lanes, math.inf, high.reshape(-1))
                store(slice(start, start + lanes), low, high)

        if threads is None:
            worthwhile = len(self.formulas) * self.traces * self.samples // _VALUES_PER_THREAD
            threads = min(config.NUMBA_NUM_THREADS, worthwhile)  # type: ignore[attr-defined]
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
            array = np.asarray(signals[name])
            arrays.append(array if array.dtype.kind in "fiub" else np.asarray(signals[name], np.float64))
        except (TypeError, ValueError) as error:
            raise SignalError(f"The signal {name!r} is not an array of numbers: {error}") from None
    if len({array.shape for array in arrays}) > 1 or any(array.ndim == 0 for array in arrays):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(names, arrays, strict=True))
        raise SignalError(f"Signals must share one shape, (traces, samples) or (samples,), but are: {shapes}.")
    return dict(zip(names, arrays, strict=True))


def _agree(low: Floats, high: Floats) -> NDArray[np.bool_]:
    return _without_ties(low) == _without_ties(high)


def _without_ties(values: Floats) -> Floats:
    values[np.abs(values) == TIE] = 0.0
    return values
