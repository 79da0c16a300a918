from pathlib import Path

import pytest
import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file

from logic_vla.policy.encoder import EncoderSize, SpecEncoder, batch_graphs, graph_tensors
from logic_vla.policy.flow import flow_loss, sample_actions
from logic_vla.policy.lora import LoraRanks, adapter_factors, add_adapters, merge_adapters, merged_weight
from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.pretrained import load_pi05, pretrained_config
from logic_vla.policy.tuned import Committed, TunedNetwork
from logic_vla.runtime.admission import policy_graph

# A tiny random pi0.5 under lerobot's names, with lerobot 0.6.1's output for the inputs beside it.
GOLDEN = load_file(Path(__file__).with_name("pi05-tiny-golden.safetensors"))
PIXELS, TOKENS, NOISE = GOLDEN["io.img"], GOLDEN["io.tok"], GOLDEN["io.noise"]


def graphs(*specs):
    return batch_graphs([graph_tensors(policy_graph(spec), [2.5, 0, 0, 0, 15], [2.5, 1, 1, 1, 15]) for spec in specs])


@pytest.fixture
def network(published):
    folder = str(published())
    network = VlaNetwork(load_pi05(folder, pretrained_config(folder, 30), "fp32")[0])
    torch.manual_seed(0)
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


def adapt(network):
    add_adapters(network.pi05, LoraRanks())
    for name, weight in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    return network


def tuned_sample(tuned, spec=None, adapted=True, noise=NOISE[None], committed=None):
    free = Committed(0 * noise[:, :1], noise[:, :1] != noise[:, :1])
    return tuned.sample(PIXELS.to(noise.device), TOKENS.to(noise.device), spec, noise, committed or free, adapted)[0]


def test_the_tuned_path_matches_lerobot(network):
    torch.testing.assert_close(tuned_sample(TunedNetwork(network)), GOLDEN["io.out"], atol=1e-4, rtol=0)


def test_one_tuned_network_is_both_the_adapted_policy_and_its_base(network):
    adapted, spec = sample(adapt(network), spec="x > 1"), network.spec_tokens(graphs("x > 1"))
    assert not torch.allclose(adapted, GOLDEN["io.out"], atol=1e-2)
    tuned = TunedNetwork(network)
    torch.testing.assert_close(tuned_sample(tuned, spec), adapted, atol=1e-4, rtol=0)
    torch.testing.assert_close(tuned_sample(tuned, adapted=False), GOLDEN["io.out"], atol=1e-4, rtol=0)


def test_merged_adapters_give_the_same_and_leave_room_for_new_ones(network):
    adapted = sample(adapt(network))
    merge_adapters(network.pi05)
    add_adapters(network.pi05, LoraRanks(backbone=2, expert=2))
    torch.testing.assert_close(sample(network), adapted, atol=1e-4, rtol=0)


def test_an_adapter_far_smaller_than_bfloat16s_step_survives_merging():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(512, 512, bias=False, dtype=torch.bfloat16))
    layer = inject_adapter_in_model(LoraConfig(r=4, lora_alpha=4, target_modules=["0"]), model)[0]
    down, up = (factor.requires_grad_(False).normal_(std=0.002) for factor in adapter_factors(layer))
    layer.lora_A.float(), layer.lora_B.float()
    wanted, kept = up @ down, merged_weight(layer).float() - layer.weight.float()
    assert (kept * wanted).sum() / wanted.square().sum() == pytest.approx(1, abs=0.05)
    assert ((layer.weight + wanted).bfloat16() == layer.weight).float().mean() > 0.8, "plain rounding would lose it"


def test_candidates_share_a_prefix_and_nothing_else(network):
    noise, tuned = torch.cat([torch.randn_like(NOISE), NOISE])[None], TunedNetwork(network)
    torch.testing.assert_close(tuned_sample(tuned, noise=noise)[1:], GOLDEN["io.out"], atol=1e-4, rtol=0)


def test_committed_actions_come_back_as_given_and_move_the_rest(network):
    mask = torch.zeros(1, 1, 30, 32, dtype=torch.bool)
    mask[:, :, :5, :4] = True
    actions = tuned_sample(TunedNetwork(network), committed=Committed(torch.full(mask.shape, 3.0), mask))
    assert (actions[:, :5, :4] == 3).all() and not torch.allclose(actions[:, 5:], GOLDEN["io.out"][:, 5:], atol=1e-4)


@pytest.mark.parametrize("int8", [False, True])
def test_lower_precision_stays_near(published, int8):
    if int8 and not torch.cpu.get_capabilities().get("avx512_vnni"):
        pytest.skip("this processor has no int8 instructions")
    folder = str(published())
    tuned = TunedNetwork(VlaNetwork(load_pi05(folder, pretrained_config(folder, 30), "bf16")[0]), int8=int8)
    assert 0 < (tuned_sample(tuned) - GOLDEN["io.out"]).norm() / (GOLDEN["io.out"] - NOISE).norm() < 0.03


def test_the_tuned_path_reads_no_values_and_stays_on_its_device(network):
    """A CUDA graph needs both. The meta device has no values, and refuses tensors from elsewhere."""
    tuned = TunedNetwork(adapt(network).to("meta"))
    assert tuned_sample(tuned, adapted=False, noise=NOISE[None].to("meta")).shape == NOISE.shape


def test_recomputing_the_backbone_gives_the_same_gradients(network):
    def gradients(recomputes):
        network.zero_grad()
        network.recomputes = recomputes
        torch.manual_seed(0)
        flow_loss(network, network.prefix(PIXELS, TOKENS, graphs("x > 1")), torch.ones(1, 30, 32), 2).sum().backward()
        return [weight.grad for weight in network.parameters() if weight.requires_grad]

    adapt(network)
    torch.testing.assert_close(gradients(True), gradients(False))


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
