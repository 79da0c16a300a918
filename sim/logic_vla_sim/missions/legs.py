"""Turns what is left of a warehouse mission into its next leg: an instruction and an STL requirement."""

from typing import NamedTuple

import numpy as np

from logic_vla import ltl
from logic_vla.ltl.subgoals import subgoals
from logic_vla.ltl.table import MachineTable
from logic_vla_sim.warehouse.expert import DURATION_S
from logic_vla_sim.warehouse.layout import ARRIVAL_M, TARGET_OF_TASK

PLACES = tuple(TARGET_OF_TASK.values())
TASK_OF_PLACE = {place: task for task, place in TARGET_OF_TASK.items()}

_KEEP_OUT_M = ARRIVAL_M + 0.2  # the way back strays a little from the way out


class Leg(NamedTuple):
    task: str
    spec: str | None


def next_leg(table: MachineTable, left: ltl.Formula, *, goal_has_region: bool, also: str | None) -> Leg | None:
    """None if flying to no place would help. `also` is the user's requirement for every leg.

    The drone comes back the way it went, so a leg also avoids what is forbidden once its goal is reached.
    """
    states = table.starts([(left,)], 1)
    now = subgoals(table, states)
    if not now.reach[0, :-1].any():
        return None
    goal = now.worth[:, :-1].argmax(axis=1)
    avoid = now.avoid | subgoals(table, table.after(states, goal)).avoid
    clauses = [f"F[0,{DURATION_S:g}](dist({PLACES[goal[0]]}) < {ARRIVAL_M:g})"] * goal_has_region
    for place in np.flatnonzero(avoid[0, :-1]):
        if place != goal[0]:
            clauses.append(f"G[0,{DURATION_S:g}](dist({PLACES[place]}) > {_KEEP_OUT_M:g})")
    return Leg(TASK_OF_PLACE[PLACES[goal[0]]], " and ".join(clauses + [f"({also})"] * bool(also)) or None)
