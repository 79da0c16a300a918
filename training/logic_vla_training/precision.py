"""bfloat16 where there is hardware for it. Without, its products take tens of times as long as float32's."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def mixed_precision(device: torch.device, has_bfloat16_weights: bool = False) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16_weights or has_bfloat16(device))


def optimiser_precision(device: torch.device) -> AbstractContextManager[Any]:
    """torch's Muon orthogonalises in bfloat16 on any device, and has no option for it."""
    return nullcontext() if has_bfloat16(device) else _Float32Instead()


class _Float32Instead(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.bfloat16:
            return args[0].to(torch.float32, copy=True)
        return function(*args, **(kwargs or {}))
