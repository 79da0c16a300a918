"""Advances the network of network.py by one sample. Side 0 of a ring holds lower bounds and side 1 upper bounds.

Operators are written for `sign` +1. Their duals negate what they read and write, and so run the same code.
"""

from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from logic_vla.stl.compiled import run
from logic_vla.stl.machine import larger, smaller
from logic_vla.stl.network import ATOM, FOLD, JOIN, LEVEL, SINCE, SLIDE, UNTIL

Floats = NDArray[np.float64]
Table = NDArray[Any]
Ring = tuple[int, int, int, float]  # its start, its mask, the latest time in it, and the value after that


@njit(cache=True)
def advance(
    now: int,
    finished: bool,
    table: Table,
    rings: Floats,
    scratch: Floats,
    summaries: Floats,
    roots: NDArray[np.int64],
    program: Table,
    work: Floats,
    margins: Floats,
) -> tuple[float, float]:
    """Takes sample number `now` from the start of `work`, and returns the bounds of the roots' conjunction."""
    run(program, work, 1, np.nan, margins)
    for row in range(len(table)):
        node = table[row]
        bottom, top = max(node.first, now - node.lag), min(node.last, now + node.echo)
        if bottom > top or node.kind == LEVEL:
            continue
        node.top = top
        for side in range(2):
            if node.kind == ATOM:
                margin = margins[node.link]
                _write(rings, _ring(table, row, side), side, now, node.unseen[side] if margin != margin else margin)
            elif node.kind == FOLD:
                _fold(table, rings, scratch, summaries, row, side, now)
            elif node.kind == SLIDE:
                _slide(table, rings, scratch, row, side, bottom, top)
            else:
                _sweep(table, rings, row, side, bottom, top, now, finished)
    low, high = np.inf, np.inf
    for root in roots:
        low, high = min(low, read(table, rings, root, 0, 0)), min(high, read(table, rings, root, 1, 0))
    return low, high


@njit(cache=True, forceinline=True)
def read(table: Table, rings: Floats, row: int, side: int, time: int) -> float:
    return _at(rings, _ring(table, row, side), side, time)


@njit(forceinline=True)
def _ring(table: Table, row: int, side: int) -> Ring:
    """Loops take this first: the compiler cannot know that writing a ring leaves the table as it was."""
    node = table[row]
    return node.ring, node.mask, node.top, node.unseen[side]


@njit(forceinline=True)
def _at(rings: Floats, ring: Ring, side: int, time: int) -> float:
    start, mask, top, unseen = ring
    return unseen if time > top else rings[uint64(side), uint64(start + (time & mask))]


@njit(forceinline=True)
def _write(rings: Floats, ring: Ring, side: int, time: int, value: float) -> None:
    rings[uint64(side), uint64(ring[0] + (time & ring[1]))] = value


@njit(forceinline=True)
def _sources(table: Table, row: int, side: int) -> tuple[float, Ring, Ring]:
    """The node's sign, and the rings of its goal and hold. A missing hold always holds."""
    node = table[row]
    hold = (0, 0, -1, node.sign * np.inf) if node.hold < 0 else _ring(table, node.hold, side)
    return float(node.sign), _ring(table, node.goal, side), hold


@njit(forceinline=True)
def _operands(rings: Floats, sources: tuple[float, Ring, Ring], side: int, time: int) -> tuple[float, float]:
    """Goal and hold, times the sign. Before the run no goal is met."""
    sign, goal, hold = sources
    return (-np.inf, np.inf) if time < 0 else (sign * _at(rings, goal, side, time), sign * _at(rings, hold, side, time))


@njit(forceinline=True)
def _sweep(table: Table, rings: Floats, row: int, side: int, bottom: int, top: int, now: int, finished: bool) -> None:
    """A join, or the recurrence `goal or (hold and carried)`: forwards for a past scan, backwards for a future one."""
    node = table[row]
    carried = -np.inf
    if node.kind == SINCE:
        if bottom > 0:
            carried = node.sign * read(table, rings, row, side, bottom - 1)
    elif node.kind == JOIN:
        carried = np.inf
    elif node.kind == UNTIL and now > node.last:
        carried = node.sign * read(table, rings, node.link, side, node.last + 1)
    elif (not finished) if node.kind == UNTIL else top < node.last:
        carried = node.sign * node.unseen[side]
    kind, sources, ring = node.kind, _sources(table, row, side), _ring(table, row, side)
    for step in range(top - bottom + 1):
        time = bottom + step if kind == SINCE else top - step
        goal, hold = _operands(rings, sources, side, time)
        value = larger(goal, smaller(hold, carried))
        _write(rings, ring, side, time, sources[0] * value)
        if kind != JOIN:
            carried = value


@njit(forceinline=True)
def _slide(table: Table, rings: Floats, scratch: Floats, row: int, side: int, bottom: int, top: int) -> None:
    """Van Herk's method: each window is the end of one block of `width` times and the start of the next."""
    node = table[row]
    way, count = node.direction, top - bottom + 1
    origin = bottom if way > 0 else top
    base = origin + node.offset
    # Before the run, and after the operands' rings, all times are alike: only one of them need be visited.
    latest = max(table[node.goal].top, table[node.hold].top if node.hold >= 0 else -1) + 1
    width = min(node.width, max(count, (latest - base if way > 0 else base) + 1))
    sources, ring = _sources(table, row, side), _ring(table, row, side)
    for block in range(0, count, width):
        size = min(width, count - block)
        best, held = -np.inf, np.inf
        for step in range(width - 1, -1, -1):
            goal, hold = _operands(rings, sources, side, base + way * (block + step))
            best, held = larger(goal, smaller(hold, best)), smaller(hold, held)
            if step < size:
                scratch[2 * step], scratch[2 * step + 1] = best, held
        best, held = -np.inf, np.inf
        for step in range(size):
            if step > 0:
                goal, hold = _operands(rings, sources, side, base + way * (block + width + step - 1))
                best, held = larger(best, smaller(held, goal)), smaller(held, hold)
            value = larger(scratch[2 * step], smaller(scratch[2 * step + 1], best))
            _write(rings, ring, side, origin + way * (block + step), sources[0] * value)


@njit(forceinline=True)
def _fold(table: Table, rings: Floats, scratch: Floats, summaries: Floats, row: int, side: int, now: int) -> None:
    """`scratch` holds a value for each member of the fold, by row, and after those the new summary."""
    node, scan = table[row], table[table[row].goal]
    frontier = max(node.frontier, min(scan.last, now - scan.lag))
    for time in range(node.frontier, frontier):
        for corner in range(node.variable):
            for index in range(node.link, row):
                member = table[index]
                if member.fold == row:
                    goal, hold = _operands(rings, _sources(table, index, side), side, time)
                    if table[member.goal].fold == row:
                        goal = member.sign * scratch[member.goal]
                    if member.hold >= 0 and table[member.hold].fold == row:
                        hold = member.sign * scratch[member.hold]
                    if member.kind == JOIN:
                        scratch[index] = member.sign * max(goal, hold)
                    else:
                        later = np.inf if corner & member.variable else -np.inf
                        scratch[index] = member.sign * max(goal, min(hold, member.sign * later))
            scratch[len(table) + corner] = _evaluate_summary(table, scratch, summaries, row, side)
        for corner in range(node.variable):
            summaries[side, node.summary + corner] = scratch[len(table) + corner]
    for index in range(node.link, row):
        if table[index].fold == row:
            scratch[index] = read(table, rings, index, side, frontier)
    _write(rings, _ring(table, row, side), side, node.first, _evaluate_summary(table, scratch, summaries, row, side))
    if side == 1:
        node.frontier = frontier


@njit(forceinline=True)
def _evaluate_summary(table: Table, scratch: Floats, summaries: Floats, row: int, side: int) -> float:
    node, best = table[row], -np.inf
    for corner in range(node.variable):
        value = summaries[side, node.summary + corner]
        for index in range(node.link, row):
            if table[index].fold == row and corner & table[index].variable:
                value = min(value, scratch[index])
        best = max(best, value)
    return best
