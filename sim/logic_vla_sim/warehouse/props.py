"""What a warehouse looks like, as coloured primitives that both MuJoCo and USD can draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.stl import Box
from logic_vla_sim.warehouse.layout import ROOM, Layout

Shape = Literal["box", "cylinder", "ellipsoid"]  # a cylinder stands upright
Rgb = tuple[float, float, float]
_Piece = tuple[Shape, tuple[float, float], tuple[float, float], tuple[float, float], Rgb]

_WALL_M = 0.2
_DARK, _RED, _GREEN, _YELLOW = (0.1, 0.1, 0.11), (0.85, 0.06, 0.08), (0.1, 0.65, 0.25), (1.0, 0.92, 0.05)
_ORANGE, _WHITE, _CYAN, _BLUE = (1.0, 0.42, 0.0), (0.97, 0.97, 1.0), (0.1, 0.8, 0.95), (0.12, 0.18, 0.75)
_CARDBOARD, _DARK_CARDBOARD, _STEEL = (0.66, 0.47, 0.26), (0.55, 0.37, 0.19), (0.3, 0.32, 0.36)
_ALL = (0.0, 1.0)

# Spans along x, y and z, as shares of the target's box.
_TARGETS: dict[str, list[_Piece]] = {
    "table": [
        ("box", _ALL, _ALL, (0.65, 1), _GREEN),
        ("box", (0.05, 0.95), (0.02, 0.2), (0, 0.65), _GREEN),
        ("box", (0.05, 0.95), (0.8, 0.98), (0, 0.65), _GREEN),
        ("box", (0.1, 0.9), (0.2, 0.8), (0.2, 0.28), _DARK),
    ],
    "sign": [
        ("box", _ALL, _ALL, (0, 0.4), _YELLOW),
        ("box", (0.2, 0.8), (0.05, 0.95), (0.4, 0.75), _YELLOW),
        ("box", (0.35, 0.65), (0.15, 0.85), (0.75, 1), _YELLOW),
        ("box", (0.18, 0.82), (0.42, 0.58), (0.45, 0.7), _DARK),
    ],
    "humanoid": [
        ("box", (0.2, 0.8), (0.18, 0.46), (0, 0.48), _WHITE),
        ("box", (0.2, 0.8), (0.54, 0.82), (0, 0.48), _WHITE),
        ("box", _ALL, (0.18, 0.82), (0.48, 0.83), _CYAN),
        ("box", (0.25, 0.75), (0, 0.17), (0.45, 0.82), _CYAN),
        ("box", (0.25, 0.75), (0.83, 1), (0.45, 0.82), _CYAN),
        ("ellipsoid", (0.1, 0.9), (0.3, 0.7), (0.83, 1), _WHITE),
    ],
    "forklift": [
        ("box", _ALL, (0.3, 1), (0.12, 0.6), _RED),
        ("box", (0.1, 0.9), (0.42, 0.85), (0.6, 0.93), _DARK),
        ("box", _ALL, (0.36, 0.92), (0.93, 1), _RED),
        ("box", (0.15, 0.85), (0.24, 0.3), _ALL, _DARK),
        ("box", (0.2, 0.8), (0, 0.24), (0.03, 0.07), _DARK),
        ("box", (0.02, 0.98), (0.36, 0.94), (0, 0.12), _DARK),
    ],
    "barrel": [
        ("cylinder", (0.02, 0.98), (0.02, 0.98), _ALL, _ORANGE),
        ("cylinder", _ALL, _ALL, (0.6, 0.66), _WHITE),
    ],
    "boxes": [
        ("box", _ALL, (0, 0.49), (0, 0.5), _CARDBOARD),
        ("box", (0.05, 0.95), (0.51, 1), (0, 0.5), _DARK_CARDBOARD),
        ("box", (0.1, 0.9), (0.15, 0.8), (0.5, 1), _CARDBOARD),
    ],
}


@dataclass(frozen=True)
class Prop:
    label: str  # the solid, or the part of the room, that it belongs to
    shape: Shape
    centre: Floats
    half_size: Floats
    rgb: Rgb


@dataclass(frozen=True)
class Lighting:
    """New in each episode."""

    direction: Floats
    rgb: Floats

    @staticmethod
    def draw(rng: np.random.Generator) -> "Lighting":
        return Lighting(
            rng.uniform([0.1, -0.7, -1], [0.9, 0.7, -1]), rng.uniform(0.75, 1.15) * rng.uniform(0.94, 1.06, 3)
        )


def room_slabs() -> dict[str, Box]:
    """The floor, the ceiling and the walls, just outside the room."""
    slabs = {}
    for axis, names in enumerate([("back_wall", "front_wall"), ("right_wall", "left_wall"), ("floor", "ceiling")]):
        for name, inner, outwards in zip(names, (ROOM.low[axis], ROOM.high[axis]), (-_WALL_M, _WALL_M), strict=True):
            low, high = list(ROOM.low), list(ROOM.high)
            low[axis], high[axis] = sorted([inner, inner + outwards])
            slabs[name] = Box(tuple(low), tuple(high))
    return slabs


def props(layout: Layout) -> list[Prop]:
    """The floor, the walls and the racks' loads take other colours in each layout."""
    rng = np.random.default_rng([layout.number, 1])
    floor, walls = _muted(rng, 0.3, 0.55), _muted(rng, 0.5, 0.75)
    pieces: dict[str, list[_Piece]] = {
        name: [("box", _ALL, _ALL, _ALL, floor if name == "floor" else walls)] for name in room_slabs()
    }
    pieces |= _TARGETS | {name: list(_rack(name, box, rng)) for name, box in layout.racks.items()}
    made = []
    for label, box in (room_slabs() | layout.solids).items():
        for shape, x, y, z, rgb in pieces[label]:
            low, high = box.low + np.transpose([x, y, z]) * np.subtract(box.high, box.low)
            made.append(Prop(label, shape, (low + high) / 2, (high - low) / 2, rgb))
    return made


def _rack(name: str, box: Box, rng: np.random.Generator) -> Iterator[_Piece]:
    """Two end frames, and two shelves with a load under each."""
    is_along_x = box.high[0] - box.low[0] > box.high[1] - box.low[1]
    frame = _BLUE if name.startswith("corridor") else _STEEL

    def piece(along: tuple[float, float], across: tuple[float, float], z: tuple[float, float], rgb: Rgb) -> _Piece:
        return ("box", along, across, z, rgb) if is_along_x else ("box", across, along, z, rgb)

    for along in (0, 0.05), (0.95, 1):
        yield piece(along, _ALL, _ALL, frame)
    for bottom in 0, 0.5:
        yield piece((0.05, 0.95), _ALL, (bottom + 0.41, bottom + 0.5), frame)
        yield piece((0.08, 0.92), (0.08, 0.92), (bottom, bottom + rng.uniform(0.28, 0.38)), _muted(rng, 0.2, 0.7))


def _muted(rng: np.random.Generator, darkest: float, lightest: float) -> Rgb:
    red, green, blue = rng.uniform(darkest, lightest) + rng.uniform(-0.06, 0.06, 3)
    return red, green, blue
