"""The two task grammars of "Grounding LTL Tasks in Sub-Symbolic RL Environments", and each scene's sets of them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from logic_vla import ltl
from logic_vla.errors import InputError, choices_hint
from logic_vla.ltl.table import Mission

Grammar = Literal["ordered", "avoidance"]

_EITHER_SHARE = 0.25  # of a partially ordered task's steps, which take either of two symbols
_FIRST_TASKS, _NEW_SHARE = 1000, 0.1  # a pool draws that many, and then one for this share of the episodes


@dataclass(frozen=True)
class TaskSet:
    """A task is some sequences, which may be interleaved. Both ranges include their ends."""

    grammar: Grammar
    sequences: tuple[int, int]
    length: tuple[int, int]
    distinct: bool = False  # whether each step of a sequence is one symbol, and a new one

    def draw(self, symbols: Sequence[str], rng: random.Random) -> Mission:
        """No sequence of a task can stand in another's way, so each is a part with a machine of its own."""
        allowed = ltl.TRUE
        if self.grammar == "avoidance":
            avoided = rng.choice(symbols)
            allowed, symbols = ltl.negation(ltl.symbol(avoided)), [name for name in symbols if name != avoided]
        return tuple(self._sequence(symbols, allowed, rng) for _ in range(rng.randint(*self.sequences)))

    def _sequence(self, symbols: Sequence[str], allowed: ltl.Formula, rng: random.Random) -> ltl.Formula:
        """Neighbouring steps share no symbol, or one visit would do for both."""
        formula, step = ltl.TRUE, list[str]()
        for _ in range(rng.randint(*self.length)):
            is_either = self.grammar == "ordered" and not self.distinct and rng.random() < _EITHER_SHARE
            step = rng.sample([name for name in symbols if name not in step], 1 + is_either)
            symbols = [name for name in symbols if not (self.distinct and name in step)]
            formula = ltl.until(allowed, ltl.all_of([ltl.any_of(map(ltl.symbol, step)), formula]))
        return formula


class TaskPool:
    """Tasks to train on. Building a machine costs as much as playing an episode, so most tasks are played again."""

    def __init__(self, sets: Sequence[TaskSet], symbols: Sequence[str], seed: float) -> None:
        self.most_parts = max(each.sequences[1] for each in sets)
        self._sets, self._symbols, self._rng = sets, symbols, random.Random(seed)
        self._tasks: list[Mission] = []

    def take(self, count: int) -> list[Mission]:
        rng = self._rng
        for _ in range(count):
            if len(self._tasks) < _FIRST_TASKS or rng.random() < _NEW_SHARE:
                self._tasks.append(rng.choice(self._sets).draw(self._symbols, rng))
        return rng.choices(self._tasks, k=count)


def _sets(grammar: Grammar, sequences: int, length: int, more_sequences: int, more_length: int) -> dict[str, TaskSet]:
    return {
        grammar: TaskSet(grammar, (1, sequences), (1, length)),
        f"{grammar}+depth": TaskSet(grammar, (1, sequences), (more_length, more_length)),
        f"{grammar}+conjunction": TaskSet(grammar, (more_sequences, more_sequences), (1, length)),
    }


TASK_SETS = {
    "gridworld": _sets("ordered", 4, 5, 12, 15) | _sets("avoidance", 2, 3, 3, 5),
    "flatworld": _sets("ordered", 1, 3, 2, 4) | _sets("avoidance", 1, 2, 2, 3),
    "warehouse": {
        "three-stop": TaskSet("ordered", (1, 1), (3, 3), distinct=True),
        "three-stop+avoidance": TaskSet("avoidance", (1, 1), (3, 3), distinct=True),
    },
}


def draw_missions(scene: str, name: str, symbols: Sequence[str], count: int, seed: int) -> list[Mission]:
    if name not in TASK_SETS[scene]:
        raise InputError(f"The {scene} has no task set {name!r}. {choices_hint(name, TASK_SETS[scene])}")
    rng = random.Random(f"{name} {seed}")
    return [TASK_SETS[scene][name].draw(symbols, rng) for _ in range(count)]
