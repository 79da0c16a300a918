"""logic-vla import-bag"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from logic_vla.cli.options import AsJson, PoseTopic
from logic_vla.errors import InputError
from logic_vla.extras import needs_extra


def import_bag(
    bags: Annotated[list[Path], typer.Argument(metavar="BAG...", help="ROS 2 bags, each of one demo.")],
    task: Annotated[str, typer.Option(help="The instruction that they show.")],
    out: Annotated[Path, typer.Option(help="The dataset's folder: a new one, or one to add to.")],
    image_topic: Annotated[str | None, typer.Option(help="Default: a bag's only one.")] = None,
    pose_topic: PoseTopic = None,
    trim: Annotated[bool, typer.Option(help="Drop the standing still before and after.")] = True,
    as_json: AsJson = False,
) -> None:
    """Turn recorded demos into episodes of a LeRobotDataset v3. Bags that it already holds are skipped."""
    from logic_vla.data.pairing import paired
    from logic_vla.report.progress import progress_bar

    with needs_extra("record"):
        from logic_vla.data.bags import open_bag
        from logic_vla.data.lerobot_writer import FPS, writing_dataset

    if not (task := " ".join(task.split())):
        raise InputError("--task is empty.")
    added = 0
    with writing_dataset(out) as dataset, progress_bar("bags", len(bags)) as advance:
        for path in bags:
            with open_bag(path) as bag:
                stamps_s, poses, frame = bag.poses(pose_topic)
                source = hashlib.sha256(stamps_s.tobytes() + poses.tobytes()).hexdigest()
                if (known := dataset.sources.get(source)) not in (None, task):
                    raise InputError(
                        f"{out} holds it with the task {known!r}. To change that, import into a new folder."
                    )
                if known:
                    print(f"{out} holds {path} already.", file=sys.stderr)
                else:
                    frames = paired(bag.images(image_topic), stamps_s, poses, 1 / FPS, trim=trim)
                    dataset.add(task, frames, source, frame)
                    added += 1
            advance("")
        report = {"dataset": str(out), "added": added, "episodes": len(dataset.sources)}
    print(json.dumps(report) if as_json else f"Added {added} episodes to {out}, which now holds {report['episodes']}.")
