"""Adds episodes to a LeRobotDataset v3, so that a kill or a full disk loses none that was finished.

Each episode has a video, a table of frames and a row of metadata in files of its own. The row is written last, and
makes the episode exist. The totals are derived from the rows, and are written again whenever the dataset is opened.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow
import pyarrow.parquet as parquet
from numpy.typing import NDArray

from logic_vla.data.atomic import flush, only_writer, replacing
from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.errors import InputError

FPS = 10
FORMAT_VERSION = 1  # of this way to lay a dataset out

_MARK = json.dumps({"format_version": FORMAT_VERSION})
_CAMERA, _STATE = "observation.images.camera", "observation.state"
_FILES_A_CHUNK = 1000
_ENCODING = {"preset": "ultrafast", "crf": "18", "g": "2"}  # training seeks to single frames
_PLACE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO, _ROW = f"data/{_PLACE}.parquet", f"videos/{{video_key}}/{_PLACE}.mp4", f"meta/episodes/{_PLACE}.parquet"
_SCALARS = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}
# lerobot reads the tasks with pandas, and needs their text to be the index.
_TASK_COLUMN = {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object"}
_PANDAS_INDEX = {"index_columns": ["task"], "column_indexes": [], "columns": [_TASK_COLUMN]}

Frames = Iterable[tuple[NDArray[np.uint8], Floats]]  # RGB images and poses, at `FPS`


class DatasetWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        files = sorted(folder.glob("meta/episodes/*/file-*.parquet"))
        try:
            self._rows: list[dict[str, Any]] = [row for file in files for row in parquet.read_table(file).to_pylist()]
        except pyarrow.ArrowException as error:
            raise InputError(f"The dataset {folder} is damaged: {error}") from error
        if missing := set(range(len(self._rows))) - {row["episode_index"] for row in self._rows}:
            raise InputError(f"{folder} has lost episode {min(missing)}. Add to a new dataset.")
        if self._rows:
            self._write_totals()

    @property
    def sources(self) -> dict[str, str]:
        """From what each episode was made of, to its task."""
        return {row["source"]: row["tasks"][0] for row in self._rows}

    def add(self, task: str, frames: Frames, source: str, pose_frame: str = "") -> None:
        """If this raises, no earlier episode is touched."""
        if self._rows and (usual := self._rows[0]["pose_frame"]) != pose_frame:
            raise InputError(f"its poses are in the frame {pose_frame!r}, and the dataset's in {usual!r}.")
        number, first = len(self._rows), sum(row["length"] for row in self._rows)
        chunk, file = divmod(number, _FILES_A_CHUNK)
        place = {"chunk_index": chunk, "file_index": file, "video_key": _CAMERA}
        with _durably(self._folder / _VIDEO.format(**place)) as draft:
            poses, colours, shape = self._encode(frames, draft)
        states, length = poses.astype(np.float32), len(poses)
        vectors = {_STATE: states, "action": np.concatenate([states[1:], states[-1:]])}  # an action is the next pose
        steps, task_index = np.arange(length), list(dict.fromkeys([*self._tasks, task])).index(task)
        scalars = steps / FPS, steps, 0 * steps + number, first + steps, 0 * steps + task_index
        columns = {name: pyarrow.FixedSizeListArray.from_arrays(values.ravel(), 4) for name, values in vectors.items()}
        columns |= {name: values.astype(kind) for (name, kind), values in zip(_SCALARS.items(), scalars, strict=True)}
        row = {"episode_index": number, "tasks": [task], "length": length, "source": source, "image_shape": shape}
        row |= {"pose_frame": pose_frame, "dataset_from_index": first, "dataset_to_index": first + length}
        row |= {f"videos/{_CAMERA}/from_timestamp": 0.0, f"videos/{_CAMERA}/to_timestamp": length / FPS}
        for part in "data", f"videos/{_CAMERA}", "meta/episodes":
            row |= {f"{part}/chunk_index": chunk, f"{part}/file_index": file}
        for feature, values in (vectors | {_CAMERA: colours}).items():
            figures = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
            row |= {f"stats/{feature}/{name}": figure.tolist() for name, figure in figures.items()}
            row[f"stats/{feature}/count"] = [length]
        self._write_table(_DATA.format(**place), pyarrow.table(columns))
        self._write_table(_ROW.format(**place), pyarrow.Table.from_pylist([row]))
        self._rows.append(row)
        self._write_totals()

    @property
    def _tasks(self) -> list[str]:
        return list(dict.fromkeys(row["tasks"][0] for row in self._rows))

    def _encode(self, frames: Frames, path: Path) -> tuple[Floats, Floats, list[int]]:
        """The poses, some pixels of each image as (pixels, 3, 1, 1) from 0 to 1, and the images' shape."""
        poses: list[Floats] = []
        pixels, shape = [], self._rows[0]["image_shape"] if self._rows else None
        with av.open(path, "w", format="mp4") as video:
            for whole, pose in frames:
                image = np.ascontiguousarray(whole[: len(whole) // 2 * 2, : whole.shape[1] // 2 * 2])  # as H.264 needs
                if list(image.shape) != (shape := shape or list(image.shape)):
                    raise InputError(
                        f"an image is {image.shape[1]}x{len(image)}, and the dataset's are {shape[1]}x{shape[0]}."
                    )
                if not poses:
                    stream = video.add_stream("libx264", FPS, _ENCODING, height=shape[0], width=shape[1])
                video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
                poses.append(pose)
                pixels.append(image[::16, ::16].reshape(-1, 3, 1, 1))
            if len(poses) < 2 or shape is None:
                raise InputError("it is shorter than two frames.")
            video.mux(stream.encode(None))
        return np.array(poses), np.concatenate(pixels) / 255, shape

    def _write_totals(self) -> None:
        rows, tasks = self._rows, self._tasks
        listed = pyarrow.table({"task_index": range(len(tasks)), "task": tasks})
        self._write_table("meta/tasks.parquet", listed.replace_schema_metadata({"pandas": json.dumps(_PANDAS_INDEX)}))
        features: dict[str, Any] = {
            name: {"dtype": kind, "shape": [1], "names": None} for name, kind in _SCALARS.items()
        }
        features |= dict.fromkeys([_STATE, "action"], {"dtype": "float32", "shape": [4], "names": POSE_SIGNALS})
        features[_CAMERA] = {
            "dtype": "video",
            "shape": rows[0]["image_shape"],
            "names": ["height", "width", "channels"],
        }
        info = {
            "codebase_version": "v3.0",
            "fps": FPS,
            "robot_type": None,
            "total_episodes": len(rows),
            "total_frames": rows[-1]["dataset_to_index"],
            "total_tasks": len(tasks),
            "chunks_size": _FILES_A_CHUNK,
            "splits": {"train": f"0:{len(rows)}"},
            "data_path": _DATA,
            "video_path": _VIDEO,
            "features": features,
        }
        stats = {feature: _pooled(rows, feature) for feature in (_STATE, "action", _CAMERA)}
        for name, fields in ("meta/stats.json", stats), ("meta/info.json", info):
            with _durably(self._folder / name) as draft:
                draft.write_text(json.dumps(fields, indent=1), encoding="utf-8")

    def _write_table(self, name: str, table: pyarrow.Table) -> None:
        with _durably(self._folder / name) as draft:
            parquet.write_table(table, draft)


@contextmanager
def _durably(path: Path) -> Iterator[Path]:
    """`replacing`, but on the disk before it has its name, so that a power cut leaves no empty file."""
    with replacing(path) as draft:
        try:
            yield draft
            flush(draft)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def _pooled(rows: list[dict[str, Any]], feature: str) -> dict[str, Any]:
    names = "min", "max", "mean", "std"
    low, high, means, spreads = (np.array([row[f"stats/{feature}/{name}"] for row in rows]) for name in names)
    counts = [row["length"] for row in rows]
    mean = np.average(means, axis=0, weights=counts)
    spread = np.sqrt(np.average(spreads**2 + (means - mean) ** 2, axis=0, weights=counts))
    figures = low.min(axis=0), high.max(axis=0), mean, spread
    return {name: figure.tolist() for name, figure in zip(names, figures, strict=True)} | {"count": [sum(counts)]}


@contextmanager
def writing_dataset(folder: Path) -> Iterator[DatasetWriter]:
    """A new dataset, or one that this code made. Only one process may add to it at a time."""
    mark = folder / "meta" / "logic_vla.json"
    if not mark.exists():
        if folder.exists() and (
            folder.is_file() or any(path.is_file() and path.suffix != ".partial" for path in folder.rglob("*"))
        ):
            raise InputError(
                f"{folder} holds other files, or a dataset that another program made. Choose another folder."
            )
        with _durably(mark) as draft:
            draft.write_text(_MARK, encoding="utf-8")
    if (version := mark.read_text(encoding="utf-8")) != _MARK:
        raise InputError(f"{mark} holds {version[:80]!r}, and this release adds only to {_MARK}.")
    with only_writer(folder, folder / "meta" / "lock"):
        yield DatasetWriter(folder)
