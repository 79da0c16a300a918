"""Bags of a made-up drive, through `monitor` and `import-bag`."""

import errno
import itertools
import json
import os
import shutil

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.lerobot_writer import writing_dataset
from logic_vla.errors import InputError

STORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH_S = 1_790_000_000


def make(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def x_at(time_s, speed=1.0):
    """At rest for 3 s, moving for 4 s, and at rest again."""
    return speed * np.clip(time_s - 3, 0, 4)


def pose_message(header, x):
    place = make("geometry_msgs/Point", x=x, y=0.5, z=0.0)
    turn = make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=np.sin(0.15), w=np.cos(0.15))
    return make(
        "geometry_msgs/PoseStamped", header=header, pose=make("geometry_msgs/Pose", position=place, orientation=turn)
    )


def image_message(header, x, compressed, width):
    """Its red is 50 x."""
    bgr = np.full((24, width, 3), (200, 9, 50 * x), np.uint8)
    if compressed:
        return make("sensor_msgs/CompressedImage", header=header, format="png", data=cv2.imencode(".png", bgr)[1])
    layout = {"height": 24, "width": width, "encoding": "bgr8", "is_bigendian": 0, "step": 3 * width}
    return make("sensor_msgs/Image", header=header, data=bgr.ravel(), **layout)


@pytest.fixture
def bag(tmp_path):
    numbers = itertools.count()

    def write(
        storage="MCAP",
        compressed=False,
        speed=1.0,
        width=33,
        poses=("/odom",),
        silent=lambda topic, time_s: False,
        stamped=lambda topic, time_s: time_s,
        frame=lambda time_s: "odom",
    ):
        """Images are recorded 0.4 s after their stamps, as a slow driver's are."""
        path, sent = tmp_path / f"bag{next(numbers)}", []
        for topic, rate in [*((topic, 50) for topic in poses), ("/camera", 30)]:
            for time_s in np.arange(10 * rate + 1) / rate:
                stamp_s = stamped(topic, time_s)
                stamp = make(
                    "builtin_interfaces/Time", sec=EPOCH_S + int(stamp_s // 1), nanosec=round(stamp_s % 1 * 1e9)
                )
                header, x = make("std_msgs/Header", stamp=stamp, frame_id=frame(time_s)), x_at(time_s, speed)
                if not silent(topic, time_s):
                    message = pose_message(header, x) if topic in poses else image_message(header, x, compressed, width)
                    sent.append((time_s + 0.4 * (topic == "/camera"), topic, message))
        with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in sent}
            connections = {topic: writer.add_connection(topic, kind, typestore=STORE) for topic, kind in kinds.items()}
            for time_s, topic, message in sorted(sent, key=lambda entry: entry[0]):
                writer.write(
                    connections[topic], round((EPOCH_S + time_s) * 1e9), STORE.serialize_cdr(message, kinds[topic])
                )
        return path

    return write


def opened(folder):
    return LeRobotDataset(folder, None, "observation.state", None)


@pytest.mark.parametrize(("storage", "file"), [("MCAP", "*.mcap"), ("SQLITE3", "*.db3")])
def test_monitor_judges_a_bag_or_its_file(logic_vla, bag, storage, file):
    path = bag(storage)
    for source in path, next(path.glob(file)):
        report = logic_vla("monitor", "F[0,5](x > 1.5) and G[0,10](yaw < 1)", source, "--json").json
        assert (report["verdict"], report["period"], report["lower"]) == ("satisfied", 0.02, pytest.approx(0.5))


def test_a_gap_in_a_bag_is_unknown(logic_vla, bag):
    path = bag(silent=lambda topic, time_s: 4 < time_s < 5)
    assert logic_vla("monitor", "G[0,10](y > 0)", path).status == 3


def test_a_latched_pose_does_not_start_the_clock_and_a_repeated_stamp_is_unknown(logic_vla, bag):
    assert logic_vla("monitor", "G[5,6](x < 1)", bag(stamped=lambda topic, time_s: time_s or -3)).status == 1
    repeated = bag(stamped=lambda topic, time_s: 5 if time_s == 5.02 else time_s)
    assert logic_vla("monitor", "G[0,9](x > -1)", repeated).status == 3


def test_one_file_of_a_split_bag_is_not_the_whole_run(logic_vla, bag):
    file = next(bag().glob("*.mcap"))
    shutil.copy(file, file.with_name("bag0_1.mcap"))
    assert "split bag" in logic_vla("monitor", "x < 1", file).err


def test_monitor_names_what_it_cannot_find_in_a_bag(logic_vla, bag):
    path = bag(poses=("/odom", "/global_pose"))
    assert "/global_pose and /odom. Name one with --pose-topic" in logic_vla("monitor", "x > -1", path).err
    assert "Did you mean '/odom'" in logic_vla("monitor", "x > -1", path, "--pose-topic", "/odm").err
    assert "no signal 'speed'" in logic_vla("monitor", "speed < 1", path, "--pose-topic", "odom").err
    assert logic_vla("monitor", "x > -1", path, "--pose-topic", "odom").status == 0


@pytest.mark.parametrize(("storage", "file"), [("MCAP", "*.mcap"), ("SQLITE3", "*.db3")])
def test_a_bag_that_was_cut_off_gets_one_message(logic_vla, bag, storage, file):
    path = bag(storage)
    os.truncate(next(path.glob(file)), 5000)
    ran = logic_vla("monitor", "x > -1", path)
    assert ran.status == 2 and ran.err.startswith("error: Cannot use the bag")


@pytest.mark.parametrize(("storage", "compressed"), [("MCAP", False), ("SQLITE3", True)])
def test_frames_are_paired_by_stamp_and_trimmed_to_the_motion(logic_vla, bag, tmp_path, storage, compressed):
    assert logic_vla("import-bag", bag(storage, compressed), "--task", " Go\non. ", "--out", tmp_path / "d").status == 0
    dataset = opened(tmp_path / "d")
    episode = dataset.episode(0)
    assert episode.task == "Go on." and episode.times_s[-1] == pytest.approx(5.85, abs=0.1)
    np.testing.assert_allclose(episode.poses[:, 0], x_at(episode.times_s + 2.06), atol=1e-3)
    np.testing.assert_allclose(episode.poses[:, 1:], [[0.5, 0, 0.3]] * len(episode.poses), atol=1e-6)
    reds = [image[9, 9, 0] for image in dataset.images(0, np.arange(len(episode.poses)))]
    np.testing.assert_allclose(reds, 50 * episode.poses[:, 0], atol=5)


def test_adds_to_a_dataset_and_skips_what_it_holds(logic_vla, bag, tmp_path):
    first, second, out = bag(), bag(speed=0.5), tmp_path / "d"
    assert logic_vla("import-bag", first, "--task", "a", "--out", out, "--no-trim", "--json").json["added"] == 1
    assert logic_vla("import-bag", first, "--task", "a", "--out", out, "--json").json["added"] == 0
    assert "with the task 'a'" in logic_vla("import-bag", first, "--task", "b", "--out", out).err
    assert logic_vla("import-bag", second, "--task", "b", "--out", out, "--no-trim", "--json").json["added"] == 1
    dataset, stats = opened(out), json.loads((out / "meta" / "stats.json").read_text())["observation.state"]
    assert (dataset.tasks, dataset.lengths) == (["a", "b"], [101, 101])
    poses = np.concatenate([dataset.episode(number).poses for number in range(2)])
    np.testing.assert_allclose([stats["mean"], stats["std"]], [poses.mean(axis=0), poses.std(axis=0)], atol=1e-5)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"silent": lambda topic, time_s: topic == "/camera" and 4 < time_s < 5}, "no images around 4.1 s"),
        ({"silent": lambda topic, time_s: topic == "/camera" and time_s > 6}, "no images around 6.6 s"),
        ({"silent": lambda topic, time_s: topic == "/camera"}, "holds no images"),
        ({"silent": lambda topic, time_s: topic == "/odom" and 4 < time_s < 5}, "poses pause"),
        ({"stamped": lambda topic, time_s: time_s - 2 * (topic == "/camera" and time_s > 5)}, "clock jumps back"),
        ({"stamped": lambda topic, time_s: time_s or -EPOCH_S}, "message 1 on /odom has no stamp"),
        ({"frame": lambda time_s: "map" if time_s > 5 else "odom"}, "change frame"),
        ({"frame": lambda time_s: "map"}, "the dataset's in 'odom'"),
        ({"speed": 0.0}, "never moves"),
        ({"width": 64}, "an image is 64x24, and the dataset's are 32x24"),
    ],
)
def test_a_flawed_bag_is_named_and_the_ones_before_it_are_kept(logic_vla, bag, tmp_path, flaw, cause):
    ran = logic_vla("import-bag", bag(speed=0.7), bag(**flaw), "--task", "a", "--out", tmp_path / "d")
    assert ran.status == 2 and "bag1" in ran.err and cause in ran.err
    assert opened(tmp_path / "d").tasks == ["a"] and not list((tmp_path / "d").rglob("*.partial"))


def test_never_writes_among_other_files_or_beside_another_writer(tmp_path):
    with (
        writing_dataset(tmp_path / "d"),
        pytest.raises(InputError, match="Another process"),
        writing_dataset(tmp_path / "d"),
    ):
        pass
    with pytest.raises(InputError, match="holds other files"), writing_dataset(tmp_path):
        pass


def frames(x):
    return [(np.full((16, 16, 3), 50 * x, np.uint8), np.array([x, 0, 0, 0]))] * 3


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("writes", range(6))
def test_a_failure_at_any_write_loses_no_episode(tmp_path, monkeypatch, failure, writes):
    calls = itertools.count()

    def failing(_):
        if next(calls) == writes:
            raise failure

    with writing_dataset(tmp_path / "d") as dataset, monkeypatch.context() as patch:
        dataset.add("a", frames(1), "first")
        patch.setattr(os, "fsync", failing)
        with pytest.raises(type(failure)):
            dataset.add("b", frames(2), "second")
    kept = ["a", "b"] if writes >= 3 else ["a"]
    assert opened(shutil.copytree(tmp_path / "d", tmp_path / "as_left")).tasks == kept
    with writing_dataset(tmp_path / "d") as dataset:
        dataset.add("c", frames(3), "third")
    dataset, info = opened(tmp_path / "d"), json.loads((tmp_path / "d" / "meta" / "info.json").read_text())
    assert dataset.tasks == [*kept, "c"] and info["total_frames"] == 3 * len(dataset.tasks)
    assert dataset.episode(len(kept)).poses[0, 0] == 3


def test_a_dataset_that_lost_an_episode_is_not_written_over(tmp_path):
    with writing_dataset(tmp_path) as dataset:
        for x in 1, 2:
            dataset.add("a", frames(x), str(x))
    (tmp_path / "meta" / "episodes" / "chunk-000" / "file-000.parquet").unlink()
    with pytest.raises(InputError, match="lost episode 0"), writing_dataset(tmp_path):
        pass
