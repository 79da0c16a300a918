import numpy as np
import pytest

from logic_vla.data.poses import wrap_angle
from logic_vla.errors import InputError
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe


@pytest.fixture
def run(fine_tuning, tmp_path):
    def run(path, **dataset):
        return Run(load_recipe(fine_tuning(tmp_path, dataset={"path": str(path), **dataset})), tmp_path / "run")

    return run


@pytest.mark.parametrize("kind", ["video", "image"])
def test_each_frame_has_the_pose_of_its_time_and_a_short_episode_rests(run, recorded, kind):
    demos = run(recorded(kind)).demos()
    times_s = np.minimum(np.arange(61) / 10, 5)
    expected = np.column_stack(
        [0.55 * times_s, -1.25 * np.sin(times_s / 2), 0 * times_s, wrap_angle(3 + 0.1 * times_s)]
    )
    np.testing.assert_allclose(demos.poses[1], expected, atol=1e-3)
    assert demos.poses.shape == (8, 61, 4) and (demos.frame_step == 0).sum() == 8
    colours = demos.frame_image[:, 112, 112]
    np.testing.assert_allclose(colours[:, 0], 40 * demos.frame_pose[:, 0], atol=5)
    assert colours[:, 2].min() > 190 and not demos.frame_image[:, 0].any()


@pytest.mark.parametrize("columns", [{"x": 1, "y": 2, "yaw": 3}, {"X": "Y", "y": "x", "yaw": "theta"}])
def test_columns_go_by_number_or_by_name(run, recorded, columns):
    assert run(recorded(), columns=columns).demos().poses[1, 40, 1] == pytest.approx(2.2)


def unnamed(info):
    info["features"]["observation.state"]["names"] = None
    return info


def two_cameras(info):
    info["features"]["observation.images.hand"] = {"dtype": "video", "shape": [1, 1, 3]}
    return info


@pytest.mark.parametrize(
    ("edit", "settings", "cause"),
    [
        (lambda info: info | {"codebase_version": "v2.1"}, {}, "v2.1. Convert"),
        (lambda info: info | {"fps": 0}, {}, "info.json: fps"),
        (lambda info: info | {"fps": 0.01}, {}, "the limit is 600"),
        (lambda info: info | {"video_path": "gone.mp4"}, {}, "episode 0 of .*gone.mp4"),
        (unnamed, {}, "dataset.columns must say"),
        (two_cameras, {}, "2 cameras"),
        (dict, {"camera": "observation.image.head"}, "Did you mean 'observation.images.head'"),
        (dict, {"pose": "state"}, "no feature 'state'"),
        (dict, {"columns": {"x": 0, "y": 1, "yaw": 7}}, "no column '7'"),
        (dict, {"recorded_in": None}, "recorded_in"),
    ],
)
def test_names_what_is_wrong_with_a_dataset(run, recorded, edit, settings, cause):
    with pytest.raises(InputError, match=cause):
        run(recorded(episodes=2, edit=edit), **settings).demos()


def test_a_dataset_that_has_grown_is_not_mixed_with_the_old_run(run, recorded, tmp_path):
    link = tmp_path / "dataset"
    link.symlink_to(recorded(episodes=2))
    run(link).demos()
    link.unlink()
    link.symlink_to(recorded(episodes=3))
    with pytest.raises(InputError, match="dataset. Choose another --out"):
        run(link)
