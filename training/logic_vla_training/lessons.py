"""What a bank teaches: each formula's clearly satisfying demos, and its pairs of a satisfying and a violating one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logic_vla import stl
from logic_vla.data.demos import Demos
from logic_vla.policy.transforms import Spec, Transforms
from logic_vla.runtime.admission import policy_graph
from logic_vla.stl.graph import SyntaxGraph
from logic_vla_sim.scenes import get_scene
from logic_vla_training.bank import Bank, BankSettings

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Lessons:
    scene: str
    demos: Demos
    bank: Bank
    settings: BankSettings

    @cached_property
    def members(self) -> list[Indices]:
        """The demos that each formula's labels are for."""
        groups = list(self.demos.groups.values())
        return [groups[group] for group in self.bank.groups]

    @cached_property
    def satisfying(self) -> list[Indices]:
        clear = map(self.settings.clearly_satisfying, self.bank.robustness)
        return [members[columns] for members, columns in zip(self.members, clear, strict=True)]

    @cached_property
    def pairs(self) -> dict[int, Indices]:
        """By formula, (pairs, 2): each clearly satisfying demo, and the violating one that started nearest to it."""
        starts, pairs = self.demos.poses[:, 0, :3], {}
        for formula, (members, good) in enumerate(zip(self.members, self.satisfying, strict=True)):
            bad = members[np.flatnonzero(self.bank.robustness[formula] < 0)]
            if len(bad):
                gaps_m = np.linalg.norm(starts[good, None] - starts[bad], axis=-1)
                if (comparable := gaps_m.min(axis=1) <= self.settings.start_gap_m).any():
                    pairs[formula] = np.column_stack([good, bad[gaps_m.argmin(axis=1)]])[comparable]
        return pairs

    @cached_property
    def graphs(self) -> list[SyntaxGraph]:
        return [policy_graph(text, self._regions(index)) for index, text in enumerate(self.bank.texts.tolist())]

    def formula(self, index: int) -> stl.Formula:
        return stl.parse(str(self.bank.texts[index]), self._regions(index))

    def draw_satisfying(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Formulas, then a demo for each, so that rare behaviours are taught as much as common ones."""
        formulas = rng.integers(len(self.satisfying), size=count)
        return formulas, np.array([rng.choice(self.satisfying[formula]) for formula in formulas])

    def draw_pairs(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        formulas = rng.choice(self._paired, count)
        return formulas, np.array([rng.choice(self.pairs[formula]) for formula in formulas])

    @cached_property
    def _paired(self) -> Indices:
        return np.array(list(self.pairs), np.int64)

    def _regions(self, formula: int) -> stl.Regions:
        return get_scene(self.scene, int(self.demos.layouts[self.members[formula][0]])).regions


@dataclass(frozen=True)
class Specs:
    """The bank's formulas as one policy takes them, each made at its first use."""

    lessons: Lessons
    transforms: Transforms
    _made: dict[int, Spec] = field(default_factory=dict)

    def __getitem__(self, formulas: Indices) -> list[Spec]:
        for formula in set(formulas.tolist()) - self._made.keys():
            self._made[formula] = self.transforms.spec(self.lessons.graphs[formula])
        return [self._made[formula] for formula in formulas.tolist()]
