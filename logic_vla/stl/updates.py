"""Advances the network of network.py by one sample. Side 0 of a ring holds lower bounds and side 1 upper bounds.

Operators are written for `sign` +1. Their duals negate what they read and write, and so run the same code.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from logic_vla.stl.machine import run
from logic_vla.stl.network import ATOM, FOLD, JOIN, LEVEL, SINCE, SLIDE, UNTIL

Floats = NDArray[np.float64]
Table = NDArray[Any]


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
                rings[side, node.ring + (now & node.mask)] = node.unseen[side] if margin != margin else margin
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
    node = table[row]
    return node.unseen[side] if time > node.top else rings[side, node.ring + (time & node.mask)]


@njit(forceinline=True)
def _operands(table: Table, rings: Floats, row: int, side: int, time: int) -> tuple[float, float]:
    """Goal and hold, times the node's sign. Before the run no goal is met, and a missing hold always holds."""
    node = table[row]
    if time < 0:
        return -np.inf, np.inf
    hold = np.inf if node.hold < 0 else node.sign * read(table, rings, node.hold, side, time)
    return node.sign * read(table, rings, node.goal, side, time), hold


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
    for step in range(top - bottom + 1):
        time = bottom + step if node.kind == SINCE else top - step
        goal, hold = _operands(table, rings, row, side, time)
        value = max(goal, min(hold, carried))
        rings[side, node.ring + (time & node.mask)] = node.sign * value
        if node.kind != JOIN:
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
    for block in range(0, count, width):
        size = min(width, count - block)
        best, held = -np.inf, np.inf
        for step in range(width - 1, -1, -1):
            goal, hold = _operands(table, rings, row, side, base + way * (block + step))
            best, held = max(goal, min(hold, best)), min(hold, held)
            if step < size:
                scratch[2 * step], scratch[2 * step + 1] = best, held
        best, held = -np.inf, np.inf
        for step in range(size):
            if step > 0:
                goal, hold = _operands(table, rings, row, side, base + way * (block + width + step - 1))
                best, held = max(best, min(held, goal)), min(held, hold)
            value = max(scratch[2 * step], min(scratch[2 * step + 1], best))
            rings[side, node.ring + ((origin + way * (block + step)) & node.mask)] = node.sign * value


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
                    goal, hold = _operands(table, rings, index, side, time)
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
    rings[side, node.ring + (node.first & node.mask)] = _evaluate_summary(table, scratch, summaries, row, side)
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
