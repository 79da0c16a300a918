"""What a bank teaches: each formula's clearly satisfying demos, and its pairs of a satisfying and a violating one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logic_vla import stl
from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla.policy.transforms import Spec, Transforms
from logic_vla.runtime.admission import policy_graph
from logic_vla.stl.graph import SyntaxGraph
from logic_vla_sim.scenes import get_scene
from logic_vla_training.bank import Bank
from logic_vla_training.bank_settings import BankSettings
from logic_vla_training.loop import Draw

Indices = NDArray[np.int64]

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def are_held_out(demos: Demos, share: float) -> NDArray[np.bool_]:
    """Evenly spread, and the same demos in every stage, even after more have joined."""
    return (np.arange(1, len(demos.poses) + 1) * _GOLDEN_RATIO) % 1 < share


@dataclass(frozen=True)
class Lessons:
    scene: str
    demos: Demos
    bank: Bank
    settings: BankSettings
    held_out_share: float = 0.0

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

    @property
    def has_held_out(self) -> bool:
        return bool(self._examples[True].formulas.size)

    @property
    def has_held_out_pairs(self) -> bool:
        return bool(self._pair_examples[True].formulas.size)

    def draw_satisfying(self, draw: Draw) -> tuple[Indices, Indices]:
        return self._examples[draw.held_out].drawn(draw)

    def draw_pairs(self, draw: Draw) -> tuple[Indices, Indices]:
        return self._pair_examples[draw.held_out].drawn(draw)

    @cached_property
    def _examples(self) -> dict[bool, "_Examples"]:
        return self._split(dict(enumerate(self.satisfying)))

    @cached_property
    def _pair_examples(self) -> dict[bool, "_Examples"]:
        return self._split(self.pairs)

    def _split(self, by_formula: dict[int, Indices]) -> dict[bool, "_Examples"]:
        """By whether they are held out, as a pair is if either of its demos is."""
        is_held = are_held_out(self.demos, self.held_out_share)
        held = {formula: is_held[some].reshape(len(some), -1).any(axis=1) for formula, some in by_formula.items()}
        split = {
            side: _Examples(
                {formula: by_formula[formula][mask == side] for formula, mask in held.items() if np.any(mask == side)}
            )
            for side in (False, True)
        }
        if by_formula and not split[False].by_formula:
            raise InputError("Every example is held out. Lower held_out_share, or record more demos.")
        return split

    def _regions(self, formula: int) -> stl.Regions:
        scene = get_scene(self.scene, int(self.demos.layouts[self.members[formula][0]]))
        return self.settings.with_regions(scene.regions)


@dataclass(frozen=True)
class _Examples:
    by_formula: dict[int, Indices]  # demos, or pairs of them

    @cached_property
    def formulas(self) -> Indices:
        return np.array(list(self.by_formula), np.int64)

    def drawn(self, draw: Draw) -> tuple[Indices, Indices]:
        """Formulas, then an example for each, so that rare behaviours are taught as much as common ones."""
        formulas = draw.rng.choice(self.formulas, draw.size)
        return formulas, np.array([draw.rng.choice(self.by_formula[formula]) for formula in formulas])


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
