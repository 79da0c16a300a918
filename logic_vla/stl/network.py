"""Plans the online monitor: a table of nodes, each with a ring of its bounds at recent times.

A node's value at time t can change only until sample t + `lag` arrives, so an update recomputes that stretch alone.
An operator that is needed at one time only, like the outermost G, folds the samples that can no longer change into a
summary of fixed size. With k unbounded operators nested, the summary is a min-max polynomial in their k values at the
fold's frontier, which is determined by its 2^k values at plus and minus infinity.
"""

import math
from dataclasses import dataclass, field, fields

import numpy as np

from logic_vla.stl.errors import FormulaError
from logic_vla.stl.limits import MAX_NODES
from logic_vla.stl.lowering import Atom, Join, Level, Operator, Scan, Window, lookahead

(
    ATOM,
    LEVEL,
    JOIN,
    SLIDE,  # a bounded window or scan, at many times
    SINCE,  # an unbounded past scan
    UNTIL,  # a future scan to the latest sample, or to `last` and on into the node `link`
    WITHIN,  # a future scan that ends at `last`
    FOLD,  # the scan `goal` at one time, from a summary and that scan's recent values
) = range(8)

FOREVER = 1 << 60
_MAX_FOLDED_SCANS = 6


@dataclass
class _Node:
    kind: int
    first: int  # the times at which it is needed
    last: int
    lag: int = 0  # how far behind the latest sample its values can still change
    echo: int = 0  # how far past the latest sample they can differ from `unseen`
    sign: int = 1
    hold: int = -1  # operands, as rows of the table
    goal: int = -1
    offset: int = 0  # SLIDE: where the window starts, how long it is, and which way it runs
    width: int = 0
    direction: int = 1
    link: int = -1  # ATOM: its margin's index; UNTIL: the node that continues it; FOLD: its first member
    fold: int = -1  # the fold that it is a member of
    variable: int = 0  # a scan in a fold: its bit in the summary's index; FOLD: 2^k
    frontier: int = 0  # FOLD: the first time not yet in the summary, and where the summary is stored
    summary: int = 0
    kept: int = 0  # how far behind the latest sample its parent reads it
    ring: int = 0  # where its ring is stored, and its size less one
    mask: int = 0
    top: int = -1  # the latest time that the ring holds
    unseen: tuple[float, float] = field(default=(-math.inf, math.inf))


NODE = np.dtype([(part.name, "f8", 2) if part.name == "unseen" else (part.name, "i8") for part in fields(_Node)])


class Network:
    """`roots` are the rows of `operators` in `table`, where operands come before their parents."""

    def __init__(self, operators: list[Operator]) -> None:
        self.atoms: dict[Atom, int] = {}
        self._nodes: list[_Node] = []
        self._summaries: list[float] = []
        self.roots = np.array([self._build(operator, 0, 0, 0) for operator in operators])
        self.table = np.array([tuple(vars(node).values()) for node in self._nodes], NODE)
        self.summaries = np.array([self._summaries] * 2, np.float64)
        self.rings, self.scratch = np.empty((2, 0)), np.empty(0)

    def reserve(self, samples: int) -> None:
        """Grows the rings towards their full size, enough for a run of `samples`. None wraps before it is full."""
        table = self.table
        needed = np.minimum(
            table["last"] - table["first"] + 1, np.maximum(table["kept"], table["lag"]) + table["echo"] + 3
        )
        sizes = np.array([1 << int(size).bit_length() for size in np.minimum(needed, samples + table["echo"])])
        starts = np.cumsum(sizes) - sizes
        rings = np.empty((2, sizes.sum()))
        if self.rings.size:
            for start, old, size in zip(starts, table["ring"], table["mask"] + 1, strict=True):
                rings[:, start : start + size] = self.rings[:, old : old + size]
        table["ring"], table["mask"] = starts, sizes - 1
        self.rings, self.scratch = rings, np.empty(max(2 * sizes.max(), len(table) + 2**_MAX_FOLDED_SCANS))

    def _build(self, operator: Operator, first: int, last: int, lead: int, fold: list[int] | None = None) -> int:
        """Adds nodes for its values from `first` to `last`, but at most `lead` past the latest sample.

        `fold` collects the members of the enclosing fold.
        """
        if math.isfinite(lookahead(operator)):
            fold = None
        match operator:
            case Level(value):
                return self._add(_Node(LEVEL, first, last, unseen=(value, value)), lead)
            case Atom():
                return self._add(_Node(ATOM, first, last, link=self.atoms.setdefault(operator, len(self.atoms))), lead)
            case Join(sign, operands):
                row = self._build(operands[0], first, last, lead, fold)
                for operand in operands[1:]:
                    other = self._build(operand, first, last, lead, fold)
                    row = self._add(_Node(JOIN, first, last, sign=sign, hold=row, goal=other), lead, fold)
                return row
            case Window(sign, operand, start, end):
                return self._bounded(Scan(sign, None, operand, end - start, False), start, first, last, lead)
            case Scan(reach=None, past=True):
                return self._add(self._scan(SINCE, operator, 0, last, 0, last, lead), lead)
            case Scan(reach=None):
                return self._unbounded(operator, first, last, fold)
            case Scan():
                return self._bounded(operator, 0, first, last, lead)

    def _bounded(self, scan: Scan, offset: int, first: int, last: int, lead: int) -> int:
        assert scan.reach is not None
        start, end = (-scan.reach, 0) if scan.past else (offset, offset + scan.reach)
        reads = max(0, first + start), min(FOREVER, max(0, last + end)), lead + max(0, end)
        node = self._scan(SLIDE, scan, first, last, *reads)
        if first == last and start >= 0 and self._slowest(node) < FOREVER:
            node.kind, node.first, node.last = WITHIN, first + start, first + end
            members: list[int] = []
            self._add(node, reads[2], members)
            return self._fold(members, first, start)
        node.offset, node.width, node.direction = offset, scan.reach + 1, -1 if scan.past else 1
        return self._add(node, lead, reads=(start, end))

    def _unbounded(self, scan: Scan, first: int, last: int, fold: list[int] | None) -> int:
        if fold is not None or last == FOREVER or _scans_to_fold(scan) > _MAX_FOLDED_SCANS:
            return self._add(self._scan(UNTIL, scan, first, FOREVER, first, FOREVER, 0, fold), 0, fold)
        if first < last:
            tail = self._unbounded(scan, last + 1, last + 1, None)
            head = self._scan(UNTIL, scan, first, last, first, last, 0)
            head.link = tail
            return self._add(head, 0)
        members: list[int] = []
        self._unbounded(scan, first, FOREVER, members)
        return self._fold(members, first, 0)

    def _scan(
        self,
        kind: int,
        scan: Scan,
        first: int,
        last: int,
        start: int,
        end: int,
        lead: int,
        fold: list[int] | None = None,
    ) -> _Node:
        hold = self._build(scan.hold, start, end, lead, fold) if scan.hold else -1
        return _Node(kind, first, last, sign=scan.sign, hold=hold, goal=self._build(scan.goal, start, end, lead, fold))

    def _fold(self, members: list[int], time: int, offset: int) -> int:
        nodes = [self._nodes[row] for row in members]
        leaves = [
            self._nodes[row] for node in nodes for row in (node.hold, node.goal) if row >= 0 and row not in members
        ]
        lag, corners, scan = max(leaf.lag for leaf in leaves), 1, nodes[-1]
        for node in nodes:
            node.variable, corners = (0, corners) if node.kind == JOIN else (corners, 2 * corners)
            node.lag, node.fold = lag, len(self._nodes)
        for node in nodes + leaves:
            node.kept = lag + 1
        fold = _Node(FOLD, time, time, goal=members[-1], link=members[0], variable=corners, unseen=scan.unseen)
        fold.lag = scan.last - time + lag if scan.kind == WITHIN else FOREVER
        fold.echo, fold.frontier, fold.summary = scan.echo, time + offset, len(self._summaries)
        self._summaries += [math.inf if corner & scan.variable else -math.inf for corner in range(corners)]
        self._nodes.append(fold)
        return len(self._nodes) - 1

    def _slowest(self, node: _Node) -> int:
        return max((self._nodes[row].lag for row in (node.hold, node.goal) if row >= 0), default=0)

    def _add(self, node: _Node, lead: int, fold: list[int] | None = None, reads: tuple[int, int] = (0, 0)) -> int:
        """Derives the node's timing from its operands, which it `reads` between two offsets."""
        operands = [self._nodes[row] for row in (node.hold, node.goal) if row >= 0]
        node.lag = FOREVER if node.kind == UNTIL else min(FOREVER, self._slowest(node) + max(0, reads[1]))
        echo = max((operand.echo for operand in operands), default=0) + max(0, -reads[0])
        node.echo = lead if node.kind == SINCE else min(lead, echo)
        for operand in operands:
            operand.kept = node.lag - reads[0]
        if node.kind == JOIN:
            extreme = max if node.sign > 0 else min
            (low, high), (other_low, other_high) = (operand.unseen for operand in operands)
            node.unseen = extreme(low, other_low), extreme(high, other_high)
        elif operands and node.kind != UNTIL:
            node.unseen = operands[-1].unseen
        if len(self._nodes) > 4 * MAX_NODES:
            raise FormulaError("The formula nests too many unbounded operators inside windows to be monitored online.")
        self._nodes.append(node)
        if fold is not None:
            fold.append(len(self._nodes) - 1)
        return len(self._nodes) - 1


def _scans_to_fold(operator: Operator) -> float:
    """How many unbounded future operators it has; infinity if one lies under a window or a past operator."""
    if math.isfinite(lookahead(operator)):
        return 0
    match operator:
        case Join(_, operands):
            return sum(map(_scans_to_fold, operands))
        case Scan(_, hold, goal, None, False):
            return 1 + _scans_to_fold(goal) + (_scans_to_fold(hold) if hold else 0)
    return math.inf
