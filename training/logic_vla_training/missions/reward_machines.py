"""Neural Reward Machines: a mission's Moore machine, run on the grounder's chances so that rewards can train it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from logic_vla.ltl import MooreMachine

_LEAST_CHANCE = 1e-12


class Experience(NamedTuple):
    """All that a grounder learns from. The reward is the last step's; the earlier ones were 0."""

    frames: NDArray[np.uint8]
    machine: MooreMachine
    reward: int


def reward_loss(grounder: nn.Module, episodes: Sequence[Experience]) -> Tensor:
    """The cross-entropy of the predicted rewards, summed over an episode's steps and averaged over episodes."""
    lengths = torch.tensor([len(episode.frames) for episode in episodes])
    logits = grounder(torch.from_numpy(np.concatenate([episode.frames for episode in episodes])))
    letters = nn.utils.rnn.pad_sequence(list(logits.float().softmax(-1).split(lengths.tolist())))
    predicted = reward_chances(letters, [episode.machine for episode in episodes])
    step = torch.arange(len(letters))[:, None]
    rewards = torch.tensor([episode.reward for episode in episodes]) * (step == lengths - 1)
    chances = predicted.gather(2, rewards[..., None] + 1).squeeze(2)
    return -(chances[step < lengths] + _LEAST_CHANCE).log().sum() / len(episodes)


def reward_chances(letters: Tensor, machines: Sequence[MooreMachine]) -> Tensor:
    """(steps, episodes, letters) chances give those of the rewards -1, 0 and +1, as (steps, episodes, 3).

    q'[j] is the sum of q[i] p[a] over the states i and letters a that lead to j. All the machines' states stand in one
    row, so a large machine costs the small ones nothing.
    """
    sizes = [len(machine.outputs) for machine in machines]
    firsts, owners = np.cumsum([0, *sizes[:-1]]), torch.from_numpy(np.repeat(np.arange(len(machines)), sizes))
    targets = torch.from_numpy(
        np.concatenate([first + machine.transitions for first, machine in zip(firsts, machines, strict=True)]).ravel()
    )
    nothing, history = letters.new_zeros(sum(sizes)), []
    states = nothing.index_fill(0, torch.from_numpy(firsts), 1)
    for chances in letters.index_select(1, owners):
        states = nothing.scatter_add(0, targets, (states[:, None] * chances).ravel())
        history.append(states)
    slots = 3 * owners + torch.from_numpy(np.concatenate([machine.outputs for machine in machines])) + 1
    totals = letters.new_zeros(len(letters), 3 * len(machines)).index_add(1, slots, torch.stack(history))
    return totals.view(len(letters), -1, 3)
