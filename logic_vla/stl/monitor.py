"""The online monitor: bounds on robustness after each sample, and a verdict as soon as they decide one."""

import math
from collections.abc import Mapping

import numpy as np

from logic_vla.stl.assembler import Assembler
from logic_vla.stl.errors import SignalError, missing_signal
from logic_vla.stl.formula import Formula, clauses, signal_names
from logic_vla.stl.instructions import INSTRUCTION
from logic_vla.stl.lowering import lookahead, lower
from logic_vla.stl.network import Network
from logic_vla.stl.offline import Floats, Signals, one_trace
from logic_vla.stl.status import ClauseStatus, Status, critical_clause, decide


class Monitor:
    """Judges one run of `formula`, given a sample every `period` seconds from time 0.

    Making a monitor loads the compiled code, so do it before the run starts: no update ever waits for the compiler.
    """

    def __init__(self, formula: Formula, period: float) -> None:
        from logic_vla.stl import updates

        self.formula, self.period = formula, period
        self.samples, self.finished = 0, False
        self.status = Status(-math.inf, math.inf, "pending")

        self._clauses = clauses(formula)
        operators = [lower(clause, period) for clause in self._clauses]
        self._lookaheads = [lookahead(operator) for operator in operators]
        self._network = Network(operators)
        self._names = signal_names(formula)
        assembler = Assembler(self._names, samples=1, finished=False)
        for atom in self._network.atoms:
            assembler.emit(atom)
        work = np.zeros(assembler.rows + 1)
        self._atoms = np.frombuffer(bytearray(assembler.program), INSTRUCTION), work, np.zeros(len(self._network.atoms))
        self._inputs, self._slots = work.data, list(enumerate(self._names))
        self._advance, self._read = updates.advance, updates.read
        self._reserve(64)
        self._advance(-(1 << 40), False, *self._state)  # long before the run, so it changes nothing
        self.clauses()

    def update(self, sample: Mapping[str, float | None]) -> Status:
        """Takes the next sample. NaN or None is a value that was not observed; signals not named are ignored."""
        if self.finished:
            raise SignalError("The run is finished. Make a new Monitor for the next one.")
        inputs = self._inputs
        for slot, name in self._slots:
            try:
                value = sample[name]
                inputs[slot] = math.nan if value is None else value  # type: ignore[call-overload]
            except KeyError:
                raise missing_signal(name, sample) from None
            except (TypeError, ValueError):
                raise SignalError(f"The signal {name!r} must be a number, not {sample[name]!r}.") from None
        now = self.samples
        if now == self._capacity:
            self._reserve(2 * now)
        self.samples = now + 1
        self.status = status = decide(*self._advance(now, False, *self._state))
        return status

    def finish(self) -> Status:
        """Ends the run, and with it the unbounded operators. A bounded window that reaches further stays unknown."""
        self.finished = True
        if self.samples:
            self.status = decide(*self._advance(self.samples - 1, True, *self._state))
        return self.status

    def clauses(self) -> list[ClauseStatus]:
        """The status and time left of each operand of the top-level `and`."""
        table, rings = self._network.table, self._network.rings
        statuses = [
            decide(*(self._read(table, rings, root, side, 0) for side in (0, 1))) for root in self._network.roots
        ]
        return [
            ClauseStatus.after(clause, status, steps, self.samples, self.period, self.finished)
            for clause, status, steps in zip(self._clauses, statuses, self._lookaheads, strict=True)
        ]

    @property
    def critical_clause(self) -> ClauseStatus:
        """The clause that is failing, or closest to failing."""
        return critical_clause(self.clauses())

    @property
    def time_left_s(self) -> float:
        """From the latest sample to the formula's horizon; infinity if unbounded."""
        return max(entry.time_left_s for entry in self.clauses())

    def _reserve(self, samples: int) -> None:
        network, self._capacity = self._network, samples
        network.reserve(samples)
        self._state = (network.table, network.rings, network.scratch, network.summaries, network.roots, *self._atoms)


def bounds_over_time(
    formula: Formula, signals: Signals, period: float, *, finished: bool = True
) -> tuple[Floats, Floats]:
    """Replays one trace: the lower and upper bounds that a monitor would have shown after each sample."""
    monitor, columns = Monitor(formula, period), one_trace(formula, signals)
    bounds = [monitor.update(dict(zip(columns, row, strict=True)))[:2] for row in zip(*columns.values(), strict=True)]
    if finished and bounds:
        bounds[-1] = monitor.finish()[:2]
    lower, upper = np.array(bounds, np.float64).reshape(-1, 2).T
    return lower, upper
