"""logic-vla rollout"""

import json
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

SceneOption = Annotated[str, typer.Option(help="lab")]
CheckpointOption = Annotated[Path | None, typer.Option(help="Checkpoint folder. Default: the scene's shipped one.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Picks the starts and all noise.")]
LatencyOption = Annotated[float, typer.Option(help="Simulated seconds from a request to its chunk.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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
    checkpoint: CheckpointOption = None,
    candidates: Annotated[int, typer.Option(min=1, max=1, help="Samples for each chunk.")] = 1,
    latency: LatencyOption = 0.0,
    on_violation: Annotated[OnViolation, typer.Option(help="What the robot does once it has.")] = OnViolation.STOP,
    as_json: JsonOption = False,
) -> None:
    """Run a policy in a simulated scene, and write its traces, verdicts and a report."""
    from logic_vla.data.runs import episode_folder, require_fresh
    from logic_vla.report.progress import progress_bar
    from logic_vla.report.rollouts import write_report
    from logic_vla_sim.rollout import open_rollouts

    require_fresh(out)
    specs: list[str | None] = [*spec] if spec else [None]
    plan = [(formula, number) for formula in specs for number in range(episodes)]
    finished = []
    with open_rollouts(scene, checkpoint, latency, stop_on_violation=on_violation is OnViolation.STOP) as rollouts:
        for warning in [warning for formula in specs for warning in rollouts.admit(task, formula)]:
            print(f"warning: {warning}", file=sys.stderr)
        with progress_bar("episodes", len(plan)) as advance:
            for index, (formula, number) in enumerate(plan):
                finished.append(rollouts.run(task, formula, [seed, number]))
                finished[-1].save(episode_folder(out, index))
                advance("")
    report = write_report(out, rollouts.scene.floor_plan, finished)
    if as_json:
        print(json.dumps({"report": str(report), "episodes": [run.result.model_dump(mode="json") for run in finished]}))
    else:
        for index, run in enumerate(finished):
            print(f"{episode_folder(out, index).name}  {run.result.summary()}  {run.result.spec or ''}".rstrip())
        print(f"The report is in {report}")
