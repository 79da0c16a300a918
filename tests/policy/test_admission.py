import pytest

from logic_vla import stl
from logic_vla.errors import InputError
from logic_vla.runtime.admission import admit, formula_experience, policy_graph
from logic_vla.runtime.card import PolicyCard

TASK = "Navigate to the cabinets."
LEARNED = "G[0,30](1 < x < 2 -> y > 1)", "F[0,20](x > 5 and y < -1)"
CARD = PolicyCard(
    scene="lab",
    trained_in_simulation=True,
    instructions=(TASK,),
    frame="",
    camera="",
    image_size=64,
    period_s=0.1,
    chunk_length=30,
    lookahead_stride=10,
    duration_s=30,
    formulas=formula_experience(map(policy_graph, LEARNED)),
)


@pytest.mark.parametrize("task", [TASK, "navigate to the cabinets", "  NAVIGATE  to the_cabinets!\n"])
@pytest.mark.parametrize("spec", [None, "F[0,9]G[0,3](abs(y) < 0.77)", "G(not (x > 1.5 and y < 0))"])
def test_new_spellings_structures_and_thresholds_are_ordinary(task, spec):
    assert admit(CARD, task, spec) == []


@pytest.mark.parametrize(
    ("task", "spec", "cause"),
    [
        ("Navigate to the kitchen.", None, "does not know the instruction .* Did you mean 'Navigate to the cabinets.'"),
        ("Do not navigate to the cabinets.", None, "does not know the instruction"),
        ("", None, "does not know the instruction"),
        (TASK, "G[0,30](y > )", "column 13"),
        (TASK, "G[0,30](Yaw > 0)", "no signal 'Yaw'. Did you mean 'yaw'"),
        (TASK, "G[0,30](z < 1)", "never learned the signal 'z'"),
        (TASK, "(y > 0) U[0,9] (x > 2)", "never learned the operator 'until'"),
        (TASK, "G[0,9](once[0,1](x > 2))", "never learned the operator 'once'"),
        (TASK, "G[0,9](x + y > 2)", "never learned a comparison of several signals"),
        (TASK, "G[0,9](x * x > 2)", "never learned arithmetic that is not linear"),
        (TASK, "F[0,9](x == 2)", "never learned the comparison =="),
        (TASK, "G[0,9](x > 1 or true)", "always true"),
    ],
)
def test_what_was_never_learned_is_refused(task, spec, cause):
    with pytest.raises(InputError, match=cause):
        admit(CARD, task, spec)


def test_a_blind_policy_takes_no_formula():
    with pytest.raises(InputError, match="STL-blind"):
        admit(CARD.model_copy(update={"formulas": None}), TASK, "x > 0")


def test_far_values_draw_warnings():
    threshold, bound = admit(CARD, TASK, "F[0,120](x > 46)")
    assert "46 on x" in threshold and "1 to 5" in threshold
    assert "120 s" in bound


def test_a_region_far_from_the_training_space_draws_a_warning():
    learned = CARD.formulas.model_copy(update={"thresholds": CARD.formulas.thresholds | {"dist": (0.1, 5)}})
    card, regions = (
        CARD.model_copy(update={"formulas": learned}),
        {"near": stl.Ball((2, 0), 1), "far": stl.Ball((99, 0), 1)},
    )
    [warning] = admit(card, TASK, "G[0,9](dist(near) > 1 and dist(far) > 1)", regions)
    assert "'far'" in warning
