"""A formula's tableau: a nondeterministic automaton whose accepted infinite runs are those that satisfy it.

A state is a set of obligations. A run is accepted unless it postpones one unbounded `F` or `U` for ever (Gerth, Peled,
Vardi and Wolper's construction, with the acceptance on the edges). It takes future operators over comparisons of one
signal with a number.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from logic_vla.stl import formula as f
from logic_vla.stl.lowering import Atom, Join, Level, Operator, Scan, Window

_MOST_OPTIONS_COMPARED = 32  # dropping the redundant ones takes quadratic time


class TooLarge(Exception):
    """The work allowed is spent."""


class Samples:
    """Sets of samples as bit masks. Each signal has a bit for each threshold and each gap, then a bit left clear."""

    def __init__(self, thresholds: Mapping[str, Iterable[float]]) -> None:
        self._fields: dict[str, tuple[int, list[float]]] = {}
        self.every = self._carries = offset = 0
        for name, values in thresholds.items():
            ordered = sorted(set(values))
            self._fields[name], width = (offset, ordered), 2 * len(ordered) + 1
            self.every |= ((1 << width) - 1) << offset
            self._carries |= 1 << (offset + width)
            offset += width + 1

    def meeting(self, atom: Atom) -> int:
        is_floor = isinstance(atom.high, f.Signal)
        signal, threshold = (atom.high, atom.low) if is_floor else (atom.low, atom.high)
        assert isinstance(signal, f.Signal) and isinstance(threshold, f.Constant)
        offset, ordered = self._fields[signal.name]
        at, is_strict = 2 * ordered.index(threshold.value) + 1, atom.tie < 0
        first, end = (0, at + is_strict) if is_floor else (at + 1 - is_strict, 2 * len(ordered) + 1)
        return self.every & ~(((1 << end) - (1 << first)) << offset)

    def any_in(self, mask: int) -> bool:
        """Adding all ones carries out of a signal's field exactly if some value is left for it."""
        return (mask + self.every) & self._carries == self._carries


class Obligation(NamedTuple):
    operator: int  # its place among the temporal operators met so far
    first: int
    last: float


State = frozenset[Obligation]


class Option(NamedTuple):
    """One way to meet a formula: with this sample among `samples`, and `later` from the next on."""

    samples: int
    later: State = frozenset()
    postponed: int = 0  # a bit for each unbounded operator that is still waiting


class _Temporal(NamedTuple):
    sign: int
    hold: list[Option]
    goal: list[Option]


class Tableau:
    """Builds states on demand, and raises TooLarge after about `work` elementary steps."""

    def __init__(self, samples: Samples, work: int) -> None:
        self.samples, self._work_left = samples, work
        self._places: dict[tuple[int, Operator | None, Operator], int] = {}
        self._operators: list[_Temporal] = []
        self._known: dict[Obligation, list[Option]] = {}

    def spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise TooLarge

    def start(self, operator: Operator) -> State:
        return frozenset([Obligation(self._place(1, None, operator), 0, 0)])

    def edges(self, state: State) -> list[Option]:
        for obligation in state.difference(self._known):
            self._known[obligation] = self._unfolded(obligation)
        options = reduce(self._both, map(self._known.__getitem__, sorted(state)), [Option(self.samples.every)])
        return self._pruned([option._replace(later=self._strongest(option.later)) for option in options])

    def _options(self, operator: Operator) -> list[Option]:
        match operator:
            case Level(value):
                return [Option(self.samples.every)] if value > 0 else []
            case Atom():
                return [Option(self.samples.meeting(operator))]
            case Join(sign, operands):
                return reduce(self._either if sign > 0 else self._both, map(self._options, operands))
            case Window(sign, operand, first, last):
                return self._unfolded(Obligation(self._place(sign, None, operand), first, last))
            case Scan(sign, hold, goal, reach):
                return self._unfolded(
                    Obligation(self._place(sign, hold, goal), 0, math.inf if reach is None else reach)
                )

    def _place(self, sign: int, hold: Operator | None, goal: Operator) -> int:
        if (key := (sign, hold, goal)) not in self._places:
            self._operators.append(_Temporal(sign, self._options(hold or Level(sign)), self._options(goal)))
            self._places[key] = len(self._operators) - 1
        return self._places[key]

    def _unfolded(self, obligation: Obligation) -> list[Option]:
        place, first, last = obligation
        sign, hold, goal = self._operators[place]
        if last == 0:
            return goal
        is_waiting = sign > 0 and last == math.inf
        rest = frozenset([Obligation(place, max(first - 1, 0), last - 1)])
        later = [Option(self.samples.every, rest, is_waiting << place)]
        if first > 0:
            return later
        if sign > 0:
            return self._either(goal, self._both(hold, later))
        return self._both(goal, self._either(hold, later))

    def _either(self, left: list[Option], right: list[Option]) -> list[Option]:
        return self._pruned(left + right)

    def _both(self, left: list[Option], right: list[Option]) -> list[Option]:
        self.spend(4 * len(left) * len(right))
        return self._pruned(
            [
                Option(samples, a.later | b.later, a.postponed | b.postponed)
                for a in left
                for b in right
                if self.samples.any_in(samples := a.samples & b.samples)
            ]
        )

    def _pruned(self, options: Sequence[Option]) -> list[Option]:
        self.spend(20 + sum(len(option.later) for option in options))
        distinct = list(dict.fromkeys(options))
        if len(distinct) > _MOST_OPTIONS_COMPARED:
            return distinct
        self.spend(len(distinct) ** 2 // 2)
        return [a for a in distinct if not any(b is not a and _asks_no_more(b, a) for b in distinct)]

    def _strongest(self, obligations: State) -> State:
        """Of one operator's open windows, the earliest deadline or the longest duty implies the others."""
        open_windows = [each for each in obligations if each.first == 0]
        open_windows.sort(key=lambda each: -self._operators[each.operator].sign * each.last)
        kept = {each.operator: each for each in open_windows}
        return obligations.difference(open_windows).union(kept.values())


def _asks_no_more(option: Option, than: Option) -> bool:
    return not than.samples & ~option.samples and option.later <= than.later and not option.postponed & ~than.postponed
