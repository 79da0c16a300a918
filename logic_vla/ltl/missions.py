"""Reads a mission that a person wrote, and refuses one that no agent could finish."""

from collections.abc import Sequence

from logic_vla.errors import choices_hint
from logic_vla.ltl.formula import conjuncts, is_co_safe, symbols_of
from logic_vla.ltl.moore import moore_machine
from logic_vla.ltl.parser import parse
from logic_vla.ltl.progression import TooLarge
from logic_vla.ltl.table import Mission
from logic_vla.stl.errors import FormulaError

_MOST_TRANSITIONS_IN_ONE = 20_000


def read_mission(text: str, symbols: Sequence[str]) -> Mission:
    """One part if its machine is small, which shows how the conjuncts bear on each other, and else one a conjunct."""
    formula = parse(text)
    for name in symbols_of(formula):
        if name not in symbols:
            raise FormulaError(f"The scene has no symbol {name!r}. {choices_hint(name, symbols)}")
    if not is_co_safe(formula):
        raise FormulaError(
            "A mission must be able to end, but this one asks for something to last for ever (G, W, R or !F). "
            f"Say until when: for 'G !{symbols[1]} & F {symbols[0]}', write '!{symbols[1]} U {symbols[0]}'."
        )
    try:
        machines = [moore_machine(formula, symbols, exclusive=True, max_transitions=_MOST_TRANSITIONS_IN_ONE)]
    except TooLarge:
        machines = [moore_machine(part, symbols, exclusive=True) for part in conjuncts(formula)]
    if any(machine.outputs[0] == -1 for machine in machines):
        raise FormulaError("No run can do this mission, given that one symbol holds at a time.")
    return (formula,) if len(machines) == 1 else conjuncts(formula)
