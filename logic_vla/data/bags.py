"""Poses and images out of a ROS 2 bag, in MCAP or SQLite, without ROS."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from logic_vla.data.pairing import StampedImages
from logic_vla.data.poses import Floats
from logic_vla.data.ros_messages import IMAGE_KINDS, POSE_KINDS, read_image, read_pose, seconds
from logic_vla.errors import InputError, choices_hint

_LATCHED_S = 0.5


class Poses(NamedTuple):
    """In the order of their recording."""

    stamps_s: Floats
    poses: Floats
    frame: str


class Bag:
    """Times are the messages' own stamps, not when they were recorded. A topic may be left out if only one fits."""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader

    def poses(self, topic: str | None) -> Poses:
        rows, frames = [], set()
        for recorded_s, stamp_s, message in self._read(topic, POSE_KINDS, "pose"):
            rows.append((recorded_s - stamp_s, stamp_s, *read_pose(message)))
            frames.add(message.header.frame_id)
        if len(frames) > 1:
            raise InputError(f"its poses change frame, between {' and '.join(map(repr, sorted(frames)))}.")
        if len(rows) > 1 and rows[0][0] - rows[1][0] > _LATCHED_S:
            del rows[0]  # a latched message from before the recording would start the clock early
        table = np.array(rows)
        return Poses(table[:, 1], table[:, 2:], frames.pop())

    def images(self, topic: str | None) -> StampedImages:
        messages = self._read(topic, IMAGE_KINDS, "image")
        return ((stamp_s, partial(read_image, message)) for _, stamp_s, message in messages)

    def _read(self, topic: str | None, kinds: Collection[str], role: str) -> Iterator[tuple[float, float, Any]]:
        """When each message was recorded, its stamp, and the message."""
        fitting = [one for one in self._reader.connections if one.msgtype.split("/")[-1] in kinds and one.msgcount]
        topics = sorted({one.topic for one in fitting})
        if not topics:
            raise InputError(f"it holds no {role}s, of the types {', '.join(kinds)}.")
        if topic is None and len(topics) > 1:
            raise InputError(f"it holds {role}s on {' and '.join(topics)}. Name one with --{role}-topic.")
        topic = "/" + (topic or topics[0]).removeprefix("/")
        if not (chosen := [one for one in fitting if one.topic.removeprefix("/") == topic[1:]]):
            raise InputError(f"it holds no {role}s on {topic}. {choices_hint(topic, topics)}")
        with _as_damage():
            for number, (connection, recorded_ns, stored) in enumerate(self._reader.messages(chosen), 1):
                message: Any = self._reader.deserialize(stored, connection.msgtype)
                # A simulation's clock does start at 0, and its recording's with it.
                if (stamp_s := seconds(message.header.stamp)) == 0 and recorded_ns > 1e9:
                    raise InputError(f"message {number} on {topic} has no stamp.")
                yield recorded_ns * 1e-9, stamp_s, message


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is a bag's folder or its one file. What goes wrong inside the block is told with the bag's name."""
    if not path.exists():
        raise InputError(f"There is no bag {path}.")
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(
            f"{path} is not a ROS 2 bag: it has no metadata.yaml. If it was cut off, run `ros2 bag reindex`."
        )
    if (
        path.is_file()
        and path.with_name("metadata.yaml").exists()
        and len(list(path.parent.glob(f"*{path.suffix}"))) > 1
    ):
        raise InputError(f"{path} is one part of a split bag. Give its folder, {path.parent}.")
    try:
        with ExitStack() as stack:
            with _as_damage():
                reader = stack.enter_context(AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)))
            yield Bag(reader)
    except InputError as error:
        raise InputError(f"Cannot use the bag {path}: {error}") from error


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each storage format and each compression has errors of its own
        raise InputError(f"it cannot be read ({type(error).__name__}: {error}).") from error
