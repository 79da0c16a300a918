import numpy as np
import pytest

from logic_vla.data.demos import Demos
from logic_vla.data.images import letterbox
from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.transforms import demo_actions, prompt_text


@pytest.fixture(scope="module")
def transforms():
    return Checkpoint.load(shipped_checkpoint("lab")).transforms


def test_prompt_is_pi05s():
    assert prompt_text(" pick_up\nthe Cup ", [-1, 0, 255]) == "Task: pick up the Cup, State: -1 0 255;\nAction: "


def test_state_bins_saturate_as_openpis_do(transforms):
    scale = transforms.normalisation.state
    state = np.array(scale.centre) + np.array(scale.half_span) * [-1.5, 1.5, 0.001, 0.501, -0.999]
    tokens = transforms.tokens(transforms.card.instructions, state[None, :4], state[4:])
    words = [transforms.tokenizer.id_to_token(token) for token in tokens[0].tolist()]
    assert words[-6:-1] == ["-1", "255", "128", "192", "0"]
    assert "<unk>" not in words


def actions_at(card, poses, step):
    return demo_actions(card, Demos.one("", 0, poses, [step], poses[[step]], [np.zeros((1, 1, 3))]), np.array([0]))


def test_targets_turn_back_into_the_demos_future(transforms):
    steps = np.arange(301)
    poses = np.column_stack([0.01 * steps, np.sin(steps / 50), 0 * steps, 0.002 * steps])
    actions = actions_at(transforms.card, poses, 100)
    proposal = transforms.proposal(transforms.targets(actions, 32), poses[100])
    np.testing.assert_allclose(proposal.candidates[0], poses[101:131], atol=1e-5)
    np.testing.assert_allclose(proposal.lookahead[0], poses[np.minimum(np.arange(110, 401, 10), 300)], atol=1e-5)


def test_yaw_offsets_take_the_short_way_round(transforms):
    poses = np.array([[0, 0, 0, 3.1], [0, 0, 0, -3.1]])
    assert actions_at(transforms.card, poses, 0)[0, 0, 3] == pytest.approx(2 * np.pi - 6.2)


def test_letterbox_centres_on_black_and_is_idempotent():
    square = letterbox(np.full((480, 640, 3), (200, 100, 50), np.uint8), 64)
    assert (square[8:56] == (200, 100, 50)).all()
    assert not square[:8].any() and not square[56:].any()
    assert np.array_equal(letterbox(square, 64), square)
