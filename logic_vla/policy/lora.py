"""Low-rank adapters on pi0.5's backbone and action expert."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear, LoraLayer
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn
from transformers import PI05ForConditionalGeneration

_FOLD_BELOW = 6  # a layer's weights for each of its adapter's; every full-size layer but the expert's k and v is above


class LoraRanks(BaseModel, frozen=True, extra="forbid"):
    backbone: PositiveInt = 16
    expert: PositiveInt = 32


class _FoldingLinear(Linear):
    """Adds a narrow layer's adapter to its weights, which costs less than two more products with every token."""

    def forward(self, x: Tensor) -> Tensor:
        down, up, base = self.lora_A["default"].weight, self.lora_B["default"].weight, self.base_layer
        if self.disable_adapters or base.weight.numel() > _FOLD_BELOW * (down.numel() + up.numel()):
            return super().forward(x)
        return nn.functional.linear(x, merged_weight(self), base.bias)


def merged_weight(layer: nn.Linear | Linear, adapted: bool = True) -> Tensor:
    """A linear layer's weight, plus its adapter if it has one and `adapted` asks for it."""
    weight = layer.weight
    if not (adapted and isinstance(layer, LoraLayer)):
        return weight
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    with torch.autocast(weight.device.type, enabled=False):
        return torch.addmm(weight.to(up.dtype), up, down, alpha=layer.scaling["default"]).to(weight.dtype)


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


@contextmanager
def adapters_disabled(model: nn.Module) -> Iterator[None]:
    """Inside the block the model is its base again."""
    layers = [module for module in model.modules() if isinstance(module, LoraLayer)]
    for layer in layers:
        layer.enable_adapters(False)
    try:
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)
