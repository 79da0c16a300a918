"""The paper's labelled MDPs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.progression import Letter

_SIDE = 5
_TRAPS = (0, 4), (2, 0), (2, 3), (3, 3)


@dataclass(frozen=True, eq=False)
class World:
    """State 0 is the start."""

    successors: NDArray[np.int64]  # (states, actions, outcomes); the last outcome is to stay
    chances: NDArray[np.float64]  # the same
    labels: tuple[Letter, ...]


def twins(p: float) -> tuple[World, World]:
    """From g, one action reaches h with chance p and the other q; both absorb. The twins swap the actions."""
    labels = tuple(frozenset([name]) for name in "ghq")
    return _slipping([[1, 2], [1, 1], [2, 2]], p, labels), _slipping([[2, 1], [1, 1], [2, 2]], p, labels)


def grid(p: float) -> World:
    """From (0, 0) to the goal at (4, 4). A move succeeds with chance p. The goal and the traps absorb."""
    cells = [(x, y) for x in range(_SIDE) for y in range(_SIDE)]
    names = dict.fromkeys(_TRAPS, "trap") | {cells[-1]: "goal"}

    def target(x: int, y: int, dx: int, dy: int) -> int:
        is_free = (x, y) not in names and (x + dx, y + dy) in cells
        return cells.index((x + dx, y + dy) if is_free else (x, y))

    targets = [[target(*cell, *move) for move in ((1, 0), (0, 1), (-1, 0), (0, -1))] for cell in cells]
    return _slipping(targets, p, tuple(frozenset([names[cell]] if cell in names else []) for cell in cells))


def _slipping(targets: list[list[int]], p: float, labels: tuple[Letter, ...]) -> World:
    """Each action reaches its target with chance p, and otherwise stays."""
    successors = np.array([[(target, state) for target in row] for state, row in enumerate(targets)], np.int64)
    return World(successors, np.tile([p, 1 - p], (*successors.shape[:2], 1)), labels)
