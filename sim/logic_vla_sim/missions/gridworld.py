"""A 7x7 grid that wraps around, with two cells of each item. The picture is centred on the agent."""

from typing import Any, ClassVar

import cv2
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from logic_vla.ltl.table import Letters
from logic_vla_sim.missions.world import IMAGE_PIXELS, Rows

_SIDE, _CELL_PIXELS = 7, 8
_OFFSETS = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])  # up, left, down, right, as (row, column)
_AGENT_RGB = (255, 0, 0)


def _icons() -> NDArray[np.uint8]:
    """Drawn at eight times the size and shrunk. The last is the empty cell."""
    pick, lava, door, apple, egg, _ = canvases = np.full((6, 64, 64, 3), 255, np.uint8)
    cv2.line(pick, (12, 54), (44, 20), (130, 85, 40), 7)
    cv2.ellipse(pick, (26, 38), (28, 28), 0, -110, 20, (40, 170, 190), 10)
    lava[:] = 240, 110, 20
    for spot in (16, 18), (46, 26), (26, 48):
        cv2.circle(lava, spot, 8, (255, 210, 50), -1)
    cv2.rectangle(door, (14, 4), (50, 62), (110, 70, 35), -1)
    cv2.rectangle(door, (22, 12), (42, 26), (200, 220, 240), -1)
    cv2.circle(apple, (32, 38), 21, (205, 25, 40), -1)
    cv2.line(apple, (32, 18), (42, 6), (50, 140, 40), 7)
    cv2.ellipse(egg, (32, 33), (19, 26), 0, 0, 360, (215, 190, 130), -1)
    return np.array([cv2.resize(canvas, (_CELL_PIXELS,) * 2, interpolation=cv2.INTER_AREA) for canvas in canvases])


_ICON_LINES = _icons().reshape(-1, _CELL_PIXELS * 3)  # each icon's lines of pixels, one after another


class GridWorld:
    symbols: ClassVar[tuple[str, ...]] = ("pick", "lava", "door", "apple", "egg")
    moves: ClassVar[NDArray[Any]] = np.arange(len(_OFFSETS))

    def __init__(self, copies: int) -> None:
        self.cells = np.zeros((copies, _SIDE, _SIDE), np.intp)  # each holds a letter
        self.positions = np.zeros((copies, 2), np.intp)

    @staticmethod
    def action_space() -> spaces.Space:
        return spaces.Discrete(len(_OFFSETS))

    def reset(self, rows: Rows, rng: np.random.Generator) -> None:
        places = rng.random((len(rows), _SIDE**2)).argsort(axis=1)
        self.cells[rows] = np.minimum(places // 2, len(self.symbols)).reshape(-1, _SIDE, _SIDE)
        self.positions[rows] = np.column_stack(np.divmod(places.argmax(axis=1), _SIDE))

    def step(self, rows: Rows, actions: NDArray[Any]) -> None:
        self.positions[rows] = (self.positions[rows] + _OFFSETS[actions]) % _SIDE

    def images(self, rows: Rows) -> NDArray[np.uint8]:
        around = (self.positions[rows, :, None] + np.arange(_SIDE) - _SIDE // 2) % _SIDE
        cells = self.cells[rows[:, None, None], around[:, 0, :, None], around[:, 1, None, :]]
        lines = cells[:, :, None, :] * _CELL_PIXELS + np.arange(_CELL_PIXELS)[:, None]
        images = _ICON_LINES.take(lines, axis=0).reshape(len(rows), IMAGE_PIXELS, IMAGE_PIXELS, 3)
        middle = slice((IMAGE_PIXELS - _CELL_PIXELS) // 2, (IMAGE_PIXELS + _CELL_PIXELS) // 2)
        own = images[:, middle, middle]
        own[:, [0, -1]] = own[:, :, [0, -1]] = _AGENT_RGB
        return images

    def true_letters(self, rows: Rows) -> Letters:
        return self.cells[rows, self.positions[rows, 0], self.positions[rows, 1]]
