import numpy as np
import pytest
import torch

from logic_vla import stl
from logic_vla.policy.smooth import smooth_robustness

TEXTS = [
    "G[0,3] F[1,5] G[0,2](x > 0.3) or not F[2,6](y < x^2)",
    "G[0,2](x > -1 U[1,4] y > 0)",
    "not (x < 1 U y > 1)",
    "F[0,9](x > 0 S[1,3] y > 0) -> G(once[0,2](x > 0) or prev(y > 0))",
    "F(H(x > -2) and true) iff X(abs(x - y) < 1)",
    "G[0,5](dist(table) > 0.2) and F[0,7] inside(table)",
]
FORMULAS = [stl.parse(text, {"table": stl.Box((-1, -1), (0.5, 0.5))}) for text in TEXTS]


def noise(*shape):
    return torch.from_numpy(np.random.default_rng(0).normal(size=(2, *shape))).requires_grad_()


def test_tends_to_the_exact_robustness():
    x, y = noise(30, 12).detach()
    smooth = smooth_robustness(FORMULAS, {"x": x, "y": y}, period=1, temperature=1e5)
    np.testing.assert_allclose(smooth, stl.robustness(FORMULAS, {"x": x, "y": y}, period=1), atol=1e-3)


def test_gradients_are_the_finite_differences():
    assert torch.autograd.gradcheck(lambda s: smooth_robustness(FORMULAS, {"x": s[0], "y": s[1]}, 1), noise(2, 12))


def test_a_window_is_one_log_sum_exp():
    value = smooth_robustness([stl.parse("G[0,1] F[0,160](x > 0)")], {"x": torch.full((162,), -0.3)}, period=1)
    assert value.item() == pytest.approx(-0.3 + (np.log(161) - np.log(2)) / 10)


def test_refuses_a_short_trace():
    with pytest.raises(stl.SignalError, match="too short"):
        smooth_robustness([stl.parse("F[0,5](x > 0)")], {"x": torch.zeros(5)}, period=1)
