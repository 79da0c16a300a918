"""What missions need of a flat scene. One object holds many copies of it, and `rows` picks among them."""

from typing import ClassVar, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from logic_vla.ltl.table import Letters

Rows = NDArray[np.intp]

IMAGE_PIXELS = 56
EPISODE_STEPS = 75


class World(Protocol):
    symbols: ClassVar[tuple[str, ...]]
    moves: ClassVar[NDArray[np.generic]]  # the action for each of an agent's headings, anticlockwise

    def __init__(self, copies: int) -> None: ...

    @staticmethod
    def action_space() -> spaces.Space: ...

    def reset(self, rows: Rows, rng: np.random.Generator) -> None:
        """Draws a new map, and a start where no symbol holds."""

    def step(self, rows: Rows, actions: NDArray[np.generic]) -> None: ...

    def images(self, rows: Rows) -> NDArray[np.uint8]: ...

    def true_letters(self, rows: Rows) -> Letters:
        """For the reward, the accuracy figure and the known-labels upper bound. No other agent may see them."""
