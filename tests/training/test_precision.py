import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from logic_vla_training import precision
from logic_vla_training.optimisers import Optimisers


class Dtypes(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.seen |= {argument.dtype for argument in args if isinstance(argument, torch.Tensor)}
        return function(*args, **(kwargs or {}))


def test_muon_takes_the_same_step_and_no_bfloat16_without_the_hardware(monkeypatch):
    steps = []
    for has_hardware in True, False:
        monkeypatch.setattr(precision, "has_bfloat16", lambda device, has=has_hardware: has)
        torch.manual_seed(0)
        layer, dtypes = torch.nn.Linear(32, 48, bias=False), Dtypes()
        before, layer.weight.grad, dtypes.seen = layer.weight.detach().clone(), torch.randn(48, 32), set()
        with dtypes:
            Optimisers(layer, "muon").step(0.1)
        assert (torch.bfloat16 in dtypes.seen) == has_hardware
        steps.append(layer.weight.detach() - before)
    assert ((steps[0] - steps[1]).norm() / steps[0].norm()).item() == pytest.approx(0, abs=0.05)
