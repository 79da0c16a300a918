import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logic_vla import stl
from logic_vla.policy.encoder import graph_tensors
from logic_vla.policy.spelling import spelled
from logic_vla.runtime.admission import policy_graph
from logic_vla.stl.canonical import NoCanonicalForm, canonical
from logic_vla.stl.graph import NodeKind, syntax_graph

LEFT_OF_TABLE = "G[0,30](1.3 < x < 1.9 -> y > 0)"

PREDICATES = st.builds(
    "{} {} {}".format,
    st.sampled_from(["x", "y", "-x", "abs(y)", "1 - 2 * y", "x / 2 + 1", "abs(x - 1)", "1", "x - x"]),
    st.sampled_from(["<", "<=", ">", ">="]),
    st.sampled_from(["-1", "0", "1", "0.5"]),
)
FORMULAS = st.recursive(
    PREDICATES | st.sampled_from(["true", "false"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(["not ", "G[0,2]", "F[1,2]"]), inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or", "->", "U[0,2]"]), inner)
    ),
    max_leaves=7,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(FORMULAS)
def test_the_canonical_form_holds_on_the_same_traces(text):
    formula = stl.parse(text)
    try:
        rewritten = canonical(formula)
    except NoCanonicalForm as error:
        assert "negated until" in str(error)
        return
    for x, y in np.random.default_rng(0).integers(-4, 5, (6, 2, 40)) / 2:  # halves, so that ties are common
        signals = {"x": x, "y": y}
        assert stl.judge(rewritten, signals, 1.0).verdict == stl.judge(formula, signals, 1.0).verdict


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (LEFT_OF_TABLE, "always[0:30]((x < 1.9 && x > 1.3) implies (0 < y))"),
        (LEFT_OF_TABLE, "G[0,30](y >= 0 or x < 1.3 or x > 1.9)"),
        (LEFT_OF_TABLE, "not F[0,30](x > 1.3 and x < 1.9 and y < 0)"),
        ("G[0,9](x > 1 -> 0 < y < 1)", "G[0,9](x > 1 -> y < 1) and G[0,9](x > 1 -> y > 0)"),
        ("G[0,9](abs(y - 1) < 0.5)", "G[0,9](y > 0.5) and G[0,9](y < 1.5)"),
        ("F[0,9](x > 4)", "true U[0,9] (2 * x - 8 > 0)"),
    ],
)
def test_spellings_share_one_graph(one, other):
    assert sorted(map(repr, syntax_graph(stl.parse(one)))) == sorted(map(repr, syntax_graph(stl.parse(other))))


def test_the_graph_of_an_until():
    root, until, left, right = syntax_graph(stl.parse("(y > 0.5) U[1,9] (x < 2)"))
    assert (root.kind, root.parent, root.height) == (NodeKind.AND, None, 2)
    assert (until.kind, until.parent, until.window_s) == (NodeKind.UNTIL, 0, (1, 9))
    assert (left.kind, left.signal, left.threshold, left.holds_until) == (NodeKind.ABOVE, "y", 0.5, True)
    assert (right.kind, right.signal, right.parent, right.holds_until) == (NodeKind.BELOW, "x", 1, False)


REGIONS = {"pad": stl.Box((1, 2, 0), (2, 4, 1)), "post": stl.Ball((3, 1), 0.5), "mast": stl.Box((3, 1), (3, 1))}


def features(spec):
    return graph_tensors(policy_graph(spec, REGIONS), [7, 0, 2, 0, 8], [7, 7, 2, 1, 8]).x


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("G[0,8](dist(pad) > 3)", "not F[0,8](2 * dist(pad) <= 6)"),
        ("G[0,8](dist(pad) > 3)", "G[0,8](inside(pad) < -3)"),
        ("G[0,8](dist(post) > 1)", "G[0,8](dist(mast) > 1.5)"),
    ],
)
def test_region_formulas_that_say_the_same_look_the_same(first, second):
    assert features(first).equal(features(second))


def test_the_region_the_side_and_the_distance_all_show():
    specs = "G(dist(pad) > 3)", "G(dist(post) > 3)", "G(dist(pad) < 3)", "G(dist(pad) > 2)", "G(x > 3)"
    assert len({features(spec).numpy().tobytes() for spec in specs}) == len(specs)


def test_a_formula_in_words_keeps_its_signs_and_its_grouping():
    graph = policy_graph("(G[0,8](dist(pad) > 3) or F[2,12](y < -1.25)) and F(z > 2)", REGIONS)
    assert spelled(graph) == (
        "eventually from zero to inf z above two and open always from zero to eight dist pad above three "
        "or eventually from two to one two y below minus one point two five close"
    )
