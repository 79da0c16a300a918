import math

import pytest

from logic_vla import stl


@pytest.mark.parametrize(
    ("text", "kind", "horizon_s", "is_exact"),
    [
        ("F a | F !a", "finitary", 0, True),
        ("F(x > 0) or F(x < 1)", "finitary", 0, True),
        ("F(x > 0) or F(x < 0)", "guarantee", math.inf, True),
        ("F(x > 1) and F[0,5](x > 2)", "finitary", 5, True),
        ("G(x > 1) and F[0,22](x > 4.6)", "safety", math.inf, True),
        ("G(x > y) and F(y >= x)", "finitary", 0, False),
        ("G(x > 0 -> O[0,3](y > 0))", "safety", math.inf, False),
        ("O[0,1] F[0,2](x > 0) and (G a or F !a)", "finitary", 2, False),
        ("G(a -> F[0.01,0.02] b)", "safety", math.inf, False),
        ("H F(x > 0)", "guarantee", math.inf, False),
    ],
)
def test_class_horizon_and_exactness(text, kind, horizon_s, is_exact):
    assert stl.classification(stl.parse(text)) == (kind, horizon_s, is_exact)


@pytest.mark.parametrize(
    ("text", "bounded"),
    [
        ("G(x > 0) and F[0,40](y > 0)", "G[0,30](x > 0) and F[0,40](y > 0)"),
        ("G(a -> F[0,2] b)", "G[0,28](a -> F[0,2] b)"),
        ("G F a", "G[0,15] F[0,15] a"),
        ("a U[5,inf] H b", "a U[5,30] H b"),
        ("G F[0,50] a", "G[0,1] F[0,50] a"),
    ],
)
def test_the_bounded_form_fits_the_run(text, bounded):
    assert stl.bounded_form(stl.parse(text), 30) == stl.parse(bounded)
