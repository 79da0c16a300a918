import errno

import numpy as np
import pyarrow.parquet
import pytest

from logic_vla.data import take
from logic_vla.data.lerobot import LeRobotDataset
from logic_vla.data.lerobot_writer import writing_dataset
from logic_vla.data.recorder import Recorder
from logic_vla.errors import InputError


@pytest.fixture
def recorder(tmp_path):
    with writing_dataset(tmp_path) as dataset:
        recorder = Recorder(dataset, "Go on.")
        yield recorder
        recorder.close()


def drive(recorder, speed=1.0, has_image=lambda time_s: True):
    """For 3 s. An image's red is 50 x."""
    recorder.start(0)
    for time_s in np.arange(151) / 50:
        recorder.take.see_pose(np.array([speed * time_s, 0, 0, 0]), 100 + time_s, "odom")
    for time_s in filter(has_image, np.arange(91) / 30):
        recorder.take.see_image(np.full((16, 16, 3), (50 * speed * time_s, 9, 200), np.uint8), 100 + time_s)


def kept(recorder):
    recorder.keep()
    while not (news := recorder.advance(0)):
        pass
    return news


def opened(folder):
    return LeRobotDataset(folder, None, "observation.state", None)


def test_a_kept_demo_is_paired_by_stamp_and_a_discarded_one_leaves_nothing(recorder, tmp_path):
    drive(recorder, speed=0.5)
    recorder.discard()
    drive(recorder, has_image=lambda time_s: time_s < 2.61)  # the last ones are still on their way
    assert kept(recorder) == "Saved. The dataset holds 1 demos."
    dataset = opened(tmp_path)
    reds = [image[8, 8, 0] for image in dataset.images(0, np.arange(27))]
    np.testing.assert_allclose(dataset.episode(0).poses[:, 0], np.arange(27) / 10, atol=1e-5)
    np.testing.assert_allclose(reds, 5 * np.arange(27), atol=4)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"speed": 0}, "never moves"),
        ({"has_image": lambda time_s: not 1 < time_s < 2}, "stall"),
        ({"has_image": lambda time_s: time_s < 2.2}, "stall"),
    ],
)
def test_a_demo_that_would_teach_wrongly_is_dropped_with_its_cause(recorder, fault, cause):
    drive(recorder, **fault)
    assert cause in kept(recorder) and (recorder.state, recorder.episodes) == ("idle", 0)


def test_no_order_overwrites_a_demo(recorder):
    with pytest.raises(InputError, match="no demo was started"):
        recorder.keep()
    drive(recorder)
    with pytest.raises(InputError, match="keep or discard this demo first"):
        recorder.start(0)
    recorder.keep()
    with pytest.raises(InputError, match="still being saved"):
        recorder.discard()
    assert recorder.close().startswith("Saved.")


@pytest.mark.parametrize("tables_that_fit", range(3))
def test_after_a_full_disk_the_demo_is_saved_exactly_once(recorder, tmp_path, monkeypatch, tables_that_fit):
    drive(recorder)
    kept(recorder)
    drive(recorder, speed=0.5)
    write, room = pyarrow.parquet.write_table, iter(range(tables_that_fit))

    def write_if_it_fits(*arguments):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments)

    with monkeypatch.context() as full:
        full.setattr(pyarrow.parquet, "write_table", write_if_it_fits)
        news = kept(recorder)
    assert "No space left" in news and news.startswith("NOT SAVED") == (len(opened(tmp_path).tasks) == 1)
    if recorder.state == "unsaved":
        kept(recorder)
    assert [opened(tmp_path).episode(number).poses[-1, 0] for number in (0, 1)] == [3, 1.5] and recorder.episodes == 2


def test_a_demo_stops_growing_at_either_limit_and_can_still_be_kept(recorder, monkeypatch):
    drive(recorder)
    assert not recorder.advance(599) and "limit" in recorder.advance(600) and kept(recorder).startswith("Saved.")
    monkeypatch.setattr(take, "MOST_BYTES", 10_000)
    drive(recorder)
    assert "limit" in recorder.advance(3) and recorder.state == "unsaved"
