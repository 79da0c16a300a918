"""A linear layer's weights, laid out for the device that multiplies by them."""

import torch
from torch import Tensor
from torch.nn import functional

_USUAL_ROWS = 480


class Projection:
    """On a processor it uses oneDNN as torch.compile does: on AMD's that is twice as fast as the default."""

    def __init__(self, weight: Tensor) -> None:
        self._is_packed = weight.is_cpu and torch.backends.mkldnn.is_available()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS) if self._is_packed else weight

    def __call__(self, rows: Tensor) -> Tensor:
        if self._is_packed:
            return torch.ops.mkldnn._linear_pointwise(rows, self._weight, None, "none", [], "")
        return functional.linear(rows, self._weight)

    def with_gelu(self, rows: Tensor) -> Tensor:
        if self._is_packed:
            return torch.ops.mkldnn._linear_pointwise(rows, self._weight, None, "gelu", [], "tanh")
        return functional.gelu(self(rows), approximate="tanh")
