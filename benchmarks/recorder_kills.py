"""Kills the recorder node at random moments, or fills its disk, and checks every demo that it said was saved.

It needs the sourced workspace, and plays the robot itself. For `--fill`, give a folder on a small file system.
"""

import hashlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import rclpy
import typer
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.nodes.robot_messages import write_image, write_pose
from logic_vla.nodes.sourcing import installed_programs

NAMESPACE = "/sim/recorder_kills"
DEMO_S = 0.8
PATIENCE_S = 60


class Session:
    """A moving robot, and a recorder that is started again and again."""

    def __init__(self, dataset: Path, log: Path) -> None:
        self.dataset, self._log, self._rng = dataset, log, np.random.default_rng(0)
        self._node = node = rclpy.create_node("robot", namespace=NAMESPACE)
        self._poses, self._images = node.create_publisher(Odometry, "pose", 1), node.create_publisher(Image, "image", 1)
        self._orders = {order: node.create_client(Trigger, f"{order}_demo") for order in ("start", "keep")}
        node.create_timer(0.1, self._publish)

    def _publish(self) -> None:
        stamp = self._node.get_clock().now().to_msg()
        self._poses.publish(write_pose(np.array([time.monotonic(), 0, 0, 0]), stamp))
        self._images.publish(write_image(self._rng.integers(256, size=(120, 160, 3), dtype=np.uint8), stamp))

    def said(self, text: str) -> int:
        return self._log.read_text().count(text)

    def spin(self, until: Callable[[], bool] = bool, seconds: float = PATIENCE_S) -> None:
        end_s = time.monotonic() + seconds
        while not until() and (left_s := end_s - time.monotonic()) > 0:
            rclpy.spin_once(self._node, timeout_sec=min(left_s, 0.005))

    def start_recorder(self) -> subprocess.Popen[bytes]:
        settings = ["-r", f"__ns:={NAMESPACE}", "-p", "run.task:=Go.", "-p", f"run.dataset:={self.dataset}"]
        with self._log.open("a") as log:
            return subprocess.Popen([installed_programs() / "recorder", "--ros-args", *settings], stderr=log)

    def order(self, order: str, answer: str) -> None:
        before = self.said(answer)
        while self.said(answer) == before:
            self._orders[order].call_async(Trigger.Request())
            self.spin(lambda: self.said(answer) > before, 0.3)

    def keep(self) -> float:
        """The seconds that the save took, or that it took to fail."""
        self.order("keep", "Saving.")
        start_s, ended = time.monotonic(), lambda: sum(map(self.said, ("Saved", "NOT SAVED", "Dropped")))
        before = ended()
        self.spin(lambda: ended() > before, 5)
        return time.monotonic() - start_s

    def drive(self) -> None:
        self.order("start", "Recording demo")
        self.spin(seconds=DEMO_S)


def fingerprints(folder: Path) -> list[str]:
    """Of each episode's poses and decoded images."""
    dataset = LeRobotDataset(folder, None, "observation.state", None)
    contents = (
        np.array([*dataset.images(number, np.arange(length))]).tobytes() + dataset.episode(number).poses.tobytes()
        for number, length in enumerate(dataset.lengths)
    )
    return [hashlib.sha256(content).hexdigest() for content in contents]


def kill_often(session: Session, kills: int, rng: random.Random) -> dict[str, int]:
    """Every other kill aims at a save, which is otherwise a small share of the time."""
    kept, lost, in_saves = list[str](), 0, 0
    for kill in range(kills):
        recorder, saved = session.start_recorder(), session.said("Saved")
        session.drive()
        save_s = session.keep()
        session.order("start", "Recording demo")
        session.spin(seconds=DEMO_S if kill % 2 else rng.uniform(0, DEMO_S))
        if kill % 2:
            session.order("keep", "Saving.")
            session.spin(seconds=rng.uniform(0, save_s / 2))
        recorder.kill()
        recorder.wait()
        in_saves += kill % 2 and session.said("Saved") < saved + 2
        now = fingerprints(session.dataset)
        lost += now[: len(kept)] != kept or len(now) < len(kept) + session.said("Saved") - saved
        kept = now
    return {"kills": kills, "during a save": in_saves, "episodes": len(kept), "lost or changed": lost}


def fill_disk(session: Session) -> dict[str, int]:
    """Then makes room, and keeps the demo that did not fit."""
    ballast = session.dataset.with_name("ballast")
    ballast.write_bytes(bytes(1_000_000))
    recorder = session.start_recorder()
    while not session.said("NOT SAVED"):
        session.drive()
        session.keep()
    when_full = fingerprints(session.dataset)
    lost = session.said("Saved") - len(when_full)
    ballast.unlink()
    session.keep()
    recorder.terminate()
    recorder.wait()
    after = fingerprints(session.dataset)
    return {"when full": len(when_full), "episodes": len(after), "lost or changed": lost + (after[:-1] != when_full)}


def main(folder: Path, kills: int = 50, fill: bool = False, seed: int = 0) -> None:
    rclpy.init()
    (folder / "dataset").mkdir(parents=True)
    with NamedTemporaryFile() as log:
        session = Session(folder.absolute() / "dataset", Path(log.name))
        counts = fill_disk(session) if fill else kill_often(session, kills, random.Random(seed))
    print(json.dumps(counts))
    sys.exit(bool(counts["lost or changed"]))


if __name__ == "__main__":
    typer.run(main)
