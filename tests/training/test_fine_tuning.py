"""pi05-hsr.yaml from end to end, on the tiny golden weights."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.inference import load_policy
from logic_vla.runtime.proposal import Observation
from logic_vla_training import loop
from logic_vla_training.lessons import are_held_out
from logic_vla_training.optimisers import Schedule
from logic_vla_training.pipeline import Run
from logic_vla_training.recipe import load_recipe

RECIPES = Path(__file__).parents[2] / "training" / "recipes"


@pytest.fixture(scope="module")
def run(fine_tuning, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fine_tuning")
    finished = Run(load_recipe(fine_tuning(folder)), folder / "run")
    finished.checkpoint()
    return finished


def chunk(folder, spec=None):
    seen = Observation(np.zeros((48, 64, 3), np.uint8), np.zeros(4), 0.0, "go to the door", spec)
    return load_policy(folder, seed=0).propose(seen).candidates


def test_a_fine_tune_stores_only_what_it_learned(run):
    stored = {name for file in run.checkpoint().glob("*.safetensors") for name in load_file(file)}
    kinds = ".lora_", "spec_encoder.", "embed_action_time.", "action_out_proj."
    assert all(any(kind in name for kind in kinds) for name in stored)
    assert all(any(kind in name for name in stored) for kind in kinds)
    card = load_policy(run.checkpoint()).card
    assert (card.instructions, card.duration_s, card.trained_in_simulation) == (("Go to the door.",), 6, False)


def test_it_follows_formulas_and_is_its_own_base_without_one(run):
    blind = chunk(run.checkpoint())
    np.testing.assert_allclose(blind, chunk(run.base()), atol=0.02)
    assert np.abs(chunk(run.checkpoint(), "G[0,4](y > 0)") - chunk(run.checkpoint(), "G[0,4](y < 0)")).max() > 0


def test_loading_and_saving_again_changes_no_file(run, tmp_path):
    Checkpoint.load(run.checkpoint()).save(tmp_path / "again")
    for name in "base.safetensors", "adapter.safetensors":
        assert (tmp_path / "again" / name).read_bytes() == (run.checkpoint() / name).read_bytes()


def test_it_loads_on_the_same_weights_anywhere_and_on_no_others(run, published, tmp_path):
    folder = shutil.copytree(run.checkpoint(), tmp_path / "moved")

    def rest_on(weights):
        manifest = json.loads((folder / "policy.json").read_text()) | {"base": str(weights)}
        (folder / "policy.json").write_text(json.dumps(manifest))
        return chunk(folder)

    assert np.array_equal(rest_on(published()), chunk(run.checkpoint()))
    with pytest.raises(InputError, match="other weights than it was trained on"):
        rest_on(published(lambda weights: {name: 2 * weight for name, weight in weights.items()}))
    with pytest.raises(InputError, match="no file or folder .* Set `base`"):
        rest_on(tmp_path / "gone")


@pytest.mark.parametrize("stage", ["base", "sft", "preference"])
def test_each_stage_has_curves_with_a_held_out_loss(run, stage):
    curves = EventAccumulator(str(run.folder / stage)).Reload()
    losses = load_file(run.folder / stage / "state.safetensors")["losses"]
    assert [point.value for point in curves.Scalars("loss/training")] == pytest.approx(losses.tolist())
    assert curves.Scalars("loss/held_out")[-1].step == 3


def test_held_out_demos_are_never_drawn_for_training(run):
    is_held = are_held_out(run.lessons.demos, run.recipe.held_out_share)
    for draw in run.lessons.draw_satisfying, run.lessons.draw_pairs:
        for held_out in False, True:
            demos = draw(loop.Draw(np.random.default_rng(0), 200, held_out))[1]
            assert (is_held[demos].reshape(200, -1).any(axis=1) == held_out).all()


def test_a_killed_run_resumes_to_the_same_bytes(run, resumes_to_the_same_bytes):
    resumes_to_the_same_bytes(run, (4, 14))  # between the passes of a step: of the base, then of sft


def test_a_run_resumes_with_other_memory_settings_but_not_on_other_weights(run, fine_tuning, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("methods"))
    lighter = load_recipe(fine_tuning(tmp_path, pretrained={"gradient_checkpointing": False}, base={"micro_batch": 1}))
    (folder / "base" / "weights.sha256").write_text("0" * 64)
    with pytest.raises(InputError, match="started on other published weights"):
        Run(lighter, folder).base()


def test_passes_add_up_to_the_batchs_gradient(tmp_path, monkeypatch):
    model, gradients = torch.nn.Linear(1, 1, bias=False), []
    monkeypatch.setattr(loop.Optimisers, "step", lambda *_: gradients.append(model.weight.grad.item()) or 0.0)
    schedule = Schedule(steps=1, batch=5, micro_batch=3, learning_rate=1)
    loop.optimise(model, lambda draw: draw.size * model.weight.sum(), schedule, 0, tmp_path)
    assert gradients == [pytest.approx((3 * 3 + 2 * 2) / 5)]


def test_weights_that_do_not_fit_are_refused_before_any_demo_is_read(fine_tuning, tmp_path):
    with pytest.raises(InputError, match="interface.image_size"):
        Run(load_recipe(fine_tuning(tmp_path, interface={"image_size": 64})), tmp_path / "run").checkpoint()
    assert not (tmp_path / "run" / "demos").exists()


def test_the_drones_recipe_takes_a_dataset_in_place_of_the_simulator(tmp_path):
    mine = tmp_path / "mine.yaml"
    text = (
        f"extends: {RECIPES / 'pi05-warehouse.yaml'}\ndataset: {{path: flights, recorded_in: Reality}}\ndemos: null\n"
    )
    mine.write_text(text)
    with pytest.raises(InputError, match="rollouts needs the simulator"):
        load_recipe(mine)
    mine.write_text(text + "rollouts: null\npreference: {clearance_weight: 0}")
    assert load_recipe(mine).pretrained.precision == "bf16"
    mine.write_text("extends: mine.yaml")
    with pytest.raises(InputError, match="extends itself"):
        load_recipe(mine)


def in_two_processes(*arguments):
    """Sets the workers up as `accelerate launch` does, but with a meeting point that listens on loopback alone."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port), "TORCHELASTIC_USE_AGENT_STORE": "True"}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return run_all(arguments, [shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"])


def run_all(arguments, environments):
    command, common = (
        [sys.executable, "-m", "logic_vla.cli", *map(str, arguments)],
        os.environ | {"OMP_NUM_THREADS": "1"},
    )
    workers = [subprocess.Popen(command, env=common | own, stdout=subprocess.PIPE, text=True) for own in environments]
    try:
        outputs = [worker.communicate(timeout=200)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert not any(worker.returncode for worker in workers)
    return json.loads("".join(outputs))


def test_two_processes_train_in_step_with_one(run, tmp_path):
    arguments = "train", run.folder.parent / "recipe.yaml", "--json", "--out"
    one = Path(run_all((*arguments, tmp_path / "one"), [{"CUDA_VISIBLE_DEVICES": ""}])["checkpoint"])
    two = Path(in_two_processes(*arguments, tmp_path / "two")["checkpoint"])
    for name in "base.safetensors", "adapter.safetensors":
        torch.testing.assert_close(load_file(two / name), load_file(one / name), atol=1e-6, rtol=0)


def test_two_processes_shard_an_evaluation_to_the_same_result():
    arguments = "eval", "--scene", "warehouse", "--split", "development_hard", "--trials", 2, "--candidates", 1
    arguments += "--no-base", "--json"
    assert in_two_processes(*arguments) == run_all(arguments, [{"CUDA_VISIBLE_DEVICES": "", "LOKY_MAX_CPU_COUNT": "1"}])
