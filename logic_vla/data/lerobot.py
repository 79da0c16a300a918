"""Reads a camera and a pose out of a LeRobotDataset v3."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow
import pyarrow.parquet as parquet
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat, ValidationError

from logic_vla.data.images import decoded_rgb
from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.errors import InputError, choices_hint, validation_summary

_OTHER_NAMES = {"theta": "yaw", "heading": "yaw"}


class _Feature(BaseModel):
    dtype: str
    shape: list[int]
    names: Any = None  # a list, or one level of map or list around it

    @property
    def flat_names(self) -> list[str]:
        groups = self.names.values() if isinstance(self.names, dict) else self.names or []
        if isinstance(self.names, dict) and all(isinstance(index, int) for index in groups):
            return sorted(self.names, key=self.names.__getitem__)
        return [str(name) for group in groups for name in (group if isinstance(group, list) else [group])]


class _Info(BaseModel):
    codebase_version: str
    fps: PositiveFloat
    features: dict[str, _Feature]
    data_path: str
    video_path: str | None = None


@dataclass(frozen=True)
class Episode:
    task: str
    times_s: Floats  # from its first frame
    poses: Floats


def _episode_rows(path: Path) -> list[dict[str, Any]]:
    """Without their statistics, which take most of the time to read."""
    with parquet.ParquetFile(path) as file:
        return file.read([name for name in file.schema_arrow.names if "stats/" not in name], False).to_pylist()


class LeRobotDataset:
    def __init__(self, folder: Path, camera: str | None, pose: str, columns: Mapping[str, int | str] | None) -> None:
        """`camera` may be left out if there is only one, and `columns` if the pose's are named x, y, z and yaw."""
        self._folder = folder
        if not (folder / "meta" / "info.json").is_file():
            raise InputError(f"{folder} is not a LeRobotDataset: it has no meta/info.json.")
        with self._naming():
            self._info = _Info.model_validate_json((folder / "meta" / "info.json").read_bytes())
            if not self._info.codebase_version.startswith("v3."):
                raise InputError(f"it is {self._info.codebase_version}. Convert it to v3.0 with lerobot's script.")
            self._given_camera, self._pose = camera, pose
            self._columns = self._find_columns(columns)
            rows = (row for file in folder.glob("meta/episodes/*/*.parquet") for row in _episode_rows(file))
            self._episodes = sorted(rows, key=lambda row: row["episode_index"])
            if not self._episodes:
                raise InputError("it has no episodes.")
            for row in self._episodes:
                if len(row["tasks"]) != 1:
                    raise InputError(f"episode {row['episode_index']} has {len(row['tasks'])} tasks, not one.")
            self.tasks: list[str] = [row["tasks"][0] for row in self._episodes]
            self.lengths: list[int] = [row["length"] for row in self._episodes]
        self.longest_s = (max(self.lengths) - 1) / self._info.fps

    @cached_property
    def camera(self) -> str:
        with self._naming():
            return self._find_camera(self._given_camera)

    def episode(self, number: int) -> Episode:
        with self._naming(number):
            rows = self._rows(number, "timestamp", self._pose)
            times_s, state = np.array(rows["timestamp"], np.float64), np.array(rows[self._pose].to_pylist(), np.float64)
            poses = np.zeros((len(state), 4))
            for signal, column in self._columns.items():
                poses[:, POSE_SIGNALS.index(signal)] = state[:, column]
            if not (np.isfinite(poses).all() and (np.diff(times_s) > 0).all()):
                raise InputError("a pose is not finite, or its timestamps do not rise.")
            return Episode(self.tasks[number], times_s - times_s[0], poses)

    def images(self, number: int, frames: NDArray[np.int64]) -> Iterator[NDArray[np.uint8]]:
        """The RGB image of each of an episode's `frames`, which ascend."""
        with self._naming(number):
            if self._info.features[self.camera].dtype == "video":
                yield from self._decoded(number, np.array(self._rows(number, "timestamp")["timestamp"])[frames])
                return
            for stored in self._rows(number, self.camera)[self.camera].take(frames).to_pylist():
                yield decoded_rgb(stored["bytes"] or (self._folder / stored["path"]).read_bytes())

    def _decoded(self, number: int, times_s: Floats) -> Iterator[NDArray[np.uint8]]:
        row, key, slack_s = self._episodes[number], f"videos/{self.camera}", 0.5 / self._info.fps
        place = {
            "video_key": self.camera,
            "chunk_index": row[f"{key}/chunk_index"],
            "file_index": row[f"{key}/file_index"],
        }
        times_s = row[f"{key}/from_timestamp"] + times_s.astype(np.float64)  # episodes share a file
        with av.open(self._folder / (self._info.video_path or "").format(**place)) as video:
            video.seek(int(max(0, times_s[0] - slack_s) * av.time_base))
            frames, frame = video.decode(video=0), None
            for time_s in times_s:
                if frame is None or frame.time < time_s - slack_s:
                    frame = next((later for later in frames if later.time >= time_s - slack_s), None)
                if frame is None or frame.time > time_s + slack_s:
                    raise InputError(f"its video has no frame at {time_s:.2f} s.")
                yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)

    def _rows(self, number: int, *columns: str) -> pyarrow.Table:
        row = self._episodes[number]
        name = self._info.data_path.format(chunk_index=row["data/chunk_index"], file_index=row["data/file_index"])
        own = [("episode_index", "=", row["episode_index"])]
        rows = parquet.read_table(self._folder / name, columns=list(columns), filters=own)
        if not 0 < len(rows) == row["length"]:
            raise InputError(f"{name} holds {len(rows)} of its {row['length']} frames.")
        return rows

    def _find_camera(self, given: str | None) -> str:
        cameras = [name for name, feature in self._info.features.items() if feature.dtype in ("video", "image")]
        if given in cameras or (given is None and len(cameras) == 1):
            return given or cameras[0]
        problem = (
            f"it has no camera {given!r}"
            if given
            else f"it has {len(cameras)} cameras, so dataset.camera must name one"
        )
        raise InputError(f"{problem}. {choices_hint(given or '', cameras)}")

    def _find_columns(self, given: Mapping[str, int | str] | None) -> dict[str, int]:
        if (feature := self._info.features.get(self._pose)) is None:
            raise InputError(f"it has no feature {self._pose!r}. {choices_hint(self._pose, self._info.features)}")
        names = feature.flat_names
        if given is None:
            signals = {name: _OTHER_NAMES.get(name.lower(), name.lower()) for name in names}
            given = {signal: name for name, signal in signals.items() if signal in POSE_SIGNALS}
        if not given.keys() >= {"x", "y", "yaw"}:
            raise InputError(
                f"dataset.columns must say where x, y and yaw are in {self._pose}, such as {{x: 0, y: 1, yaw: 2}}. "
                f"Its names are: {', '.join(names) or 'none'}."
            )
        places = {str(index): index for index in range(feature.shape[0])} | {name: i for i, name in enumerate(names)}
        for column in map(str, given.values()):
            if column not in places:
                raise InputError(f"{self._pose} has no column {column!r}. {choices_hint(column, names or places)}")
        return {signal: places[str(column)] for signal, column in given.items()}

    @contextmanager
    def _naming(self, number: int | None = None) -> Iterator[None]:
        part = "" if number is None else f"episode {self._episodes[number]['episode_index']} of "
        try:
            yield
        except ValidationError as error:
            raise InputError(
                f"Cannot read the dataset {self._folder}: info.json: {validation_summary(error)}"
            ) from error
        except KeyError as error:
            raise InputError(f"Cannot read {part}the dataset {self._folder}: it lacks {error}.") from error
        except (ValueError, OSError, IndexError, av.FFmpegError, pyarrow.ArrowException) as error:
            raise InputError(f"Cannot read {part}the dataset {self._folder}: {error}") from error
