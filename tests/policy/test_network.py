from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.policy.encoder import EncoderSize, SpecEncoder, batch_graphs, graph_tensors
from logic_vla.policy.flow import flow_loss, sample_actions
from logic_vla.policy.lora import LoraRanks, adapters_disabled, add_adapters
from logic_vla.policy.network import VlaNetwork
from logic_vla.runtime.admission import policy_graph

# A tiny random pi0.5 under lerobot's names, with lerobot 0.6.1's output for the inputs beside it.
GOLDEN = load_file(Path(__file__).with_name("pi05-tiny-golden.safetensors"))
PIXELS, TOKENS, NOISE = GOLDEN["io.img"], GOLDEN["io.tok"], GOLDEN["io.noise"]


def graphs(*specs):
    return batch_graphs([graph_tensors(policy_graph(spec), [2.5, 0, 0, 0, 15], [2.5, 1, 1, 1, 15]) for spec in specs])


@pytest.fixture
def network(tmp_path):
    gemma = {"model_type": "gemma", "num_hidden_layers": 3, "intermediate_size": 128, "vocab_size": 1000}
    gemma |= {"num_attention_heads": 8, "num_key_value_heads": 1, "head_dim": 16}
    vision = {"model_type": "siglip_vision_model", "hidden_size": 32, "intermediate_size": 64, "patch_size": 14}
    vision |= {"num_hidden_layers": 2, "num_attention_heads": 4, "image_size": 224, "vision_use_head": False}
    vlm = {"model_type": "paligemma", "text_config": gemma | {"hidden_size": 64}, "vision_config": vision}
    config = PI05Config(vlm_config=vlm | {"projection_dim": 64}, dit_config=gemma | {"hidden_size": 32}, chunk_size=30)
    save_file(
        {key: value for key, value in GOLDEN.items() if not key.startswith("io.")}, tmp_path / "model.safetensors"
    )
    pi05, loading = PI05ForConditionalGeneration.from_pretrained(
        tmp_path, config=config, attn_implementation="eager", output_loading_info=True
    )
    assert not loading["missing_keys"]
    torch.manual_seed(0)
    network = VlaNetwork(pi05)
    network.spec_encoder = SpecEncoder(EncoderSize(width=32), 64)
    return network


@torch.no_grad()
def sample(network, tokens=TOKENS, spec=None):
    return sample_actions(network, network.prefix(PIXELS, tokens, spec and graphs(spec)), NOISE)


def test_sampler_matches_lerobot(network):
    torch.testing.assert_close(sample(network), GOLDEN["io.out"], atol=1e-4, rtol=0)


def test_padding_changes_nothing_even_before_spec_tokens(network):
    unpadded = TOKENS[:, : int((TOKENS != 0).sum())]
    assert unpadded.shape != TOKENS.shape
    torch.testing.assert_close(sample(network, spec="x > 1"), sample(network, unpadded, "x > 1"), atol=1e-4, rtol=0)


def test_the_formula_reaches_the_actions(network):
    assert (sample(network, spec="G[0,9](y > 0)") - sample(network, spec="F[0,9](y < 0)")).abs().max() > 1e-4


def test_flow_loss_is_transformers_own(network):
    actions = torch.randn(1, 30, 32)
    torch.manual_seed(1)
    ours = flow_loss(network, network.prefix(PIXELS, TOKENS), actions, draws=1)
    image_token = network.pi05.config.vlm_config.image_token_id
    tokens = torch.nn.functional.pad(TOKENS, (256, 0), value=image_token)
    torch.manual_seed(1)
    theirs = network.pi05(
        input_ids=tokens,
        pixel_values=PIXELS[:, None],
        pixel_attention_mask=torch.ones(1, 1, dtype=torch.bool),
        attention_mask=(tokens != 0).long(),
        actions=actions,
    ).loss
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-4)


def test_adapters_have_the_papers_ranks_and_all_get_gradients(network):
    add_adapters(network.pi05, LoraRanks())
    flow_loss(network, network.prefix(PIXELS, TOKENS, graphs("x > 1")), torch.randn(1, 30, 32), 2).sum().backward()
    trained = {name: weight for name, weight in network.pi05.named_parameters() if weight.requires_grad}
    assert all(".lora_" in name and "vision" not in name for name in trained)
    assert {(".dit." in name, len(weight)) for name, weight in trained.items() if "lora_A" in name} == {
        (False, 16),
        (True, 32),
    }
    assert all(weight.grad.abs().sum() > 0 for name, weight in trained.items() if "lora_B" in name)


def test_disabling_the_adapters_gives_the_base(network):
    base = sample(network)
    add_adapters(network.pi05, LoraRanks())
    for name, weight in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    with adapters_disabled(network):
        assert torch.equal(sample(network), base)
    assert not torch.allclose(sample(network), base, atol=1e-3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("F[0,5](x > 1) and G[0,5](y > 0)", "G[0,5](x > 1) and F[0,5](y > 0)"),
        ("(x > 1) U[0,5] (y > 0)", "(y > 0) U[0,5] (x > 1)"),
        ("F[0,5]G[0,2](x > 1)", "G[0,5]F[0,2](x > 1)"),
        ("F[0,22](x > 4.6)", "F[0,26](x > 4.6)"),
        ("F[0,1]G[0,1]" * 5 + "(y > 0)", "F[0,1]G[0,1]" * 5 + "(y < 0)"),
    ],
)
def test_an_untrained_encoder_tells_formulas_apart(first, second):
    torch.manual_seed(0)
    one, other = SpecEncoder(EncoderSize(), 64)(graphs(first, second))
    assert (one - other).abs().max() > 0.01


def test_a_formulas_tokens_do_not_depend_on_its_batch():
    encoder = SpecEncoder(EncoderSize(), 64)
    specs = "x > 1", "G[0,30](1.3 < x < 1.9 -> y > 0) and F(x > 4)", "(y > 0) U[0,5] F[0,1](x > 2)"
    torch.testing.assert_close(encoder(graphs(*specs)), torch.cat([encoder(graphs(spec)) for spec in specs]))
