"""The scenes that ship, and what is known of each without starting a simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from logic_vla.data.floor_plan import FloorPlan
from logic_vla.data.poses import Floats
from logic_vla.errors import InputError, choices_hint, needs_extra
from logic_vla_sim.simulator import Simulator


class Expert(Protocol):
    """A scripted driver for one demo. Unlike a policy, it knows the map and the true pose."""

    def command(self, time_s: float, pose: Floats) -> Floats:
        """The body velocity to hold until the next call."""


@dataclass(frozen=True)
class Scene:
    name: str
    tasks: tuple[str, ...]
    duration_s: float
    frame: str
    camera: str
    max_speed_mps: float
    max_yaw_rate_radps: float
    max_acceleration_mps2: float
    floor_plan: FloorPlan
    make_simulator: Callable[[], Simulator]
    make_expert: Callable[[Floats, np.random.Generator], Expert]  # from the starting pose


def get_scene(name: str) -> Scene:
    with needs_extra("sim"):
        from logic_vla_sim.lab import LAB

    scenes = {scene.name: scene for scene in (LAB,)}
    if name not in scenes:
        raise InputError(f"There is no scene {name!r}. {choices_hint(name, scenes)}")
    return scenes[name]
