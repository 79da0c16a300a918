"""Linear layers for sampling, with their weights laid out for the device that multiplies by them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from logic_vla.errors import InputError

_USUAL_ROWS = 480
_LEAST_CUDA_ROWS = 24  # of an int8 product


class Projection(nn.Module):
    """Computes in its weight's precision."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self._weight, self._bias, self.dtype = weight, bias, weight.dtype

    def forward(self, rows: Tensor) -> Tensor:
        return functional.linear(rows.to(self.dtype), self._weight, self._bias)

    def with_gelu(self, rows: Tensor) -> Tensor:
        return functional.gelu(self(rows), approximate="tanh")


class _Packed(Projection):
    """Through oneDNN, as torch.compile does it. On AMD's processors that is up to twice as fast as the default."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__(torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS), bias)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows.to(self.dtype), self._weight, self._bias, "none", [], "")

    def with_gelu(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows.to(self.dtype), self._weight, self._bias, "gelu", [], "tanh")


class _Int8(Projection):
    """Each row of the weight and of the input has a scale of its own, so nothing needs calibrating."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        if weight.is_cpu and not torch.cpu.get_capabilities().get("avx512_vnni"):
            raise InputError("int8 needs a GPU, or a processor with AVX-512 VNNI; on this one it would be slower.")
        steps, self._scales = _quantised(weight)
        super().__init__(steps.T.contiguous() if weight.is_cpu else steps.T, bias)
        self.dtype = weight.dtype

    def forward(self, rows: Tensor) -> Tensor:
        steps, scales = _quantised(rows.flatten(0, -2))
        if steps.is_cuda and len(steps) < _LEAST_CUDA_ROWS:
            steps = functional.pad(steps, (0, 0, 0, _LEAST_CUDA_ROWS - len(steps)))
        product = (torch._int_mm(steps, self._weight)[: len(scales)] * scales).mul_(self._scales.T)
        return (
            (product if self._bias is None else product.add_(self._bias)).to(self.dtype).unflatten(0, rows.shape[:-1])
        )


def _quantised(matrix: Tensor) -> tuple[Tensor, Tensor]:
    scales = matrix.abs().amax(dim=1, keepdim=True).float().clamp(min=1e-12) / 127
    return (matrix / scales).round_().to(torch.int8), scales


def projection(weight: Tensor, bias: Tensor | None = None, *, int8: bool = False) -> Projection:
    if int8:
        return _Int8(weight, bias)
    can_pack = weight.is_cpu and torch.backends.mkldnn.is_available()
    if can_pack and (weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        return _Packed(weight, bias)
    return Projection(weight, bias)
