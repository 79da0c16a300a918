import json
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import torch
import yaml

from logic_vla_training import loop
from logic_vla_training.pipeline import Run

RECIPES = Path(__file__).parents[2] / "training" / "recipes"
STAGE = {"steps": 4, "batch": 4}
SMALL_PASSES = {"steps": 3, "batch": 3, "micro_batch": 2, "noise_draws": 1}
TINY = {
    "lab": {
        "demos": {"count": 12, "frame_share": 0.03},
        "bank": {"size": 20, "least_demos": 1},
        "base": STAGE,
        "encoder": STAGE | {"demos_per_step": 4},
        "sft": STAGE,
    },
    "pi05-hsr": {
        "bank": {"size": 12, "least_demos": 1},
        "base": SMALL_PASSES,
        "encoder": STAGE | {"demos_per_step": 4},
        "sft": SMALL_PASSES,
        "preference": SMALL_PASSES | {"batch": 2, "micro_batch": 1, "windows": 1},
    },
    "warehouse": {
        "model": {"width": 32, "layers": 2, "vision_width": 32, "vision_layers": 1},
        "demos": {"count": 60, "frame_share": 0.02, "other_layouts": 4, "count_per_other_layout": 30},
        "rollouts": {"count": 3},
        "bank": {"size": 60},
        **dict.fromkeys(["base", "encoder", "sft", "preference", "smooth"], STAGE),
    },
}


@pytest.fixture(scope="session")
def tiny_recipe():
    """Writes a shipped recipe at a size that runs in seconds, and returns the file."""

    def write(scene, folder, **changes):
        fields = yaml.safe_load((RECIPES / f"{scene}.yaml").read_text())
        for part, values in [*TINY[scene].items(), *changes.items()]:
            if isinstance(values, dict):
                values = {name: value for name, value in (fields[part] | values).items() if value is not None}
            fields[part] = values
        (folder / "recipe.yaml").write_text(yaml.safe_dump(fields))
        return folder / "recipe.yaml"

    return write


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Writes a LeRobotDataset v3 of made-up drives. Its state is (battery, y, x, theta), and an image's red 40 x."""

    def write(kind="video", episodes=8, fps=15, edit=dict):
        folder, camera, drives, images = tmp_path_factory.mktemp("dataset"), "observation.images.head", [], []

        def save(columns, name):
            (folder / name).parent.mkdir(parents=True)
            pyarrow.parquet.write_table(pyarrow.table(columns), folder / name)

        for number in range(episodes):
            times_s = np.arange((4 + number % 3) * fps + 1) / fps
            x, y = (0.5 + 0.05 * number) * times_s, (number - 3.5) / 2 * np.sin(times_s / 2)
            drives.append(
                (times_s, np.column_stack([0 * x + 80, y, x, (3 + 0.1 * times_s + np.pi) % (2 * np.pi) - np.pi]))
            )
            images += [np.full((48, 64, 3), (40 * value, 9, 200), np.uint8) for value in x]
        lengths, zeros = [len(times_s) for times_s, _ in drives], [0] * episodes
        rows = {
            "episode_index": np.repeat(range(episodes), lengths),
            "timestamp": np.concatenate([times_s for times_s, _ in drives]).astype(np.float32),
            "observation.state": list(np.concatenate([state for _, state in drives]).astype(np.float32)),
        }
        table = {"episode_index": range(episodes), "tasks": [["Go to the door."]] * episodes, "length": lengths}
        table |= {
            f"{part}/{index}_index": zeros for part in ("data", f"videos/{camera}") for index in ("chunk", "file")
        }
        table[f"videos/{camera}/from_timestamp"] = np.cumsum([0, *lengths[:-1]]) / fps
        if kind == "image":
            rows[camera] = [{"bytes": cv2.imencode(".png", one[..., ::-1])[1].tobytes(), "path": ""} for one in images]
        else:
            (folder / "videos" / camera / "chunk-000").mkdir(parents=True)
            with av.open(folder / "videos" / camera / "chunk-000" / "file-000.mp4", "w") as video:
                stream = video.add_stream("libx264", fps, {"crf": "5", "g": "10"}, width=64, height=48)
                for frame in *map(av.VideoFrame.from_ndarray, images), None:
                    video.mux(stream.encode(frame))
        save(rows, "data/chunk-000/file-000.parquet")
        save(table, "meta/episodes/chunk-000/file-000.parquet")
        info = {
            "codebase_version": "v3.0",
            "fps": fps,
            "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
            "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
            "features": {
                camera: {"dtype": kind, "shape": [48, 64, 3]},
                "observation.state": {"dtype": "float32", "shape": [4], "names": ["battery", "Y", "x", "theta"]},
            },
        }
        (folder / "meta" / "info.json").write_text(json.dumps(edit(info)))
        return folder

    return write


@pytest.fixture(scope="session")
def fine_tuning(tiny_recipe, published, recorded):
    """Writes pi05-hsr.yaml for the tiny golden weights and a made-up dataset."""
    weights, dataset = str(published()), str(recorded())

    def write(folder, **changes):
        sources = {"pretrained": {"weights": weights, "tokenizer": weights}, "dataset": {"path": dataset}}
        changes = sources | {name: sources[name] | some if name in sources else some for name, some in changes.items()}
        return tiny_recipe("pi05-hsr", folder, **{"held_out_share": 0.25, **changes})

    return write


@pytest.fixture
def resumes_to_the_same_bytes(tmp_path, monkeypatch):
    """Runs a finished run's recipe again, killed at each of some backward passes. Returns how many it made in all."""

    def check(run, fatal_passes):
        backward, calls = torch.Tensor.backward, []

        def dying_backward(loss):
            calls.append(None)
            if len(calls) in fatal_passes:
                raise KeyboardInterrupt
            backward(loss)

        monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
        monkeypatch.setattr(torch.Tensor, "backward", dying_backward)
        for _ in fatal_passes:
            with pytest.raises(KeyboardInterrupt):
                Run(run.recipe, tmp_path).checkpoint()
        resumed, unbroken = Run(run.recipe, tmp_path).checkpoint(), run.checkpoint()
        for name in {path.name for folder in (resumed, unbroken) for path in folder.iterdir()}:
            assert (resumed / name).read_bytes() == (unbroken / name).read_bytes(), name
        return len(calls)

    return check
