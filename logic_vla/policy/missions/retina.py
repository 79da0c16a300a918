"""Fixed first layers, which shrink a 56x56 picture to a few hundred numbers so that an agent trains on a processor.

They read pixels and nothing else. A site is one place in the picture, measured from the agent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

_CELLS, _CELL_PIXELS = 7, 8
_RAYS = 16
_RINGS = np.array([2.5, 4, 6, 8.5, 12, 16, 21, 27, 34, 42, 51, 61])  # pixels from the dot
_ANGLES = (np.arange(_RAYS)[:, None, None] + np.array([-0.25, 0.25])) * math.tau / _RAYS  # two samples a site
_DOWN, _ACROSS = ((trig(_ANGLES) * _RINGS[:, None]).reshape(-1, 2) for trig in (lambda a: -np.sin(a), np.cos))


@dataclass(frozen=True)
class Retina:
    read: Callable[[Pixels], Pixels]  # (pictures, 56, 56, 3) to (pictures, *shape)
    shape: tuple[int, int]  # sites, and numbers a site
    sectors: NDArray[np.intp]  # for each heading, the sites that it looks at, in an order that turns with it


@njit(cache=True)
def _read_cells(images: Pixels) -> Pixels:
    """The mean colour of each quarter of each cell."""
    half = _CELL_PIXELS // 2
    sites = np.empty((len(images), _CELLS, _CELLS, 2, 2, 3), np.uint8)
    lines = images.reshape(len(images), 2 * _CELLS, half, -1)
    band = np.empty(lines.shape[-1], np.uint16)
    for index in range(len(images)):
        for down in range(2 * _CELLS):
            band[:] = 0
            for line in range(half):
                for place in range(len(band)):
                    band[place] += lines[index, down, line, place]
            for across in range(2 * _CELLS):
                for channel in range(3):
                    total = 0
                    for column in range(half):
                        total += band[3 * (half * across + column) + channel]
                    sites[index, down // 2, across // 2, down % 2, across % 2, channel] = total // half**2
    return sites.reshape(len(images), _CELLS**2, 12)


@njit(cache=True, fastmath=True)
def _read_rays(images: Pixels) -> Pixels:
    """The colours along rays from the dark dot. Beyond the picture's edge they are black."""
    sites, last = np.empty((len(images), len(_DOWN), 3), np.uint8), images.shape[1] - 1
    for index, image in enumerate(images):
        dot_down, dot_across = _dark_spot(image)
        for site in range(len(_DOWN)):
            red = green = blue = 0.0
            for sample in range(2):
                down, across = dot_down + _DOWN[site, sample], dot_across + _ACROSS[site, sample]
                if -1 < down < last + 1 and -1 < across < last + 1:
                    down, across = min(max(down, 0), last - 1e-6), min(max(across, 0), last - 1e-6)
                    for line in (int(down), int(down) + 1):
                        for column in (int(across), int(across) + 1):
                            weight = (1 - abs(down - line)) * (1 - abs(across - column)) / 2
                            red += weight * image[line, column, 0]
                            green += weight * image[line, column, 1]
                            blue += weight * image[line, column, 2]
            sites[index, site, 0], sites[index, site, 1], sites[index, site, 2] = red, green, blue
    return sites


@njit(cache=True)
def _dark_spot(image: Pixels) -> tuple[float, float]:
    """The centroid of darkness, where a pixel is as light as its brightest channel."""
    total = down = across = 0
    for line in range(image.shape[0]):
        for column in range(image.shape[1]):
            light = max(image[line, column, 0], image[line, column, 1], image[line, column, 2])
            dark = max(0, 200 - int(np.int64(light)))
            total, down, across = total + dark, down + dark * line, across + dark * column
    return down / max(total, 1), across / max(total, 1)


_GRID = np.arange(_CELLS**2).reshape(_CELLS, _CELLS)
RETINAS = {
    "gridworld": Retina(_read_cells, (_CELLS**2, 12), np.array([np.rot90(_GRID, -turn).ravel() for turn in range(4)])),
    "flatworld": Retina(_read_rays, (len(_DOWN), 3), np.arange(len(_DOWN)).reshape(_RAYS, -1)),
}
