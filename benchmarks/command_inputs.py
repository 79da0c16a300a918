"""Made-up inputs of a given size, for commands.py. Each function writes one at `path`."""

from pathlib import Path

import numpy as np
import yaml
from workloads import PERIOD_S, flights, template_formulas

TASK = "Navigate to the cabinets."
_DEMO_S = 25


def formula(path: Path, clauses: int) -> None:
    path.write_text(" and ".join(f"({text})" for text in template_formulas(clauses, seed=0)))


def trace(path: Path, rows: int) -> None:
    columns = [np.arange(rows)[None] * PERIOD_S, *flights(1, rows).values()]
    np.savetxt(path, np.concatenate(columns).T, "%.4f", ",", header="time,x,y,z", comments="")


def campaign(path: Path, trials: int) -> None:
    from logic_vla.data.campaigns import read_campaign
    from logic_vla.data.shipped import CONFIGS
    from logic_vla.data.trial_folder import TrialFolder, TrialResult

    plan = read_campaign(CONFIGS / "campaign.yaml")
    folder = TrialFolder.start(path, plan.model_copy(update={"trials": trials // len(plan.formulas)}), {})
    for number in range(trials):
        entry, verdict = number % len(plan.formulas), "satisfied" if number % 40 else "violated"
        fields = {"task": TASK, "spec": plan.formulas[entry].formula, "outcome": "completed", "verdict": verdict}
        folder.begin(TrialResult(entry=entry, goal_id="", began="", **fields))


def dataset(path: Path, demos: int) -> None:
    from logic_vla.data.lerobot_writer import writing_dataset

    rng, image = np.random.default_rng(0), np.zeros((16, 16, 3), np.uint8)
    with writing_dataset(path) as writer:
        for number in range(demos):
            x = np.linspace(0, 5, round(rng.uniform(0.7, 1) * _DEMO_S / PERIOD_S))
            poses = np.column_stack([x, rng.uniform(-1.2, 1.2) * np.sin(x * np.pi / 5), 0 * x, 0 * x])
            writer.add(TASK, ((image, pose) for pose in poses), str(number))


def bag(path: Path, seconds: int) -> None:
    """A 640x480 camera in JPEG at 30 Hz, and a pose as often."""
    import cv2
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    room = cv2.resize(np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype=np.uint8), (800, 480))
    views = [cv2.imencode(".jpg", room[:, left : left + 640])[1] for left in range(160)]

    def make(kind: str, *fields: object) -> object:
        return store.types[kind.replace("/", "/msg/")](*fields)

    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        kinds = {"/pose": "geometry_msgs/msg/PoseStamped", "/camera": "sensor_msgs/msg/CompressedImage"}
        connections = [writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()]
        for tick in range(30 * seconds):
            stamp_ns = (30 + tick) * 10**9 // 30
            header = make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), "odom")
            place = make("geometry_msgs/Point", tick / 150, 0.0, 0.0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
            contents = [make("geometry_msgs/Pose", *place)], ["jpeg", views[tick % len(views)]]
            for connection, fields in zip(connections, contents, strict=True):
                message = store.types[connection.msgtype](header, *fields)
                writer.write(connection, stamp_ns, store.serialize_cdr(message, connection.msgtype))


def recipe(path: Path, size: int) -> None:
    """`size` demos, as many formulas, and a fifth as many steps in each stage."""
    stages = dict.fromkeys(["base", "encoder", "sft"], {"steps": size // 5})
    bank = {"size": size, "least_demos": 2}
    path.write_text(yaml.safe_dump({"extends": "lab", "demos": {"count": size}, "bank": bank, **stages}))


def mission_recipe(path: Path, frames: int) -> None:
    path.write_text(yaml.safe_dump({"extends": "gridworld", "subgoals": {"frames": frames}}))
