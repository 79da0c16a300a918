"""Moore machines that read a run and output +1 once it must satisfy a formula, -1 once it cannot, and otherwise 0."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.formula import FALSE, TRUE, Formula, is_co_safe, is_safe, symbols_of
from logic_vla.ltl.progression import Letter, TooLarge, progress

MAX_TRANSITIONS = 200_000


@dataclass(frozen=True, eq=False)
class MooreMachine:
    """State 0 is the start. States whose output is not 0 are merged, one of each sign, and absorb."""

    letters: tuple[Letter, ...]
    transitions: NDArray[np.int32]  # (states, letters)
    outputs: NDArray[np.int8]  # (states,)
    formulas: tuple[Formula, ...]  # what is left to do in each state

    def run(self, word: Iterable[Letter]) -> list[int]:
        """The output after each letter."""
        state, outputs = 0, []
        for letter in word:
            state = self.transitions[state, self.letters.index(letter)]
            outputs.append(int(self.outputs[state]))
        return outputs


def alphabet(symbols: Sequence[str], exclusive: bool) -> tuple[Letter, ...]:
    """If `exclusive`, each symbol alone and then none. Otherwise every subset: letter i holds those of i's bits."""
    if exclusive:
        return (*(frozenset([name]) for name in symbols), frozenset())
    if 2 ** len(symbols) > MAX_TRANSITIONS:
        raise TooLarge(f"The formula has {len(symbols)} symbols; the limit is {MAX_TRANSITIONS.bit_length() - 1}.")
    return tuple(
        frozenset(name for bit, name in enumerate(symbols) if index >> bit & 1) for index in range(2 ** len(symbols))
    )


def moore_machine(
    formula: Formula, symbols: Sequence[str] | None = None, *, exclusive: bool, max_transitions: int = MAX_TRANSITIONS
) -> MooreMachine:
    """`exclusive` says that at most one symbol holds at a time. `symbols` default to the formula's, sorted.

    An output other than 0 is always right. It also comes at the earliest step if the formula is safe or co-safe.
    """
    letters = alphabet(symbols_of(formula) if symbols is None else symbols, exclusive)
    formulas, transitions = _explore(formula, letters, max_transitions)
    satisfied = np.array([state is TRUE for state in formulas])
    violated = np.array([state is FALSE for state in formulas])
    good, bad = _leads_to(satisfied, transitions, surely=True), _leads_to(violated, transitions, surely=True)
    if not (can_pass := _leads_to(satisfied, transitions, surely=False)).all():
        bad |= [not can and is_co_safe(state) for can, state in zip(can_pass, formulas, strict=True)]
    if not is_co_safe(formula):
        can_fail = _leads_to(violated, transitions, surely=False)
        good |= [not can and is_safe(state) for can, state in zip(can_fail, formulas, strict=True)]
    good, bad = _leads_to(good, transitions, surely=True), _leads_to(bad, transitions, surely=True)

    merged = np.where(good, good.argmax(), np.where(bad, bad.argmax(), np.arange(len(formulas))))
    kept, renumbered = np.unique(merged, return_inverse=True)
    return MooreMachine(
        letters,
        renumbered[transitions[kept]].astype(np.int32),
        (good.astype(np.int8) - bad)[kept],
        tuple(TRUE if good[state] else FALSE if bad[state] else formulas[state] for state in kept),
    )


def steps_to_pass(machine: MooreMachine) -> NDArray[np.intp]:
    """For each state, the fewest letters that lead to the output +1. It is 0 too where none do."""
    reached, steps = machine.outputs == 1, np.zeros(len(machine.outputs), np.intp)
    for count in itertools.count(1):
        if not (nearer := reached[machine.transitions].any(axis=1) & ~reached).any():
            break
        steps[nearer], reached = count, reached | nearer
    return steps


def _explore(formula: Formula, letters: Sequence[Letter], limit: int) -> tuple[list[Formula], NDArray[np.intp]]:
    formulas, numbers, targets = [formula], {formula: 0}, []
    for state in formulas:
        if len(formulas) * len(letters) > limit:
            raise TooLarge(f"The formula's machine is too large; the limit is {limit:,} transitions.")
        for letter in letters:
            number = numbers.setdefault(successor := progress(state, letter), len(formulas))
            if number == len(formulas):
                formulas.append(successor)
            targets.append(number)
    return formulas, np.array(targets).reshape(len(formulas), len(letters))


def _leads_to(goal: NDArray[np.bool_], transitions: NDArray[np.intp], surely: bool) -> NDArray[np.bool_]:
    """The states from which every run, or some run, meets `goal`."""
    while True:
        wider = goal | (goal[transitions].all(axis=1) if surely else goal[transitions].any(axis=1))
        if wider.sum() == goal.sum():
            return wider
        goal = wider
