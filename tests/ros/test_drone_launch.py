"""The simulated drone, flown by a tiny untrained policy that reads `dist` and whose waypoints all lead upwards."""

import numpy as np
import pytest

from logic_vla.policy.checkpoint import Adapter, Checkpoint
from logic_vla.policy.encoder import EncoderSize
from logic_vla.policy.lora import LoraRanks
from logic_vla.policy.nano import NanoSize, nano_network, nano_tokenizer
from logic_vla.policy.transforms import ACTION_DIMENSIONS, STATE_DIMENSIONS, Normalisation, Scale, Transforms
from logic_vla.runtime.card import FormulaExperience, PolicyCard
from logic_vla_sim.warehouse.layout import get_layout

TASK = "Fly to the forklift."
CARD = PolicyCard(
    scene="warehouse",
    trained_in_simulation=True,
    instructions=(TASK,),
    frame="the warehouse's",
    camera="the gimbal's",
    image_size=32,
    period_s=0.1,
    chunk_length=30,
    lookahead_stride=1,
    duration_s=2.5,
    formulas=FormulaExperience(operators=("always", "and", ">"), thresholds={"dist": (0, 5)}, latest_bound_s=2.5),
)


def save_climbing_policy(folder):
    """The normalisation holds the climb, and leaves the random weights a fraction of a millimetre."""
    climb = np.zeros((CARD.chunk_length, ACTION_DIMENSIONS))
    climb[:, 2] = climb[:, 6] = 0.4 * np.minimum(CARD.period_s * np.arange(1, CARD.chunk_length + 1), 2)
    normalisation = Normalisation(
        state=Scale(centre=[0] * STATE_DIMENSIONS, half_span=[10] * STATE_DIMENSIONS),
        actions=Scale(centre=climb.ravel(), half_span=[1e-5] * climb.size),
    )
    tokenizer = nano_tokenizer(CARD.instructions)
    network = nano_network(CARD, tokenizer, NanoSize(width=16, layers=2, vision_width=32, vision_layers=1))
    checkpoint = Checkpoint("nano", network, Transforms(CARD, normalisation, tokenizer), recipe={})
    checkpoint.add_adapter(Adapter(ranks=LoraRanks(backbone=1, expert=1), encoder=EncoderSize(width=16, regions=True)))
    checkpoint.save(folder)


def test_the_drone_climbs_and_a_formula_about_its_layouts_forklift_gets_a_verdict(launch, tmp_path):
    save_climbing_policy(tmp_path / "policy")
    with launch("drone", sim="true", layout="3", checkpoint=str(tmp_path / "policy")) as stack:
        stack.until(lambda: "Waiting for a task." in stack.log("prompt") and stack.poses)
        result = stack.wait(stack.send(TASK, "G[0,2](dist(forklift) > 3)").get_result_async()).result
        assert (result.outcome, result.verdict) == ("completed", "satisfied"), stack.log()

    points = np.array([(p.x, p.y, p.z) for p in (pose.pose.pose.position for pose in stack.poses)])
    layout = get_layout(3)
    assert np.linalg.norm(points[0] - layout.hover) < 0.6
    assert points[-1, 2] - points[0, 2] > 0.4
    forklift = layout.targets["forklift"]
    nearest_m = np.linalg.norm(points - np.clip(points, forklift.low, forklift.high), axis=1).min()
    assert result.upper == pytest.approx(nearest_m - 3, abs=0.2)
