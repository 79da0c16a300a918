import random

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.stl.cross_check import NotComparable, rtamt_robustness

rtamt = pytest.importorskip("rtamt")


@pytest.mark.parametrize("seed", range(3))
def test_nested_formulas_agree_with_rtamts_reading_of_the_same_text(seed, random_formula, random_signals):
    """`iff` is left out: rtamt scores it as an equality of numbers, whose sign is not its truth."""
    rng, compared = random.Random(seed), 0
    for _ in range(60):
        text, signals = random_formula(rng, 3, "not and or -> G F U X H O S Y s_prev"), random_signals(rng, 40)
        specification = rtamt.StlDiscreteTimeOfflineSpecification()
        for name in signals:
            specification.declare_var(name, "float")
        specification.spec = text
        specification.parse()
        theirs = specification.evaluate({"time": list(range(40)), **{n: s.tolist() for n, s in signals.items()}})
        lower, upper = stl.robustness_signal(stl.parse(text), signals, 1)
        known = (lower == upper) & (np.arange(40) < 28)  # later, rtamt may have cut a window short
        assert lower[known].tolist() == np.array(theirs)[known, 1].tolist(), text
        compared += known.sum()
    assert compared > 1200


@pytest.mark.parametrize(
    "text",
    [
        "G[0,0.3](x - y + 1 > -0.5) iff F[0.1,0.25](inside(r))",
        "x > -9 U[0.2,inf] min(x, y)^2 != 1e-7",
        "true and ¬(x / 2 > y)",
    ],
)
def test_the_cross_check_translates_what_rtamt_lacks(text):
    formula, rng = stl.parse(text, {"r": stl.Box((-1, -1), (1, 2))}), np.random.default_rng(0)
    signals = {name: rng.normal(size=9) for name in "xy"}
    assert rtamt_robustness(formula, signals, 0.1) == pytest.approx(stl.robustness(formula, signals, 0.1))


@pytest.mark.parametrize("values", [[1, 2], [1, np.nan, 2]])
def test_the_cross_check_declines_what_rtamt_would_pad(values):
    with pytest.raises(NotComparable):
        rtamt_robustness(stl.parse("G[0,2](x > 0)"), {"x": values}, 1)
