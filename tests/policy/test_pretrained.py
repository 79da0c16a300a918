import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import sentencepiece
import torch
from accelerate import init_empty_weights
from safetensors.torch import load_file, save_file
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.errors import InputError
from logic_vla.policy.dialects import EMBEDDING, stored_names
from logic_vla.policy.pretrained import check_tensors, load_pi05, load_tokenizer, pinned, pretrained_config
from logic_vla.policy.transforms import prompt_text

VLM = "paligemma_with_expert.paligemma"
HEAD, TABLE = f"{VLM}.lm_head.weight", f"{VLM}.model.language_model.embed_tokens.weight"
BIAS = "action_out_proj.bias"


def load(source, precision="fp32"):
    return load_pi05(str(source), pretrained_config(str(source), 30), precision)


def without(*names):
    return lambda weights: {key: value for key, value in weights.items() if key not in names}


def test_every_full_size_name_and_shape_has_its_place():
    shapes = json.loads(Path(__file__).with_name("pi05-keys.json").read_text())
    with init_empty_weights():
        wanted = PI05ForConditionalGeneration(PI05Config()).state_dict()
    check_tensors(wanted, {name: shapes[stored] for name, stored in stored_names(shapes).items()}, "the list")
    assert sum(weight.numel() for weight in wanted.values()) == 3_353_433_872


DIALECTS = {
    "the table stored only as the head": lambda w: without(TABLE)(w) | {HEAD: w[TABLE]},
    "a fine-tune with a stale head": lambda w: {f"model.{k}": v for k, v in (w | {HEAD: 0 * w[TABLE]}).items()},
    "no vision_model": lambda w: {key.replace(".vision_model", ""): value for key, value in w.items()},
    "transformers' own": lambda w: {name: w[stored] for name, stored in stored_names(w).items()},
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_model(published, golden, dialect):
    (first, identity), (second, same) = load(published()), load(published(DIALECTS[dialect]))
    torch.testing.assert_close(first.state_dict(), second.state_dict(), atol=0, rtol=0)
    assert identity == same and torch.equal(second.state_dict()[EMBEDDING], golden[TABLE])


def test_what_transformers_saves_in_shards_loads(published, tmp_path):
    pi05, identity = load(published())
    pi05.save_pretrained(tmp_path, max_shard_size="500KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1 and load(tmp_path)[1] == identity


def test_bf16_keeps_the_identity_and_the_sensitive_parts(published):
    pi05, identity = load(published(lambda w: {key: value.bfloat16() for key, value in w.items()}), "bf16")
    assert identity == load(published())[1] != load(published(lambda w: w | {BIAS: w[BIAS] + 1}))[1]
    kinds = {name: tensor.dtype for name, tensor in [*pi05.named_parameters(), *pi05.named_buffers()]}
    assert kinds[EMBEDDING] == kinds["model.dit.layers.0.mlp.up_proj.weight"] == torch.bfloat16
    assert {kind for name, kind in kinds.items() if "freq" in name or "norm" in name} == {torch.float32}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (without(BIAS), f"lacks tensor {BIAS}"),
        (without(HEAD, TABLE), "lacks tensor .*embed_tokens"),
        (lambda w: w | {"stray": torch.ones(1)}, "unknown tensor stray"),
        (lambda w: w | {BIAS: torch.ones(7)}, r"has shape \[7\], not \[32\]"),
        (lambda w: w | {BIAS: w[BIAS] / 0}, "not finite"),
        (lambda w: w | {BIAS: w[BIAS].to(torch.int8)}, "Quantised"),
        (lambda w: w | {f"model.{BIAS}": w[BIAS] + 1}, "stored twice"),
        (lambda w: w | {"state_proj.weight": torch.ones(1)}, "pi0's, not pi0.5's"),
    ],
)
def test_bad_weights_are_refused_with_their_cause(published, edit, cause):
    with pytest.raises(InputError, match=cause):
        load(published(edit))


def test_a_folder_without_weights_to_read_is_refused(tmp_path):
    for make, cause in [
        (lambda: None, "no model.safetensors"),
        ((tmp_path / "params").mkdir, "JAX"),
        (lambda: (tmp_path / "model.safetensors").write_text("version https://git-lfs"), "Cannot load pi0.5"),
    ]:
        make()
        with pytest.raises(InputError, match=cause):
            load(tmp_path)
    with pytest.raises(InputError, match="no file or folder"):
        load(tmp_path / "absent")


def test_a_hub_name_fetches_the_weights_and_not_the_statistics_beside_them(published, monkeypatch):
    folder, asked = published(), []
    save_file({"mean": torch.ones(1)}, folder / "policy_preprocessor_step_2_normalizer.safetensors")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name) or folder)
    assert torch.equal(load("someone/pi05")[0].state_dict()[BIAS], load_file(folder / "model.safetensors")[BIAS])
    assert set(asked) == {"someone/pi05"} and pinned("someone/pi05@main") == f"someone/pi05@{folder.name}"


def test_the_tokenizer_gives_sentencepieces_tokens_from_either_file(published, tmp_path):
    folder, text = published(), prompt_text("Fly to the café's_door", [-1, 255, 7])
    config, model = pretrained_config(str(folder), 30), folder / "paligemma_tokenizer.model"
    expected = sentencepiece.SentencePieceProcessor(str(model)).encode(text, add_bos=True)
    (tmp_path / "link.model").symlink_to(shutil.copy(model, tmp_path / "blob"))
    converted = load_tokenizer(str(tmp_path / "link.model"), config)
    converted.save(str(tmp_path / "tokenizer.json"))
    assert converted.encode(text).ids == load_tokenizer(str(tmp_path), config).encode(text).ids == expected
    shutil.copy(folder / "config.json", tmp_path / "tokenizer.json")
    with pytest.raises(InputError, match="no tokenizer.json"):
        load_tokenizer(str(tmp_path), config)
