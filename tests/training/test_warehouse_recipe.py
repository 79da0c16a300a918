import shutil

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.data.poses import pose_signals
from logic_vla.errors import InputError
from logic_vla.policy.inference import load_policy
from logic_vla.runtime.proposal import Observation
from logic_vla_training.methods import METHODS
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe


@pytest.fixture(scope="module")
def run(tiny_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("warehouse")
    finished = Run(load_recipe(tiny_recipe("warehouse", folder)), folder / "run")
    finished.checkpoint()
    return finished


def test_a_run_killed_in_every_stage_matches_an_unbroken_one(run, resumes_to_the_same_bytes):
    assert resumes_to_the_same_bytes(run, (4, 8, 12, 16, 20)) == 16 + 5  # no step that was saved is taken again


def test_a_run_killed_before_its_shards_and_bank_were_saved_makes_the_same_ones(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("*.npz"))
    again = Run(run.recipe, folder).lessons
    assert np.array_equal(again.demos.frame_image, run.lessons.demos.frame_image)
    assert np.array_equal(again.bank.texts, run.lessons.bank.texts)


def test_region_formulas_need_an_encoder_that_reads_regions(tiny_recipe, tmp_path):
    recipe = load_recipe(tiny_recipe("warehouse", tmp_path, adapter={"encoder": {"tokens": 8}}))
    with pytest.raises(InputError, match="adapter.encoder.regions: true"):
        Run(recipe, tmp_path / "run")


def test_an_extending_recipe_drops_a_stage_with_null(tiny_recipe, tmp_path):
    (tmp_path / "child.yaml").write_text(f"extends: {tiny_recipe('warehouse', tmp_path).name}\npreference: null")
    assert load_recipe(tmp_path / "child.yaml").preference is None


def test_every_method_gives_a_policy_of_its_own(run):
    regions = {"forklift": run.scene.regions["forklift"]}
    chunks = set()
    for method in METHODS:
        spec = None if method == "base" else "G[0,8](dist(forklift) > 3)"
        seen = Observation(np.zeros((64, 64, 3), np.uint8), np.ones(4), 0.0, "Fly to the humanoid", spec, regions)
        chunks.add(load_policy(run.checkpoint(method), seed=0).propose(seen).candidates.tobytes())
    assert len(chunks) == len(METHODS)
    with pytest.raises(InputError, match="Did you mean 'smooth-1x'"):
        run.checkpoint("smooth1x")


def test_a_pair_is_of_one_task_and_start_and_is_split_by_its_formula(run):
    lessons, demos = run.lessons, run.lessons.demos
    assert len(lessons.pairs) > 20
    for formula, pairs in lessons.pairs.items():
        margins = stl.robustness(lessons.formula(formula), pose_signals(demos.poses[pairs]), 0.1)
        assert (margins[:, 0] >= run.recipe.bank.least_margin - 1e-6).all() and (margins[:, 1] < 0).all()
        assert len(set(demos.tasks[pairs].flat)) == len(set(demos.layouts[pairs].flat)) == 1
        assert np.linalg.norm(np.diff(demos.poses[pairs, 0, :3], axis=1), axis=-1).max() <= run.recipe.bank.start_gap_m


def test_collect_and_bank_count_what_the_run_holds(run, logic_vla, tmp_path):
    arguments = run.folder.parent / "recipe.yaml", "--out", shutil.copytree(run.folder, tmp_path / "run"), "--json"
    collected, banked = logic_vla("collect", *arguments).json, logic_vla("bank", *arguments).json
    assert (collected["scripted_demos"], collected["layouts"]) == (180, 14)
    assert banked["formula_groups"] == len(run.lessons.bank.texts)
    assert 0 < banked["pairs"] <= banked["satisfying_demos"]
