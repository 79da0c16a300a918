import itertools

import numpy as np
import pytest
import torch

from logic_vla import ltl
from logic_vla_training.missions.grounding import is_informative
from logic_vla_training.missions.reward_machines import Experience, reward_chances, reward_loss


def machine(text):
    return ltl.moore_machine(ltl.parse(text), "ab", exclusive=True)


def test_the_chances_of_each_reward_are_the_sum_over_all_words():
    machines = [machine("F(a & F b)"), machine("!a U b")]
    letters = torch.randn(4, 2, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).softmax(-1)
    expected = np.zeros((4, 2, 3))
    for (number, one), word in itertools.product(enumerate(machines), itertools.product(range(3), repeat=4)):
        rewards = np.array(one.run(one.letters[index] for index in word))
        expected[range(4), number, rewards + 1] += letters[range(4), number, word].prod().item()
    np.testing.assert_allclose(reward_chances(letters, machines), expected, atol=1e-12)


def test_rewards_alone_teach_which_picture_is_which_symbol():
    rng, pictures, episodes = np.random.default_rng(0), np.eye(3, dtype=np.float32)[[2, 0, 1]], []
    for one in [machine("!a U b"), machine("!b U a"), machine("F(b & F a)")] * 10:
        word = rng.integers(3, size=12)
        rewards = one.run(one.letters[index] for index in word)
        length = next((step + 1 for step, reward in enumerate(rewards) if reward), len(word))
        episodes.append(Experience(pictures[word[:length]], one, rewards[length - 1]))
    grounder = torch.nn.Linear(3, 3, bias=False)
    torch.nn.init.zeros_(grounder.weight)
    optimiser = torch.optim.Adam(grounder.parameters(), 0.3)
    for _ in range(40):
        optimiser.zero_grad()
        reward_loss(grounder, episodes).backward()
        optimiser.step()
    assert (grounder(torch.from_numpy(pictures)).softmax(-1).diagonal() > 0.95).all()


@pytest.mark.parametrize(("reward", "claimed", "kept"), [(1, False, 1), (-1, False, 1), (0, True, 1), (0, False, 0)])
def test_the_filter_keeps_episodes_that_ended_or_were_thought_to(reward, claimed, kept):
    assert is_informative(reward, claimed) == kept
