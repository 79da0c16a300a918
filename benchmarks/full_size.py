"""Time and memory of the 3.35 B model on a GPU, with random weights: one camera, 32 text tokens, a chunk of 30."""

from collections.abc import Callable

import torch
from timing import best_of, duration, print_table
from transformers import PI05Config, PI05ForConditionalGeneration

from logic_vla.policy.encoder import EncoderSize, SpecEncoder, batch_graphs, graph_tensors
from logic_vla.policy.flow import flow_loss, sample_actions
from logic_vla.policy.lora import LoraRanks, add_adapters
from logic_vla.policy.network import VlaNetwork
from logic_vla.runtime.admission import policy_graph

GRAPH = graph_tensors(policy_graph("G[0,8](z > 2) and F[0,12](x > 6)"), [7, 0, 2, 0, 8], [7, 7, 2, 1, 8])


def row(name: str, work: Callable[[], object]) -> list[str]:
    def finished() -> None:
        work()
        torch.cuda.synchronize()

    finished()
    torch.cuda.reset_peak_memory_stats()
    seconds, _ = best_of(finished, repeats=5)
    return [name, duration(seconds), f"{torch.cuda.max_memory_allocated() / 2**30:.1f} GiB"]


def observations(batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.rand(batch, 3, 224, 224, device="cuda"), torch.randint(1, 1000, (batch, 32), device="cuda")


@torch.no_grad()
def their_chunk(pi05: PI05ForConditionalGeneration) -> None:
    pixels, tokens = observations(1)
    tokens = torch.nn.functional.pad(tokens, (256, 0), value=pi05.config.vlm_config.image_token_id)
    cameras = torch.ones(1, 1, dtype=torch.bool, device="cuda")
    pi05.sample_actions(
        tokens, pixels[:, None].bfloat16(), attention_mask=torch.ones_like(tokens), pixel_attention_mask=cameras
    )


@torch.no_grad()
def our_chunk(network: VlaNetwork, candidates: int) -> None:
    with torch.autocast("cuda", torch.bfloat16):
        prefix = network.prefix(*observations(1), batch_graphs([GRAPH]).cuda()).repeated(candidates)
        sample_actions(network, prefix, torch.randn(candidates, 30, 32, device="cuda"))


def sft_step(network: VlaNetwork, optimiser: torch.optim.Optimizer, batch: int) -> None:
    with torch.autocast("cuda", torch.bfloat16):
        prefix = network.prefix(*observations(batch), batch_graphs([GRAPH] * batch).cuda())
        loss = flow_loss(network, prefix, torch.randn(batch, 30, 32, device="cuda"), draws=1).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def main() -> None:
    with torch.device("cuda"):
        pi05 = PI05ForConditionalGeneration._from_config(PI05Config(chunk_size=30), dtype=torch.bfloat16)
    rows = [row("A chunk from transformers' sampler: no adapters, no formula", lambda: their_chunk(pi05))]
    add_adapters(pi05, LoraRanks())
    network = VlaNetwork(pi05)
    network.spec_encoder = SpecEncoder(EncoderSize(), pi05.config.vlm_config.text_config.hidden_size).cuda()
    rows += [row(f"A chunk of ours, candidates: {n}", lambda n=n: our_chunk(network, n)) for n in (1, 16)]
    optimiser = torch.optim.AdamW([weight for weight in network.parameters() if weight.requires_grad], fused=True)
    rows += [row(f"An SFT step, batch {n}", lambda n=n: sft_step(network, optimiser, n)) for n in (1, 8, 32)]
    print_table(f"Full size in bfloat16, {torch.cuda.get_device_name()}", ["", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    main()
