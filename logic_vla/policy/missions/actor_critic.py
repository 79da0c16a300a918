"""The network that picks a heading and values the state, from the retina's sites and a task vector."""

import functools

import torch
from torch import Tensor, nn

from logic_vla.policy.missions.grounders import ink
from logic_vla.policy.missions.retina import Retina

LOOKS, MAPS = 6, 4  # learned features of a site; the maps that the task mixes from them


class ActorCritic(nn.Module):
    """The task chooses how each site's features mix into maps, and every heading reads the maps with the same weights.

    So what it learns of one symbol or one direction serves the others, which saves most of the frames.
    """

    def __init__(self, retina: Retina, read_task: nn.Module, task_width: int, sector_width: int, width: int) -> None:
        """`read_task` turns a task vector into LOOKS x MAPS mixing weights."""
        super().__init__()
        headings, sector_sites = retina.sectors.shape
        self._sectors = torch.from_numpy(retina.sectors.ravel())
        self._turns = (torch.arange(headings) - torch.arange(headings)[:, None]).ravel() % headings
        self.look = nn.Sequential(_Dense(retina.shape[1], 16), _Dense(16, LOOKS, is_last=True))
        self.read_task = read_task
        self.sector = _Dense(sector_sites * MAPS, sector_width)
        self.around = _Dense(headings * sector_width, width)
        self.choose = nn.Sequential(_Dense(width, width), _Dense(width, 1, is_last=True))
        self.value = nn.Sequential(_Dense(width + task_width, 64), _Dense(64, 1, is_last=True))
        for layer in (*self.look, self.sector, self.around):
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def forward(self, sites: Tensor, tasks: Tensor) -> tuple[Tensor, Tensor]:
        """Each heading's logit, and the value. Inside, the batch is the last axis, which halves the time."""
        count, sector, width = len(sites), self.sector, self.around.out_features
        looks = self.look(ink(sites.permute(2, 1, 0).contiguous()).flatten(1)).view(LOOKS, -1, 1, count)
        mixes = self.read_task(tasks).T.contiguous().view(LOOKS, MAPS, count)
        maps = functools.reduce(torch.add, map(torch.mul, looks, mixes))
        seen = maps.index_select(0, self._sectors).view(-1, sector.in_features, count)
        headings = len(seen)
        sectors = torch.baddbmm(sector.bias[:, None], sector.weight.expand(headings, -1, -1), seen).relu_()
        # A convolution round the circle of headings, as one matrix.
        turned = self.around.weight.view(width, headings, -1).index_select(1, self._turns).view(width * headings, -1)
        hidden = ((turned @ sectors.view(-1, count)).view(width, -1) + self.around.bias[:, None]).relu_()
        summary = torch.cat([hidden.view(width, headings, count).mean(dim=1), tasks.T])
        return self.choose(hidden).view(headings, count).T, self.value(summary)[0]


class _Dense(nn.Linear):
    """On (features, batch), with a ReLU unless it is the last."""

    def __init__(self, inputs: int, outputs: int, is_last: bool = False) -> None:
        super().__init__(inputs, outputs)
        self._is_last = is_last

    def forward(self, columns: Tensor) -> Tensor:
        result = torch.addmm(self.bias[:, None], self.weight, columns)
        return result if self._is_last else result.relu_()
