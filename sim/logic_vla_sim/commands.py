"""logic-vla rollout and logic-vla export-usd"""

import json
import sys
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from logic_vla.cli.options import AsJson
from logic_vla.data.shipped import checkpoint_folder
from logic_vla.errors import InputError
from logic_vla.extras import needs_extra

SceneOption = Annotated[str, typer.Option(help="lab or warehouse")]
LayoutOption = Annotated[int, typer.Option(min=0, help="Picks the warehouse; 0 to 9 are the benchmark's.")]
CheckpointOption = Annotated[Path | None, typer.Option(help="Checkpoint folder. Default: the scene's shipped one.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Picks the starts and all noise.")]
LatencyOption = Annotated[float, typer.Option(help="Simulated seconds from a request to its chunk.")]
CandidatesOption = Annotated[
    int | None,
    typer.Option(min=1, max=64, help="Samples to choose each chunk from. 1 drives its one as drawn. Default: 16."),
]
RepairOption = Annotated[bool, typer.Option(help="Retime and bend the best plans when no candidate suffices.")]

_STOPS_SHOWN = 5


class OnViolation(str, Enum):
    STOP = "stop"
    CONTINUE = "continue"


def rollout(
    scene: SceneOption,
    task: Annotated[str, typer.Option(help="The instruction.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the traces, results and report.")],
    spec: Annotated[
        list[str] | None, typer.Option(help="An STL formula; repeat to compare several. Default: the STL-blind base.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="For each formula.")] = 1,
    seed: SeedOption = 0,
    layout: LayoutOption = 0,
    checkpoint: CheckpointOption = None,
    candidates: CandidatesOption = None,
    repair: RepairOption = True,
    latency: LatencyOption = 0.0,
    on_violation: Annotated[OnViolation, typer.Option(help="What the robot does once it has.")] = OnViolation.STOP,
    fault: Annotated[
        list[str] | None, typer.Option(metavar="NAME@SECONDS", help="Such as estop@5 or obstacle@8. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a policy in a simulated scene, and write its traces, verdicts and a report."""
    from logic_vla.data.runs import episode_folder, require_fresh

    require_fresh(out)
    with needs_extra("policy,sim"):
        import logic_vla_sim.rendering  # noqa: F401  (so that one message names both extras)
        from logic_vla.report.progress import progress_bar
        from logic_vla.report.rollouts import write_report
        from logic_vla_sim.faults import Faults
        from logic_vla_sim.rollout import Rollouts, Trial, check_latency
        from logic_vla_sim.scenes import get_scene

    specs: list[str | None] = [*dict.fromkeys(spec)] if spec else [None]  # a repeat would count its starts twice
    place = get_scene(scene, layout)
    faults = Faults.parse(fault or (), place.duration_s)
    trials = [Trial(place, task, formula, (seed, number), faults) for formula in specs for number in range(episodes)]
    check_latency(place, latency)  # before a load that can take minutes
    with needs_extra("policy"):
        from logic_vla_sim.policy_source import PolicySource
        from logic_vla_sim.shared_rollouts import shared_rollouts

    source = PolicySource(checkpoint_folder(checkpoint, scene), tune_threads=True)
    stops = on_violation is OnViolation.STOP
    rollouts_of = partial(
        Rollouts.of, scene=place, latency_s=latency, stop_on_violation=stops, candidates=candidates, repair=repair
    )
    rollouts = rollouts_of(source.policy())
    for warning in [warning for trial in trials[::episodes] for warning in rollouts.admit(trial)]:
        print(f"warning: {warning}", file=sys.stderr)
    finished = []
    with progress_bar("episodes", len(trials)) as advance:
        for index, run in enumerate(shared_rollouts(source, rollouts_of, trials)):
            run.save(episode_folder(out, index))
            finished.append(run)
            for plan in run.result.warned():
                print(f"warning: episode {index} at {plan.time_s:.1f} s: {plan.warning}", file=sys.stderr)
            for stop in run.result.stops[:_STOPS_SHOWN]:
                print(f"stop: episode {index} at {stop.time_s:.1f} s, {stop.code}: {stop.text}", file=sys.stderr)
            advance("")
    report = write_report(out, place.floor_plan(rollouts.scene_task(trials[0])), place.regions, finished)
    if as_json:
        print(json.dumps({"report": str(report), "episodes": [run.result.model_dump(mode="json") for run in finished]}))
    else:
        for index, run in enumerate(finished):
            print(f"{episode_folder(out, index).name}  {run.result.summary()}  {run.result.spec or ''}".rstrip())
        print(f"The report is in {report}")


def export_usd(
    out: Annotated[Path, typer.Option(help="A new .usda (text), .usdc or .usd (binary) file.")],
    scene: Annotated[str, typer.Option(help="Only the warehouse has a stage.")] = "warehouse",
    layout: LayoutOption = 0,
    as_json: AsJson = False,
) -> None:
    """Write a warehouse and its drone as a USD stage, for Isaac Sim."""
    if scene != "warehouse":
        raise InputError(f"Only the scene 'warehouse' has a USD stage, not {scene!r}.")
    with needs_extra("sim"):
        from logic_vla_sim.isaac.export import export_stage
        from logic_vla_sim.isaac.stage import BODY, CAMERA, warehouse_stage
        from logic_vla_sim.warehouse.layout import get_layout

    export_stage(warehouse_stage(get_layout(layout)), out)
    if as_json:
        print(json.dumps({"stage": str(out), "scene": scene, "layout": layout, "body": BODY, "camera": CAMERA}))
    else:
        print(f"Layout {layout} of the warehouse is in {out}")
