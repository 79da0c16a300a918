"""Where things stand in each numbered warehouse. The simulators, the expert and the map all read this."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from logic_vla.data.floor_plan import FloorPlan, Footprint
from logic_vla.data.poses import Floats
from logic_vla.stl import Box

BENCHMARK_LAYOUTS = 10
ROOM = Box((-3.0, -10.0, 0.0), (17.0, 10.0, 4.6))
ARRIVAL_M = 1.0  # from the drone's centre to the target's box
START_RADIUS_M = 0.5

TARGET_OF_TASK = {
    "Fly to the packing table.": "table",
    "Fly to the wet floor sign.": "sign",
    "Fly to the humanoid.": "humanoid",
    "Fly to the forklift.": "forklift",
    "Fly to the orange barrel.": "barrel",
    "Fly to the cardboard boxes.": "boxes",
}
_TARGET_SIZES = {
    "forklift": (1.3, 2.2, 2.0),
    "table": (1.0, 1.8, 1.0),
    "boxes": (1.2, 1.4, 1.5),
    "humanoid": (0.4, 0.8, 1.7),
    "sign": (0.5, 0.7, 1.0),
}
_BARREL_SIZE = (0.8, 0.8, 1.1)
_TARGET_RANGE_M = (6.0, 14.0)
_WIDEST_BEARING = math.radians(42)  # within the camera's view from the hover point; only the barrel may be hidden
_CORRIDOR_SIZE = (3.0, 2.4, 2.6)
_RACK_DEPTH_M = 0.7
_LEAST_GAP_M = 1.5
_TRIES_PER_OBJECT = 40


@dataclass(frozen=True)
class Layout:
    number: int
    hover: tuple[float, float, float]
    targets: dict[str, Box]
    racks: dict[str, Box]
    corridor: Box  # the free space between two of the racks

    @property
    def solids(self) -> dict[str, Box]:
        """What the drone can hit, besides the room."""
        return self.targets | self.racks

    @property
    def regions(self) -> dict[str, Box]:
        return self.targets | {"corridor": self.corridor}

    def clearance_m(self, points: Floats) -> Floats:
        """From each of (points, 3) to the nearest solid, wall, floor or ceiling."""
        to_room = np.minimum(points - ROOM.low, ROOM.high - points).min(axis=-1)
        return np.minimum(_distances_m(points, self._corners).min(axis=-1), to_room)

    def has_arrived(self, task: str, position: Floats) -> bool:
        return bool(_distances_m(position, _corners([self.targets[TARGET_OF_TASK[task]]]))[0] <= ARRIVAL_M)

    def floor_plan(self, task: str) -> FloorPlan:
        def footprint(name: str, box: Box, margin_m: float = 0.0) -> Footprint:
            x, y = ((box.low[axis] - margin_m, box.high[axis] + margin_m) for axis in (0, 1))
            return Footprint(name, x, y)

        solids = tuple(footprint(name if name in self.targets else "", box) for name, box in self.solids.items())
        return FloorPlan(footprint("floor", ROOM), solids, footprint("", self.targets[TARGET_OF_TASK[task]], ARRIVAL_M))

    @cached_property
    def _corners(self) -> Floats:
        return _corners(list(self.solids.values()))


def centre(box: Box) -> Floats:
    return np.add(box.low, box.high) / 2


@lru_cache(maxsize=256)
def get_layout(number: int) -> Layout:
    """The same number always gives the same warehouse. Frozen entries and trained policies rely on that."""
    rng = np.random.default_rng([number, 0])
    while (layout := _try_layout(number, rng)) is None:
        pass
    return layout


def _try_layout(number: int, rng: np.random.Generator) -> Layout | None:
    hover = rng.uniform([-1, -1.5, 1.3], [1, 1.5, 2.1]).round(2)
    corridor = _standing(hover[:2] + rng.uniform([5.5, -4.5], [9.5, 4.5]), _CORRIDOR_SIZE)
    (x, y, _), (length, width, height) = centre(corridor), _CORRIDOR_SIZE
    racks = {
        f"corridor_rack_{index}": _standing(
            (x, y + side * (width + _RACK_DEPTH_M) / 2), (length, _RACK_DEPTH_M, height)
        )
        for index, side in enumerate((-1, 1))
    }
    barrel = _standing((x + length / 2 + 1.4, y), _BARREL_SIZE)
    if math.dist(centre(barrel)[:2], hover[:2]) > _TARGET_RANGE_M[1]:
        return None
    entrance = _standing((x - length / 2 - 0.5, y), (1.0, 1.0, 1.0))  # kept free, and in view
    kept = {"barrel": barrel, "entrance": entrance, **racks}
    in_view = [entrance]

    def place(size: tuple[float, ...], range_m: tuple[float, float], must_show: bool) -> Box | None:
        for _ in range(_TRIES_PER_OBJECT):
            bearing, distance_m = rng.uniform([-_WIDEST_BEARING, range_m[0]], [_WIDEST_BEARING, range_m[1]])
            box = _standing(hover[:2] + distance_m * np.array([math.cos(bearing), math.sin(bearing)]), size)
            others = list(kept.values())
            fits = abs(centre(box)[1]) < 7 and min(_gap_m(box, other) for other in others) > _LEAST_GAP_M
            if fits and not any(_is_hidden(shown, hover, [box]) for shown in in_view):
                if not must_show:
                    return box
                if not _is_hidden(box, hover, others):
                    in_view.append(box)
                    return box
        return None

    for name, size in _TARGET_SIZES.items():
        if (target := place(size, _TARGET_RANGE_M, must_show=True)) is None:
            return None
        kept[name] = target
    for index in range(2):
        footprint = rng.permutation([_RACK_DEPTH_M, rng.uniform(1.4, 2.4)])
        if rack := place((*footprint, rng.uniform(1.6, 2.6)), (4.0, 13.0), must_show=False):
            racks[f"rack_{index}"] = kept[f"rack_{index}"] = rack
    for index, side in enumerate((-1, -1, 1, 1)):
        spot = (rng.uniform(1, 5) + 8 * (index % 2), side * 9.5)
        racks[f"wall_rack_{index}"] = _standing(spot, (rng.uniform(3, 4), _RACK_DEPTH_M, rng.uniform(2.4, 3.6)))
    return Layout(
        number, tuple(hover.tolist()), {name: kept[name] for name in TARGET_OF_TASK.values()}, racks, corridor
    )


def _standing(position: Floats | tuple[float, float], size: tuple[float, ...]) -> Box:
    (x, y), (depth, width, height) = position, size
    low, high = (x - depth / 2, y - width / 2, 0.0), (x + depth / 2, y + width / 2, height)
    return Box(*(tuple(round(float(value), 2) for value in corner) for corner in (low, high)))


def _gap_m(first: Box, second: Box) -> float:
    return math.hypot(*(max(first.low[i] - second.high[i], second.low[i] - first.high[i], 0) for i in (0, 1)))


def _is_hidden(box: Box, eye: Floats, others: list[Box]) -> bool:
    sight = np.linspace(eye, centre(box), 60)
    return bool(_distances_m(sight, _corners(others)).min() < 0.15)


def _corners(boxes: list[Box]) -> Floats:
    return np.array([[box.low for box in boxes], [box.high for box in boxes]])


def _distances_m(points: Floats, corners: Floats) -> Floats:
    """(..., 3) gives (..., boxes)."""
    outside = np.maximum(np.maximum(corners[0] - points[..., None, :], points[..., None, :] - corners[1]), 0)
    return np.sqrt(np.square(outside).sum(axis=-1))
