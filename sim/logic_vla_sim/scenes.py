"""The scenes that ship, and what is known of each without starting a simulator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logic_vla.data.demos import Demos
from logic_vla.data.floor_plan import FloorPlan
from logic_vla.errors import InputError, choices_hint
from logic_vla.extras import needs_extra
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.runtime.watchdog import Timeouts
from logic_vla.stl import Box, Regions
from logic_vla_sim.simulator import Simulator


class NoRoute(InputError):
    """The scripted expert cannot do this task in this layout."""


@dataclass(frozen=True)
class Scene:
    """One layout of a scene."""

    name: str
    layout: int
    benchmark_layouts: int  # those from 0 up to this are trained on most, and scored
    tasks: tuple[str, ...]
    duration_s: float
    frame: str
    camera: str
    limits: Limits
    gains: Gains
    selection: Selection
    regions: Regions  # what `dist` and `inside` may name
    solids: tuple[Box, ...]  # what stands on the floor, for training losses alone
    floor_plan: Callable[[str], FloorPlan]  # from the task
    make_simulator: Callable[[], Simulator]
    # One successful scripted demo of a task, at the card's rate and image size, with frames at a share of its steps.
    record_demo: Callable[[str, PolicyCard, float, np.random.Generator], Demos]
    timeouts: Timeouts = Timeouts()


def get_scene(name: str, layout: int = 0) -> Scene:
    with needs_extra("sim"):
        from logic_vla_sim.lab import lab
        from logic_vla_sim.warehouse import warehouse

    scenes = {"lab": lab, "warehouse": warehouse}
    if name not in scenes:
        raise InputError(f"There is no scene {name!r}. {choices_hint(name, scenes)}")
    if layout < 0:
        raise InputError(f"Layouts are numbered from 0, so there is no layout {layout}.")
    return scenes[name](layout)
