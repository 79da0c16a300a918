"""Trains the warehouse's grounder from whether missions passed or failed, on flights of the scripted expert.

An episode strings flights together as a mission does, out and back. The true places judge it and go no further.
"""

import random
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from torch import Tensor

from logic_vla import ltl
from logic_vla.data.atomic import replacing
from logic_vla.data.images import letterbox
from logic_vla.policy.missions.grounders import CameraCard, CameraGrounder, read_letters
from logic_vla.report.progress import progress_bar
from logic_vla_sim.missions.legs import PLACES, TASK_OF_PLACE
from logic_vla_sim.missions.sortie import TICKS_PER_LOOK, places_at
from logic_vla_sim.missions.tasks import TaskSet
from logic_vla_sim.scenes import NoRoute
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.expert import fly
from logic_vla_training.loop import Draw, optimise
from logic_vla_training.missions.grounding import is_informative
from logic_vla_training.missions.recipe import GrounderRecipe
from logic_vla_training.missions.reward_machines import Experience, reward_loss

_TASKS = TaskSet("ordered", (1, 1), (1, 2), distinct=True), TaskSet("avoidance", (1, 1), (1, 2), distinct=True)
_MOST_FLIGHTS = 3  # in an episode
_LOOK_SPACING_M = 0.3  # a frame nearer than this to the last is left out
_LOOK_SPREAD = np.array([0.2, 0.2, 0.15, 0.2])  # a policy strays from the expert's routes and headings


class _Flight(NamedTuple):
    frames: NDArray[np.uint8]
    places: NDArray[np.intp]  # the true letter at each, for the reward
    target: str  # what the expert was told to fly to


class _Episode(NamedTuple):
    flights: list[NDArray[np.uint8]]  # views of the frames, joined only when drawn
    machine: ltl.MooreMachine
    reward: int


def camera_grounder(recipe: GrounderRecipe, folder: Path) -> CameraGrounder:
    layouts, rng = [], random.Random(recipe.seed)
    with progress_bar("layouts", recipe.layouts) as advance:
        for layout in range(recipe.layouts):
            layouts.append(_flights(recipe, layout, folder / "flights" / f"{layout}.safetensors"))
            advance("")
    episodes = [_episode(rng.choice(layouts), rng) for _ in range(recipe.episodes)]
    card = CameraCard(scene=recipe.scene, symbols=PLACES, image_size=recipe.image_size, confidence=recipe.confidence)
    grounder = CameraGrounder(card)

    def loss(draw: Draw) -> Tensor:
        drawn = [episodes[index] for index in draw.rng.integers(len(episodes), size=draw.size)]
        joined = [Experience(np.concatenate(flights), machine, reward) for flights, machine, reward in drawn]
        kept = [one for one in joined if is_informative(one.reward, not one.reward and _claims_end(grounder, one))]
        return reward_loss(grounder, kept or joined)

    optimise(grounder, loss, recipe.grounder, recipe.seed, folder)
    return grounder


def _claims_end(grounder: CameraGrounder, episode: Experience) -> bool:
    letters = read_letters(grounder, episode.frames, 0.0)[0]
    return episode.machine.run(episode.machine.letters[index] for index in letters)[-1] != 0


def _episode(flights: list[_Flight], rng: random.Random) -> _Episode:
    """Each flight goes to one of the places that the mission names, in no order, so that some missions fail."""
    (mission,) = rng.choice(_TASKS).draw(PLACES, rng)
    machine, named = ltl.moore_machine(mission, PLACES, exclusive=True), ltl.symbols_of(mission)
    useful = [flight for flight in flights if flight.target in named] or flights
    state, parts = 0, list[NDArray[np.uint8]]()
    for flight in rng.choices(useful, k=_MOST_FLIGHTS):
        for way in slice(None), slice(-2, None, -2):  # back at twice the pace, since it sees nothing new
            for count, letter in enumerate(flight.places[way], start=1):
                if reward := int(machine.outputs[state := machine.transitions[state, letter]]):
                    return _Episode([*parts, flight.frames[way][:count]], machine, reward)
            parts.append(flight.frames[way])
    return _Episode(parts, machine, 0)


def _flights(recipe: GrounderRecipe, layout: int, path: Path) -> list[_Flight]:
    if not path.exists():
        drone, rng = SimulatedDrone(layout), np.random.default_rng([recipe.seed, layout])
        arrays: dict[str, NDArray[Any]] = {}
        for number, place in enumerate(PLACES * recipe.flights_per_target):
            with suppress(NoRoute):
                flight = _flight(drone, place, recipe.image_size, rng)
                arrays |= {f"frames {number}": flight.frames, f"places {number}": flight.places}
        with replacing(path) as draft:
            save_file(arrays, draft, {"format_version": "1"})
    arrays = load_file(path)
    numbers = sorted({name.split()[1] for name in arrays})
    return [_Flight(arrays[f"frames {n}"], arrays[f"places {n}"], PLACES[int(n) % len(PLACES)]) for n in numbers]


def _flight(drone: SimulatedDrone, target: str, image_size: int, rng: np.random.Generator) -> _Flight:
    drone.reset(task := TASK_OF_PLACE[target], rng)
    first, *later = fly(drone, task, rng)[::TICKS_PER_LOOK]
    poses = [first]
    for pose in later:
        if np.linalg.norm(pose[:3] - poses[-1][:3]) > _LOOK_SPACING_M:
            poses.append(pose)
    seen_from = rng.normal([*poses, later[-1]], _LOOK_SPREAD)
    places = [min(map(PLACES.index, places_at(drone.layout, pose)), default=len(PLACES)) for pose in seen_from]
    frames = [letterbox(drone.image_from(pose), image_size) for pose in seen_from]
    return _Flight(np.array(frames), np.array(places), target)
