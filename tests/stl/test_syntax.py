import contextlib
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logic_vla import stl

_WORDS = (
    "G F U W X H O S Y s_prev rise fall always until not and or xor iff -> <-> && || ! ~ ¬ ◇ □ true ( ( ( ) ) ) [ ] "
    "[0,2] [1:3ms] [2,inf] , : ; \n = == != < <= > ≥ + - * / ^ x x y a 0 1 2.5 1e308 1e-320 abs sqrt pow min dist( r "
    "inside( const float _ { } # /* */ ."
)
WORDS = _WORDS.split(" ")
REGIONS = {"r": stl.Ball((0, 0), 1)}


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("always[0:5](x > 0 && y < 1 || !(z >= 2))", "G[0,5]((x > 0 and y < 1) or not (z >= 2))"),
        ("□[0,5](¬(x ≤ 1) ∧ y ≥ 2 ∨ ◇(z < 0) → x != 1)", "G[0,5](((not x <= 1 and y >= 2) or F z < 0) -> x !== 1)"),
        ("F_[0,5] x > 0 AND ~(y > 0)", "(F[0,5](x > 0)) and (not (y > 0))"),
        ("eventually[300ms,2s] x>.5", "F[0.3,2](x > 0.5)"),
        ("G[0,500ms](x > 0)", "G[0,0.5](x > 0)"),
        ("1 < x <= 2", "1 < x and x <= 2"),
        ("-x^2 > 2^-1", "-(pow(x, 2)) > 0.5"),
        ("historically[0,1](prev x > 0) since (once next y > 0)", "(H[0,1] Y(x > 0)) S (O X(y > 0))"),
        ("x > 0 unless[0,3] y > 0", "G[0,3](x > 0) or (x > 0 U[0,3] y > 0)"),
        ("rise(x > 0)", "x > 0 and prev(not x > 0)"),
        ("x > 0 xor y > 0", "not (x > 0 <-> y > 0)"),
        ("G[0,5] x > 0\n  and F y > 0  # both\n", "G[0,5](x > 0) and F(y > 0)"),
        ("input float x\nconst int T = 3\nfast = x > T + 1\nout = G[0,T](fast);", "G[0,3](x > 4)"),
    ],
)
def test_spellings(typed, plain):
    assert stl.parse(typed) == stl.parse(plain) == stl.parse(str(stl.parse(typed)))


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("", 1, "empty"),
        ("alwys[0,3](x > 0)", 1, "Did you mean 'always'"),
        ("x > 0 adn y > 0", 7, "Did you mean 'and'"),
        ("sqr(x) > 1", 1, "Did you mean 'sqrt'"),
        ("dist(rr) > 1", 6, "Did you mean 'r'"),
        ("x > 0 $", 7, "Unknown character"),
        ("x > 0 \u200b", 7, "Unknown character"),
        ("G[0,3](x > 0", 13, "ends too soon"),
        ("G[3,1](x > 0)", 3, "ends before it starts"),
        ("G[0,3h](x > 0)", 6, "Unknown unit"),
        ("G[1,5000ms](x > 0)", 3, "both bounds a unit"),
        ("G(x = 3)", 5, "'=='"),
        ("G(Y > 0)", 5, "Write y"),
        ("x > 0 -> y > 0 -> z > 0", 16, "parentheses"),
        ("1 < x > 2", 7, "one way"),
        ("x > 1 / 0", 7, "finite"),
        ("x > 0\ny > 0", 5, "Only the last line counts"),
    ],
)
def test_an_error_points_at_its_column(text, column, cause):
    with pytest.raises(stl.FormulaSyntaxError, match=cause) as caught:
        stl.parse(text, REGIONS)
    assert caught.value.column == column


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x > 0 and " * 100_000 + "x > 0", "limit is 20,000"),
        ("not " * 4_000 + "x > 0", "nested too deeply"),
        ("x" + "+x" * 9_000 + " > 0", "nested too deeply"),
        ("a0 = x > 0\n" + "".join(f"a{n + 1} = a{n} and a{n}\n" for n in range(60)), "too large when written out"),
        ("G[0,1e9](x > 0)", "horizon is too long"),
        ("G[0,9e5] F[0,9e5](x > 0)", "10,000,000 samples"),
    ],
    ids=["long", "deep", "deep sum", "doubling", "far", "many samples"],
)
def test_a_formula_past_a_limit_is_refused(text, cause):
    with pytest.raises(stl.FormulaError, match=cause):
        stl.Monitor(stl.parse(text), period=0.1)


def check_formula_or_syntax_error(text):
    try:
        formula = stl.parse(text, REGIONS)
    except stl.FormulaSyntaxError as error:
        assert 0 <= error.offset <= len(text)
        return False
    assert stl.parse(str(formula), REGIONS) == formula, text
    assert stl.in_english(formula).endswith(".")
    with contextlib.suppress(stl.FormulaError):  # a window may hold no sample
        sample = dict.fromkeys(["x", *stl.signal_names(formula)], 1.5)
        status = stl.judge(formula, {name: [value] for name, value in sample.items()}, 1, finished=False)
        assert stl.Monitor(formula, 1).update(sample) == status, text
    return True


def test_mutated_formulas_end_in_formulas_or_syntax_errors(random_formula):
    rng, parsed = random.Random(0), 0
    for _ in range(3000):
        words = random_formula(rng, 2).replace("(", "( ").replace(")", " )").split()
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(words))
            words[place : place + rng.randint(0, 1)] = rng.choices(WORDS, k=rng.randint(0, 2))
        parsed += check_formula_or_syntax_error(rng.choice([" ", " ", ""]).join(words))
    assert 300 < parsed < 2700


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12))
def test_any_text_ends_in_a_formula_or_a_syntax_error(words):
    check_formula_or_syntax_error(" ".join(words))


@pytest.mark.parametrize(
    ("text", "horizon", "kind"),
    [
        ("G[0,8](x > 3) and F[0,0.1] G[0,0.2](z < 1)", 8, "finitary"),
        ("F[0,0.1] G[0,0.2] once(z < 1)", 0.3, "finitary"),
        ("not G(x > 0)", math.inf, "guarantee"),
        ("G(x > 0 -> F[0,2](y > 0))", math.inf, "safety"),
        ("x > 0 W y > 0", math.inf, "safety"),
        ("G F(x > 0)", math.inf, "other"),
        ("F(x > 0) -> F(y > 0)", math.inf, "other"),
    ],
)
def test_horizon_and_class(text, horizon, kind):
    assert (stl.horizon(stl.parse(text)), stl.classify(stl.parse(text))) == (horizon, kind)
