"""The square [-2, 2]² with five coloured discs that do not overlap, seen from above. The agent is a black dot."""

import math
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numba import njit
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla.ltl.table import Letters
from logic_vla_sim.missions.world import IMAGE_PIXELS, Rows

HALF_SIDE, DISC_RADIUS, STEP = 2.0, 0.7, 0.08

_DOT_RADIUS = 0.1
_DISC_RGB = np.array([(255, 64, 64), (64, 64, 255), (64, 255, 64), (255, 255, 64), (64, 255, 255)], np.float64)
_TRIES_PER_MAP = 500  # the first discs can leave no room for the last
_HEADINGS = np.array([(math.cos(turn * math.tau / 16), math.sin(turn * math.tau / 16)) for turn in range(16)])


class FlatWorld:
    """An action is the velocity (right, up), each from -1 to 1 as a share of `STEP`. Walls stop the agent."""

    symbols: ClassVar[tuple[str, ...]] = ("a", "b", "c", "d", "e")
    moves: ClassVar[NDArray[Any]] = _HEADINGS / np.abs(_HEADINGS).max(axis=1, keepdims=True)  # at full speed

    def __init__(self, copies: int) -> None:
        self.centres, self.positions = np.zeros((copies, len(self.symbols), 2)), np.zeros((copies, 2))
        self._floors = np.zeros((copies, IMAGE_PIXELS, IMAGE_PIXELS, 3), np.uint8)

    @staticmethod
    def action_space() -> spaces.Space:
        return spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, rows: Rows, rng: np.random.Generator) -> None:
        _draw_maps(rows, self.centres, self.positions, self._floors, rng)

    def step(self, rows: Rows, actions: NDArray[Any]) -> None:
        self.positions[rows] = np.clip(self.positions[rows] + STEP * np.clip(actions, -1, 1), -HALF_SIDE, HALF_SIDE)

    def images(self, rows: Rows) -> NDArray[np.uint8]:
        images = self._floors[rows]
        _paint_dots(images, self.positions[rows])
        return images

    def true_letters(self, rows: Rows) -> Letters:
        inside = np.square(self.centres[rows] - self.positions[rows, None]).sum(axis=-1) < DISC_RADIUS**2
        return np.where(inside.any(axis=1), inside.argmax(axis=1), len(self.symbols))


@njit(cache=True)
def _draw_maps(
    rows: Rows, centres: Floats, positions: Floats, floors: NDArray[np.uint8], rng: np.random.Generator
) -> None:
    discs = len(_DISC_RGB)
    for row in rows:
        placed = tries = 0
        while placed <= discs:  # the start comes last
            placed, tries = (0, 0) if tries == _TRIES_PER_MAP else (placed, tries + 1)
            x, y = rng.uniform(-HALF_SIDE, HALF_SIDE), rng.uniform(-HALF_SIDE, HALF_SIDE)
            for other in centres[row, :placed]:
                if math.hypot(x - other[0], y - other[1]) <= DISC_RADIUS * (2 if placed < discs else 1):
                    break
            else:
                spot = centres[row, placed] if placed < discs else positions[row]
                spot[0], spot[1], placed = x, y, placed + 1
        floors[row] = 255
        for disc in range(discs):
            _paint(floors[row], centres[row, disc], DISC_RADIUS, _DISC_RGB[disc])


@njit(cache=True)
def _paint_dots(images: NDArray[np.uint8], positions: Floats) -> None:
    black = np.zeros(3)
    for row in range(len(images)):
        _paint(images[row], positions[row], _DOT_RADIUS, black)


@njit(cache=True)
def _paint(image: NDArray[np.uint8], centre: Floats, radius: float, rgb: Floats) -> None:
    """A disc whose edge fades over one pixel."""
    scale = IMAGE_PIXELS / (2 * HALF_SIDE)
    across, down, reach = (HALF_SIDE + centre[0]) * scale - 0.5, (HALF_SIDE - centre[1]) * scale - 0.5, radius * scale
    for line in range(max(0, int(down - reach)), min(IMAGE_PIXELS, int(down + reach) + 2)):
        for column in range(max(0, int(across - reach)), min(IMAGE_PIXELS, int(across + reach) + 2)):
            cover = min(1.0, reach + 0.5 - math.sqrt((line - down) ** 2 + (column - across) ** 2))
            if cover > 0:
                for channel in range(3):
                    image[line, column, channel] = cover * rgb[channel] + (1 - cover) * image[line, column, channel]
