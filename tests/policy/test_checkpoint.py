import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.inference import load_policy
from logic_vla.runtime.proposal import Observation


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped_checkpoint("lab"), tmp_path / "copy")


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "policy.json").read_text())
    edit(manifest)
    (folder / "policy.json").write_text(json.dumps(manifest))


def edit_weights(folder, edit):
    """Keeps the hash right, as another program that wrote the checkpoint would."""
    path = folder / "base.safetensors"
    weights = {key: weight.clone() for key, weight in load_file(path).items()}
    edit(weights)
    save_file(weights, path)
    edit_manifest(folder, lambda m: m["sha256"].update({path.name: hashlib.sha256(path.read_bytes()).hexdigest()}))


def test_saving_and_loading_keeps_the_policy(folder, tmp_path):
    Checkpoint.load(folder).save(tmp_path / "again")
    for spec in None, "G[0,30](y > -0.3)":
        observation = Observation(np.zeros((48, 64, 3), np.uint8), np.zeros(4), 0.0, "navigate to the cabinets", spec)
        first, second = (load_policy(path, seed=3).propose(observation, 2) for path in (folder, tmp_path / "again"))
        assert first.candidates.shape == first.lookahead.shape == (2, 30, 4)
        assert np.array_equal(first.candidates, second.candidates)


@pytest.mark.parametrize("scene", ["lab", "warehouse"])
def test_the_shipped_checkpoint_is_small(scene):
    assert sum(path.stat().st_size for path in shipped_checkpoint(scene).iterdir()) < 10e6


BIAS = "action_out_proj.bias"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda f: (f / "policy.json").unlink(), "has no policy.json"),
        (lambda f: (f / "policy.json").write_text("{"), "policy.json is not JSON"),
        (lambda f: (f / "policy.json").write_text("[]"), "policy.json"),
        (lambda f: (f / "adapter.safetensors").unlink(), "adapter.safetensors is missing"),
        (lambda f: (f / "base.safetensors").write_bytes(b"version https://git-lfs"), "base.safetensors is damaged"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "tokenizer.json is damaged"),
        (lambda f: edit_manifest(f, lambda m: m.update(format_version=99)), "format version is 99"),
        (lambda f: edit_manifest(f, lambda m: m.pop("normalisation")), "normalisation: Field required"),
        (lambda f: edit_manifest(f, lambda m: m["card"].update(chunk_length=50)), "chunk length"),
        (lambda f: edit_manifest(f, lambda m: m.update(adapter=None)), "both an adapter"),
        (lambda f: edit_manifest(f, lambda m: m["adapter"]["ranks"].update(expert=8)), "has shape"),
        (lambda f: edit_weights(f, lambda w: w.pop(BIAS)), f"lacks tensor {BIAS}"),
        (lambda f: edit_weights(f, lambda w: w.update(stray=torch.ones(1))), "unknown tensor stray"),
        (lambda f: edit_weights(f, lambda w: w[BIAS].fill_(float("nan"))), "not finite"),
    ],
)
def test_a_broken_checkpoint_is_refused_with_its_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=f"Cannot load the checkpoint .*{cause}"):
        load_policy(folder)
