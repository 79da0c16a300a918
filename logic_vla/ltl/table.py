"""The Moore machines of many missions in one table, so that a batch of episodes advances by one look-up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logic_vla.ltl.formula import FALSE, TRUE, Formula
from logic_vla.ltl.moore import alphabet, moore_machine, steps_to_pass
from logic_vla.ltl.operators import all_of

Mission = tuple[Formula, ...]  # parts that must all be done, each followed by a machine of its own
States = NDArray[np.intp]  # (episodes, parts); PASSED fills the places that a mission does not need
Letters = NDArray[np.intp]  # a symbol's index, or one more than the last for none

PASSED, FAILED = 0, 1


class MachineTable:
    """For co-safe missions where at most one symbol holds at a time. It grows as it meets new formulas."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols, self.letters = tuple(symbols), alphabet(symbols, exclusive=True)
        self.formulas = [TRUE, FALSE]
        self.transitions = np.repeat([[PASSED], [FAILED]], len(self.letters), axis=1)
        self.distances = np.zeros(2, np.intp)  # the fewest letters that pass
        self._states = {TRUE: PASSED, FALSE: FAILED}

    def starts(self, missions: Sequence[Mission], width: int) -> States:
        states = np.full((len(missions), width), PASSED)
        for row, mission in zip(states, missions, strict=True):
            row[: len(mission)] = [self._state_of(part) for part in mission]
        return states

    def after(self, states: States, letters: Letters) -> States:
        return self.transitions[states, letters[:, None]]

    def remaining(self, states: Sequence[int]) -> Formula:
        """What one episode has left to do."""
        return all_of([self.formulas[state] for state in states])

    def _state_of(self, formula: Formula) -> int:
        if formula not in self._states:
            machine = moore_machine(formula, self.symbols, exclusive=True)
            new = [number for number, state in enumerate(machine.formulas) if state not in self._states]
            first = len(self.formulas)
            for number in new:
                self._states[machine.formulas[number]] = len(self.formulas)
                self.formulas.append(machine.formulas[number])
            if len(self.formulas) > len(self.distances):
                self.distances = np.resize(self.distances, 2 * len(self.formulas))
                self.transitions = np.resize(self.transitions, (len(self.distances), len(self.letters)))
            states = np.array([self._states[state] for state in machine.formulas])
            self.transitions[first : len(self.formulas)] = states[machine.transitions[new]]
            self.distances[first : len(self.formulas)] = steps_to_pass(machine)[new]
            self._states[formula] = int(states[0])
        return self._states[formula]


def outputs(states: States) -> NDArray[np.intp]:
    """+1 where every part has passed, -1 where one has failed, and otherwise 0."""
    return (states == PASSED).all(axis=-1).astype(np.intp) - (states == FAILED).any(axis=-1)
