"""logic-vla mission"""

import sys
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import AsJson
from logic_vla.errors import InputError, choices_hint
from logic_vla.extras import needs_extra
from logic_vla_sim.commands import SeedOption

if TYPE_CHECKING:
    from logic_vla.ltl.table import Mission
    from logic_vla_sim.missions.flights import FlightScore
    from logic_vla_sim.missions.scoring import Score

_SCENES = ("gridworld", "flatworld", "warehouse")
_FLAT_EPISODES = 100


class ProgressFrom(str, Enum):
    REGIONS = "regions"
    GROUNDER = "grounder"


def mission(
    scene: Annotated[str, typer.Option(help="gridworld, flatworld or warehouse")],
    formula: Annotated[str | None, typer.Argument(help="Co-safe LTL, such as 'F(forklift & F boxes)'.")] = None,
    tasks: Annotated[str | None, typer.Option(help="In place of a formula, draw each mission from this set.")] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Default: 100, and 1 in the warehouse.")
    ] = None,
    seed: SeedOption = 0,
    agent: Annotated[str | None, typer.Option(help="A shipped agent's or grounder's name, or a folder.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, max=1000, help="Flat scenes: the limit. Default: 75.")] = None,
    progress: Annotated[
        ProgressFrom | None, typer.Option(help="Warehouse: what tells the drone where it is. Default: regions.")
    ] = None,
    layout: Annotated[int | None, typer.Option(min=0, help="Warehouse. Default: 0 to 9 in turn.")] = None,
    spec: Annotated[str | None, typer.Option(help="Warehouse: an STL requirement for every leg.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Warehouse: the drone's policy.")] = None,
    as_json: AsJson = False,
) -> None:
    """Carry out an LTL mission in a simulated scene."""
    if scene not in _SCENES:
        raise InputError(f"The scene {scene!r} has no missions. {choices_hint(scene, _SCENES)}")
    if (formula is None) == (tasks is None):
        raise InputError("Give either a formula or --tasks.")
    is_flat = scene != "warehouse"
    unused = {"progress": progress, "layout": layout, "spec": spec, "checkpoint": checkpoint}
    for name, given in (unused if is_flat else {"steps": steps}).items():
        if given is not None:
            raise InputError(f"--{name} does not apply to the {scene}.")
    if agent and not is_flat and progress is not ProgressFrom.GROUNDER:
        raise InputError("In the warehouse --agent names a grounder, so it needs --progress grounder.")

    missions = _missions(scene, formula, tasks, episodes or (_FLAT_EPISODES if is_flat else 1), seed)
    if is_flat:
        score: Score | FlightScore = _play(scene, missions, seed, agent or "subgoals", steps)
    else:
        grounder = (agent or "grounder") if progress is ProgressFrom.GROUNDER else None
        score = _fly(missions, seed, grounder, layout, spec, checkpoint)
    print(score.model_dump_json() if as_json else score.summary())


def _missions(scene: str, formula: str | None, tasks: str | None, count: int, seed: int) -> list["Mission"]:
    from logic_vla.ltl.missions import read_mission
    from logic_vla_sim.missions.tasks import draw_missions

    with needs_extra("policy,sim"):
        if scene == "warehouse":
            from logic_vla_sim.missions.legs import PLACES as symbols
        else:
            from logic_vla_sim.missions.episodes import WORLDS

            symbols = WORLDS[scene].symbols
    if formula is None:
        return draw_missions(scene, tasks or "", symbols, count, seed)
    return [read_mission(formula, symbols)] * count


def _play(scene: str, missions: list["Mission"], seed: int, agent: str, steps: int | None) -> "Score":
    from logic_vla.data.shipped import agent_folder
    from logic_vla_sim.missions.episodes import WORLDS
    from logic_vla_sim.missions.world import EPISODE_STEPS

    folder, steps = agent_folder(scene, agent), steps or EPISODE_STEPS
    with needs_extra("policy"):
        import torch

        from logic_vla.policy.missions.storage import load_agent
        from logic_vla_sim.missions.scoring import play_missions

    torch.set_num_threads(1)  # the networks are too small to share out
    return play_missions(load_agent(folder, scene, WORLDS[scene].symbols), missions, seed, steps).score(steps)


def _fly(
    missions: list["Mission"],
    seed: int,
    grounder: str | None,
    layout: int | None,
    spec: str | None,
    checkpoint: Path | None,
) -> "FlightScore":
    from logic_vla import stl
    from logic_vla.data.shipped import agent_folder
    from logic_vla_sim.missions.legs import PLACES
    from logic_vla_sim.rollout import Trial, open_rollouts
    from logic_vla_sim.scenes import get_scene

    first = get_scene("warehouse", layout or 0)
    scenes = [first] if layout is not None else [get_scene("warehouse", n) for n in range(first.benchmark_layouts)]
    spec = None if spec is None else str(stl.parse(spec, first.regions))  # on one line, to join other clauses
    folder = agent_folder("warehouse", grounder) if grounder else None
    with needs_extra("policy"):
        from logic_vla.policy.missions.storage import load_agent
        from logic_vla_sim.missions.flights import MissionFlights

    loaded = load_agent(folder, "warehouse", PLACES) if folder else None
    rollouts = open_rollouts(first, checkpoint, latency_s=0.0, stop_on_violation=True)
    for warning in rollouts.admit(Trial(first, first.tasks[0], spec, (seed,))):
        print(f"warning: {warning}", file=sys.stderr)
    in_turn = [scenes[number % len(scenes)] for number in range(len(missions))]
    return MissionFlights(rollouts, loaded, spec, seed).fly(missions, in_turn)
