"""Linear Temporal Logic: formulas, their progression and their Moore machines. See docs/missions.md."""

from logic_vla.ltl.formula import FALSE, TRUE, Formula, conjuncts, is_co_safe, is_safe, subformulas, symbols_of
from logic_vla.ltl.moore import MooreMachine, alphabet, moore_machine
from logic_vla.ltl.operators import all_of, always, any_of, eventually, negation, next_step, release, symbol, until
from logic_vla.ltl.parser import parse
from logic_vla.ltl.progression import Letter, TooLarge, progress

__all__ = [
    "FALSE",
    "TRUE",
    "Formula",
    "Letter",
    "MooreMachine",
    "TooLarge",
    "all_of",
    "alphabet",
    "always",
    "any_of",
    "conjuncts",
    "eventually",
    "is_co_safe",
    "is_safe",
    "moore_machine",
    "negation",
    "next_step",
    "parse",
    "progress",
    "release",
    "subformulas",
    "symbol",
    "symbols_of",
    "until",
]
