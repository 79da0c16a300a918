"""What is known about a run: bounds on its robustness, and the verdict that they decide."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from logic_vla.stl.formula import Formula
from logic_vla.stl.lowering import TIE

Verdict = Literal["satisfied", "violated", "pending"]


class Status(NamedTuple):
    lower: float
    upper: float
    verdict: Verdict


class ClauseStatus(NamedTuple):
    """One operand of the top-level `and`. `time_left_s` runs from the latest sample to the clause's horizon."""

    clause: Formula
    status: Status
    time_left_s: float

    @classmethod
    def after(
        cls, clause: Formula, status: Status, lookahead: float, samples: int, period: float, finished: bool
    ) -> "ClauseStatus":
        steps_left = 0 if finished and math.isinf(lookahead) else max(0, lookahead - max(0, samples - 1))
        return cls(clause, status, round(steps_left * period, 12))


def decide(lower: float, upper: float) -> Status:
    """From bounds as the evaluators give them, with the truth of a tie in its sign."""
    verdict: Verdict = "satisfied" if lower > 0 else "violated" if upper < 0 else "pending"
    return Status(0.0 if abs(lower) == TIE else lower, 0.0 if abs(upper) == TIE else upper, verdict)


def critical_clause(statuses: Iterable[ClauseStatus]) -> ClauseStatus:
    """The worst violated clause; else the pending one with the least margin, then time; else the narrowest pass."""

    def urgency(entry: ClauseStatus) -> tuple[float, ...]:
        lower, upper, verdict = entry.status
        if verdict == "satisfied":
            return 2, lower
        return int(verdict == "pending"), upper, entry.time_left_s, lower

    return min(statuses, key=urgency)
