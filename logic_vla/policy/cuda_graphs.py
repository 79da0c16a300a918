"""Replays a function's GPU kernels without Python, which at batch size one takes most of the time."""

from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

_MOST_GRAPHS = 16


class Replayed:
    """Records one graph for each set of shapes and of other arguments. The function must not read a tensor's values."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._graphs: OrderedDict[tuple[Any, ...], tuple[torch.cuda.CUDAGraph, list[Any], Tensor]] = OrderedDict()

    def __call__(self, *arguments: Any) -> Tensor:
        key = tuple((one.shape, one.dtype) if isinstance(one, Tensor) else one for one in arguments)
        if key not in self._graphs:
            self._graphs[key] = self._record(arguments)
        self._graphs.move_to_end(key)
        graph, inputs, output = self._graphs[key]
        if len(self._graphs) > _MOST_GRAPHS:
            self._graphs.popitem(last=False)
        for place, argument in zip(inputs, arguments, strict=True):
            if isinstance(place, Tensor):
                place.copy_(argument)
        graph.replay()
        return output.clone()

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        """One for all recordings, since memory is reused only within a stream."""
        return torch.cuda.Stream()

    def _record(self, arguments: tuple[Any, ...]) -> tuple[torch.cuda.CUDAGraph, list[Any], Tensor]:
        inputs = [one.clone() if isinstance(one, Tensor) else one for one in arguments]
        stream, graph = self._stream, torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # libraries set themselves up in a first run, which must not be recorded
            self._function(*inputs)
        torch.cuda.current_stream().wait_stream(stream)
        # The graphs may share their memory, since they run one at a time and each output is copied at once.
        pool = next((other.pool() for other, _, _ in self._graphs.values()), None)
        with torch.cuda.graph(graph, pool=pool, stream=stream, capture_error_mode="thread_local"):
            output = self._function(*inputs)
        return graph, inputs, output
