"""Low-rank adapters on pi0.5's backbone and action expert."""

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear, LoraLayer
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn
from transformers import PI05ForConditionalGeneration

_FOLD_BELOW = 6  # a layer's weights for each of its adapter's; at the usual ranks, every full-size layer is above


class LoraRanks(BaseModel, frozen=True, extra="forbid"):
    backbone: PositiveInt = 16
    expert: PositiveInt = 32


class _FoldingLinear(Linear):
    """Adds a narrow layer's adapter to its weights, which costs less than two more products with every token."""

    def forward(self, x: Tensor) -> Tensor:
        (down, up), base = adapter_factors(self), self.base_layer
        if base.weight.numel() > _FOLD_BELOW * (down.numel() + up.numel()):
            return super().forward(x)
        return nn.functional.linear(x, _adapted(self), base.bias)


def adapter_factors(layer: nn.Linear | Linear) -> tuple[Tensor, Tensor]:
    """Down and up, whose product the adapter adds to the weight. A layer without one gives factors of rank 0."""
    if isinstance(layer, LoraLayer):
        return layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return layer.weight[:0].float(), layer.weight[:, :0].float()


def _adapted(layer: nn.Linear | Linear) -> Tensor:
    down, up = adapter_factors(layer)
    return layer.weight.to(torch.float32, copy=True).addmm_(up, down)  # autocast leaves an in-place product alone


@torch.no_grad()
def merged_weight(layer: nn.Linear | Linear) -> Tensor:
    """In the layer's own precision.

    Rounding to the nearest bfloat16 would undo every change under half a step, which is most of a lightly trained
    adapter. So the rounding is dithered, with a fixed and even pattern: each change then survives on average.
    """
    if not isinstance(layer, LoraLayer):
        return layer.weight.detach()
    weight = _adapted(layer)
    if layer.weight.dtype == torch.bfloat16:
        rows, columns = (torch.arange(size, dtype=torch.int32, device=weight.device) for size in weight.shape)
        dither = (rows[:, None] * 49471 + columns * 37345).bitwise_and_(0xFFFF)
        weight.view(torch.int32).add_(dither).bitwise_and_(~0xFFFF)
    return weight.to(layer.weight.dtype)


def add_adapters(pi05: PI05ForConditionalGeneration, ranks: LoraRanks) -> None:
    """Adapts every attention and MLP projection of both Gemmas, with alpha equal to rank, and freezes the rest."""
    last = pi05.config.dit_config.num_hidden_layers - 1
    expert = {r"dit\.layers\..*": ranks.expert}
    config = LoraConfig(
        r=ranks.backbone,
        lora_alpha=ranks.backbone,
        rank_pattern=expert,
        alpha_pattern=expert,
        target_modules=r".*\.(language_model|dit)\.layers\..*_proj",
        # The expert reads only the keys and values of the last backbone layer; the rest of it gets no gradient.
        exclude_modules=rf".*\.language_model\.layers\.{last}\..*\.(q|o|gate|up|down)_proj",
    )
    config._register_custom_module({nn.Linear: _FoldingLinear})
    inject_adapter_in_model(config, pi05)
    for weight in pi05.parameters():
        if weight.requires_grad:  # peft gives it the base's precision, in which small steps would be lost
            weight.data = weight.data.float()


def merge_adapters(pi05: PI05ForConditionalGeneration) -> None:
    """Makes the adapters part of the weights for good, which leaves room for new ones."""
    for name, layer in list(pi05.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.base_layer.weight.data = merged_weight(layer)
            pi05.set_submodule(name, layer.base_layer)
    del pi05.peft_config
