"""A mission agent for a flat scene: its grounder, how it is told its task, and its policy."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt
from torch import Tensor, nn

from logic_vla.ltl.subgoals import subgoals
from logic_vla.ltl.table import MachineTable, States
from logic_vla.policy.missions.actor_critic import LOOKS, MAPS, ActorCritic
from logic_vla.policy.missions.formula_encoder import WIDTH, FormulaEncoder
from logic_vla.policy.missions.grounders import Confidence, SiteGrounder
from logic_vla.policy.missions.retina import RETINAS, Pixels

Conditioning = Literal["subgoals", "progression"]


class AgentSize(BaseModel, frozen=True, extra="forbid"):
    sector_width: PositiveInt = Field(default=64, le=1024)
    width: PositiveInt = Field(default=32, le=1024)


class AgentCard(BaseModel, frozen=True, extra="forbid"):
    scene: Literal["gridworld", "flatworld"]
    symbols: tuple[str, ...]
    conditioning: Conditioning  # on the machine's next subgoal, or on the progressed formula as the paper has it
    known_labels: bool = False  # the upper bound, which is told the true symbols and has no grounder
    confidence: Confidence = 0.0  # a symbol less likely than this is taken as none
    size: AgentSize = AgentSize()


class Agent(nn.Module):
    def __init__(self, card: AgentCard) -> None:
        super().__init__()
        self.card, self.retina, symbols = card, RETINAS[card.scene], len(card.symbols)
        self.grounder = None if card.known_labels else SiteGrounder(*self.retina.shape, symbols)
        self.encoder = FormulaEncoder(card.symbols) if card.conditioning == "progression" else None
        self.task_width = WIDTH if self.encoder else symbols * MAPS + 2
        read_task = _embedding_reader() if self.encoder else _SubgoalReader(symbols)
        self.policy = ActorCritic(self.retina, read_task, self.task_width, card.size.sector_width, card.size.width)

    @torch.inference_mode()
    def task_vectors(self, table: MachineTable, states: States) -> NDArray[np.floating]:
        if self.encoder:
            return self.encoder([table.remaining(row) for row in states.tolist()]).numpy()
        now = subgoals(table, states)
        then = subgoals(table, table.after(states, now.worth.argmax(axis=1)))
        roles = np.stack([now.reach, now.worth, now.avoid, then.worth], axis=-1)[:, :-1]
        left = table.distances[states]  # which tells the critic how far off the reward is
        return np.column_stack([roles.reshape(len(states), -1), 0.7 ** left.max(axis=1), 0.85 ** left.sum(axis=1)])

    @torch.inference_mode()
    def act(self, sites: Pixels, tasks: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.intp]:
        """Samples a heading for each."""
        logits = self.policy(torch.from_numpy(sites), torch.from_numpy(tasks))[0].numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _embedding_reader() -> nn.Module:
    return nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 64), nn.ReLU(), nn.Linear(64, LOOKS * MAPS))


class _SubgoalReader(nn.Module):
    """Gives each symbol one of the site features, and each of its roles one map. The spare feature shows in all."""

    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.spare = nn.Parameter(torch.zeros((LOOKS - symbols) * MAPS))

    def forward(self, tasks: Tensor) -> Tensor:
        return torch.cat([tasks[:, : LOOKS * MAPS - len(self.spare)], self.spare.expand(len(tasks), -1)], dim=1)
