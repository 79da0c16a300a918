import numpy as np
import pytest

from logic_vla import ltl
from logic_vla.errors import InputError
from logic_vla.ltl.missions import read_mission
from logic_vla.ltl.subgoals import subgoals
from logic_vla.ltl.table import MachineTable, outputs
from logic_vla_sim.missions.tasks import TASK_SETS, draw_missions

SYMBOLS = tuple("abcde")


def roles(text):
    table, mission = MachineTable(SYMBOLS), read_mission(text, SYMBOLS)
    found = subgoals(table, table.starts([mission], len(mission)))
    return tuple("".join(np.array([*SYMBOLS, "-"])[role[0]]) for role in (found.reach, found.avoid))


@pytest.mark.parametrize("name", TASK_SETS["gridworld"])
def test_the_table_agrees_with_progressing_the_whole_formula(name):
    missions, table, rng = (
        draw_missions("gridworld", name, SYMBOLS, 12, 0),
        MachineTable(SYMBOLS),
        np.random.default_rng(0),
    )
    states, formulas = table.starts(missions, 12), [ltl.all_of(mission) for mission in missions]
    for letters in rng.integers(6, size=(120, 12)):
        states = table.after(states, letters)
        formulas = [ltl.progress(left, table.letters[letter]) for left, letter in zip(formulas, letters, strict=True)]
        assert outputs(states).tolist() == [(left is ltl.TRUE) - (left is ltl.FALSE) for left in formulas]
    assert outputs(states).any()


@pytest.mark.parametrize(
    ("text", "reach", "avoid"),
    [
        ("F(a & F b)", "a", ""),
        ("F((a | c) & F b) & F d", "acd", ""),
        ("!e U (a & (!e U b))", "a", "e"),
        ("(!a U b) & F a", "b", "a"),
    ],
)
def test_the_next_subgoal_is_what_helps_and_what_would_fail(text, reach, avoid):
    assert roles(text) == (reach, avoid)


@pytest.mark.parametrize(
    ("text", "cause"), [("F apple", "no symbol 'apple'"), ("G !a & F b", "Say until when"), ("F(a & b)", "No run can")]
)
def test_a_mission_that_cannot_end_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_mission(text, SYMBOLS)


def test_task_sets_have_the_papers_sizes():
    table = MachineTable(SYMBOLS)

    def sizes(scene, name):
        missions = draw_missions(scene, name, SYMBOLS, 60, 0)
        lengths = table.starts(missions, 12)
        return {len(mission) for mission in missions}, set(table.distances[lengths].ravel()) - {0}

    assert sizes("gridworld", "ordered") == ({1, 2, 3, 4}, {1, 2, 3, 4, 5})
    assert sizes("gridworld", "ordered+depth") == ({1, 2, 3, 4}, {15})
    assert sizes("gridworld", "avoidance+conjunction") == ({3}, {1, 2, 3})
    assert sizes("flatworld", "avoidance+depth") == ({1}, {3})
    assert sizes("flatworld", "ordered+conjunction") == ({2}, {1, 2, 3})
