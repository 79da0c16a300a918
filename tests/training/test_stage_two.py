import numpy as np
import pytest
import torch

from logic_vla.data.demos import Demos
from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.policy.checkpoint import Checkpoint
from logic_vla.policy.flow import NoisyActions, flow_loss
from logic_vla.policy.transforms import steps_ahead
from logic_vla.runtime.admission import policy_graph
from logic_vla_training.clearance import intrusion_m
from logic_vla_training.maximisation import predicted_flight
from logic_vla_training.preference import both_velocities, frozen_copy, preference_loss

REFERENCE = torch.tensor([[[0.3, 0.5], [0.2, 0.4]]])  # means 0.4 for the satisfying flight, 0.3 for the violating


@pytest.mark.parametrize(
    ("policy", "loss"),
    [
        ([[0.3, 0.5], [0.2, 0.4]], 0.25),  # the reference itself: (0 - 1/2)^2
        ([[0.2, 0.4], [0.3, 0.6]], 0.0),  # q+ = 0.1, q- = -0.15: the margin is 2 x 0.25, the aim
        ([[0.1, 0.3], [0.5, 0.7]], 0.25),  # q+ = 0.2, q- = -0.3: a margin of 1 overshoots by 1/2
        ([[0.4, 0.6], [0.6, 0.7]], 0.3),  # q+ = -0.1, q- = -0.35: the aim again, but the anchor costs 3 x 0.1
        ([[0.6, 0.6], [0.2, 0.2]], 1.81),  # q+ = -0.2, q- = 0.1: (-0.6 - 0.5)^2 + 3 x 0.2
        ([[0.5, 0.3], [0.2, 0.4]], 0.25),  # one window is worse, but the anchor is on the flight's mean
    ],
)
def test_the_loss_is_the_one_worked_by_hand(policy, loss):
    assert preference_loss(torch.tensor([policy]), REFERENCE, 2, 3).item() == pytest.approx(loss, abs=1e-6)


def test_the_gradient_is_the_one_worked_by_hand_and_spares_the_reference():
    policy = torch.tensor([[[0.6, 0.6], [0.2, 0.2]], [[0.1, 0.3], [0.5, 0.7]]], requires_grad=True)
    reference = REFERENCE.repeat(2, 1, 1).requires_grad_()
    preference_loss(policy, reference, 2, 3).backward()
    # By a flight's mean: 2 (1/2 - margin) beta, plus 3 where the anchor holds, and its opposite for the violating one.
    by_flight = torch.tensor([[4.4 + 3, -4.4], [-2, 2]])
    torch.testing.assert_close(policy.grad, by_flight[..., None].expand(2, 2, 2) / 4)
    assert reference.grad is None


def test_the_reference_shares_noise_and_base_and_stays_at_stage_one():
    checkpoint = Checkpoint.load(shipped_checkpoint("lab"))
    network, transforms, rng = checkpoint.network, checkpoint.transforms, np.random.default_rng(0)
    reference = frozen_copy(network)
    shared = {id(weight) for weight in network.parameters()} & {id(weight) for weight in reference.parameters()}
    assert shared == {id(weight) for weight in network.parameters() if not weight.requires_grad}

    specs = [transforms.spec(policy_graph(text)) for text in ("G[0,30](y > 0)", "F[0,20](x > 4)")]
    seen = rng.integers(256, size=(4, 64, 64, 3), dtype=np.uint8), ["Navigate"] * 4, rng.random((4, 4)), np.arange(4)
    inputs, targets = transforms.inputs(*seen, specs, "cpu"), torch.randn(4, 30, 8)
    torch.manual_seed(0)
    noisy = NoisyActions.draw(network, targets, 2)
    before, theirs = map(noisy.loss, both_velocities(network, reference, inputs, noisy))
    torch.testing.assert_close(before, theirs)

    torch.manual_seed(0)
    one_formula_a_window = transforms.inputs(*seen, [specs[0], specs[0], specs[1], specs[1]], "cpu")
    torch.testing.assert_close(before, flow_loss(network, network.prefix(*one_formula_a_window), targets, 2))

    before.mean().backward()
    torch.optim.SGD([weight for weight in network.parameters() if weight.requires_grad], lr=0.01).step()
    after, theirs_after = map(noisy.loss, both_velocities(network, reference, inputs, noisy))
    assert torch.equal(theirs_after, theirs) and not torch.allclose(after, before)


def test_a_predicted_flight_is_the_history_then_the_chunk_then_the_look_ahead():
    transforms = Checkpoint.load(shipped_checkpoint("lab")).transforms
    line = np.arange(301)[:, None] * [0.01, 0.002, 0, 0.001]
    offsets = line[steps_ahead(transforms.card)].reshape(1, 30, 8)
    flight = predicted_flight(transforms, transforms.targets(offsets, 8), line[:41], line[40], 301)
    np.testing.assert_allclose(flight[0], line, atol=1e-4)


@pytest.mark.parametrize(
    ("predicted_y", "demo_y", "intrusion"),
    [(1.0, 1.2, 0), (0.6, 1.2, 0.2), (0.6, 0.6, 0), (0.5, 0.6, 0.1), (0.2, 1.2, 0.6)],
)
def test_intrusion_is_the_clearance_lost_beside_the_labs_table(predicted_y, demo_y, intrusion):
    transforms, poses = Checkpoint.load(shipped_checkpoint("lab")).transforms, np.array([[1.6, 1.0, 0, 0]])
    demos = Demos.one("", 0, poses, [0], poses, [np.zeros((1, 1, 3))])
    actions = (transforms.targets(np.tile([0, y - 1.0, 0, 0], (1, 30, 2)), 8) for y in (predicted_y, demo_y))
    found = intrusion_m(transforms, demos, np.array([0]), *actions, clearance_m=0.5)  # the table's edge is y = 0.3
    assert found.item() == pytest.approx(intrusion, abs=1e-5)
