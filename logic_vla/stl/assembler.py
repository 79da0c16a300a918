"""Turns lowered formulas into programs for the batch machine, computing only the samples that the result needs."""

import math
from collections.abc import Sequence

from logic_vla.stl import formula as f
from logic_vla.stl import instructions as op
from logic_vla.stl.lowering import TIE, Atom, Join, Level, Operator, Scan, Window


class Assembler:
    """The workspace starts with `samples` rows for each of `names`. The rest is a heap of intermediate signals.

    Each method returns the first row of its result, which its caller frees.
    """

    def __init__(self, names: Sequence[str], samples: int, finished: bool) -> None:
        self._names, self._samples, self._finished = names, samples, finished
        self._code: list[bytes] = []
        self._taken: dict[int, int] = {}
        self.rows = self._heap = len(names) * samples

    @property
    def program(self) -> bytes:
        return b"".join(self._code)

    def emit(self, operator: Operator, samples: range = range(1), keep_ties: bool = True) -> None:
        """Adds its values at those samples to the results. Only with `keep_ties` is a 0's sign its truth."""
        row = self._evaluate(operator, samples.start, len(samples))
        self._add(op.EMIT, 0, len(samples), row, tie=0 if keep_ties else TIE)
        self._free(row)

    def _evaluate(self, operator: Operator, start: int, count: int) -> int:
        match operator:
            case Atom():
                return self._atom(operator, start, count)
            case Join(sign, operands):
                row = self._evaluate(operands[0], start, count)
                for operand in operands[1:]:
                    row = self._combine(op.EXTREME, count, row, self._evaluate(operand, start, count), sign)
                return row
            case Window(sign, operand, first, last):
                # Offsets that fall before sample 0 for every row would only add padding.
                first = max(first, min(last, 1 - start - count))
                row = self._padded(operand, start + first, count + last - first, -sign * math.inf)
                return self._slide(sign, row, count, last - first + 1)
            case Scan(past=True):
                return self._since(operator, start, count)
            case Scan(reach=None):
                return self._unbounded_until(operator, start, count)
            case Scan():
                return self._bounded_until(operator, start, count)
            case Level(value):
                return self._fill(count, value)

    def _atom(self, atom: Atom, start: int, count: int) -> int:
        out, seen = self._allocate(count), max(0, min(count, self._samples - start))
        if seen:
            if isinstance(atom.low, f.Constant):
                code, term, level = op.ABOVE, atom.high, atom.low.value
            elif isinstance(atom.high, f.Constant):
                code, term, level = op.BELOW, atom.low, atom.high.value
            else:
                code, term, level = op.ABOVE, f.Arithmetic("-", (atom.high, atom.low)), 0.0
            row = self._term(term, start, seen)
            self._add(code, out, seen, row, value=level, tie=atom.tie)
            self._free(row)
        self._add(op.UNKNOWN, out + seen, count - seen)
        return out

    def _term(self, term: f.Term, start: int, count: int) -> int:
        match term:
            case f.Signal(name):
                return self._names.index(name) * self._samples + start
            case f.Constant(value):
                return self._fill(count, value)
            case f.Arithmetic("^", (base, f.Constant(2.0))):
                return self._term(f.Arithmetic("*", (base, base)), start, count)
            case f.Arithmetic(function, arguments):
                a = self._term(arguments[0], start, count)
                b = a if arguments[-1] is arguments[0] else self._term(arguments[1], start, count)
                return self._combine(op.ARITHMETIC[function], count, a, b)
        raise TypeError(f"not a lowered term: {term!r}")

    def _slide(self, sign: int, row: int, count: int, width: int) -> int:
        """The extreme of each of `count` windows of `width` rows.

        A pass over four (at the end, two) rows that lie `gap` apart leaves the same task with a narrower window.
        """
        while width > 1:
            code, gap = (op.EXTREME4, width // 4) if width >= 4 else (op.EXTREME, 1)
            width -= 3 * gap if code == op.EXTREME4 else gap
            out = self._allocate(count + width - 1)
            self._add(code, out, count + width - 1, row, gap if code == op.EXTREME4 else row + gap, sign)
            self._free(row)
            row = out
        return row

    def _bounded_until(self, scan: Scan, start: int, count: int) -> int:
        """`a U[0,w] b` is `F[0,w] b` and an until that may end anywhere later, which takes one pass."""
        assert scan.reach is not None
        steps = count + scan.reach - 1
        goal, hold = self._evaluate(scan.goal, start, steps + 1), self._hold(scan, start, steps)
        out = self._allocate(steps + 1)
        self._add(op.COPY, out + steps, 1, goal + steps)
        self._add(op.UNTIL, out, steps, goal, hold, scan.sign)
        self._free(hold)
        if count == 1:
            self._free(goal)
            return out
        return self._combine(op.EXTREME, count, out, self._slide(scan.sign, goal, count, scan.reach + 1), -scan.sign)

    def _unbounded_until(self, scan: Scan, start: int, count: int) -> int:
        seen = max(0, self._samples - start)
        out = self._allocate(max(count, seen + 1))
        if seen:
            goal, hold = self._evaluate(scan.goal, start, seen), self._hold(scan, start, seen)
            self._add(op.FILL if self._finished else op.UNKNOWN, out + seen, 1, value=-scan.sign * math.inf)
            self._add(op.UNTIL, out, seen, goal, hold, scan.sign)
            self._free(goal, hold)
        self._add(op.UNKNOWN, out + seen, count - seen)
        return out

    def _since(self, scan: Scan, start: int, count: int) -> int:
        nothing = -scan.sign * math.inf
        is_cut = scan.reach is not None and scan.reach < start + count - 1
        behind = scan.reach if scan.reach is not None and is_cut else start
        steps = behind + count
        goal = self._padded(scan.goal, start - behind, steps, nothing)
        hold = self._hold(scan, start - behind, steps)
        running, out = self._allocate(steps + 1), self._allocate(count)
        self._add(op.FILL, running, 1, value=nothing)
        self._add(op.SINCE, running + 1, steps, goal, hold, scan.sign)
        self._add(op.COPY, out, count, running + 1 + behind)
        self._free(hold, running)
        if is_cut:
            return self._combine(op.EXTREME, count, out, self._slide(scan.sign, goal, count, behind + 1), -scan.sign)
        self._free(goal)
        return out

    def _hold(self, scan: Scan, start: int, count: int) -> int:
        return self._padded(scan.hold or Level(scan.sign * math.inf), start, count, scan.sign * math.inf)

    def _padded(self, operator: Operator, start: int, count: int, before_the_run: float) -> int:
        if start >= 0:
            return self._evaluate(operator, start, count)
        out = self._fill(count, before_the_run)
        if start + count > 0:
            row = self._evaluate(operator, 0, start + count)
            self._add(op.COPY, out - start, start + count, row)
            self._free(row)
        return out

    def _fill(self, count: int, value: float) -> int:
        out = self._allocate(count)
        self._add(op.FILL, out, count, value=value)
        return out

    def _combine(self, code: int, count: int, a: int, b: int, sign: int = 0) -> int:
        out = self._allocate(count)
        self._add(code, out, count, a, b, sign)
        self._free(a, b)
        return out

    def _add(self, code: int, out: int, rows: int, a: int = 0, b: int = 0, value: float = 0, tie: float = 0) -> None:
        if rows > 0:
            self._code.append(op.pack(code, out, a, b, rows, value, tie))

    def _allocate(self, count: int) -> int:
        row = self._heap
        for taken, end in sorted(self._taken.items()):
            if row + count <= taken:
                break
            row = end
        self._taken[row] = row + count
        self.rows = max(self.rows, row + count)
        return row

    def _free(self, *rows: int) -> None:
        for row in rows:
            self._taken.pop(row, None)  # a signal's own rows were never taken
