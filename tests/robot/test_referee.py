from dataclasses import replace

import numpy as np
import pytest

from logic_vla.errors import InputError
from logic_vla.runtime.referee import Referee
from logic_vla.runtime.task import Task
from logic_vla.runtime.tracker import Limits

START_S = 1.8e9  # ROS times are large, and their floats coarse


def judge(spec, stamps_s, x=lambda time_s: 1 + time_s, duration_s=1.0):
    referee, task = Referee(Limits(max_speed_mps=1)), Task("a", "go", spec, duration_s, 0.1)
    referee.see_task(task)
    referee.see_task(replace(task, started_s=START_S))
    reports = []
    for stamp_s in stamps_s:
        referee.see_pose(np.array([x(stamp_s), 0, 0, 0]), START_S + stamp_s)
        reports += referee.advance(START_S + stamp_s, stamp_s)
    return reports + referee.advance(START_S + 60, 60)


def test_each_sample_is_the_nearest_pose():
    reports = judge("F[0.5,0.5](x > 0)", np.arange(-0.493, 2, 0.02))
    assert [report.finished for report in reports] == [False] * 10 + [True]
    assert reports[-1].lower == reports[-1].upper == pytest.approx(1.507)


def test_a_stall_is_a_gap_and_not_a_repeated_pose():
    stamps_s = [stamp_s for stamp_s in np.arange(0, 2, 0.02) if not 0.33 < stamp_s < 0.67]
    last = judge("G[0,1](x > 0)", stamps_s)[-1]
    assert (last.verdict, last.lower, last.upper, last.finished) == ("pending", -np.inf, 1.0, True)


def test_a_pose_with_a_frozen_stamp_counts_once():
    assert judge("G[0,1](x > 0)", [0.0] * 100)[-1].verdict == "pending"


def test_finishes_even_if_no_pose_ever_comes():
    reports = judge("G[0,2](x > 0)", [])
    assert len(reports) == 21 and reports[-1].finished and reports[-1].verdict == "pending"


def test_an_unbounded_formula_is_decided_when_the_task_ends():
    assert [report.verdict for report in judge("G(x > 0)", np.arange(0, 2, 0.02))[-2:]] == ["pending", "satisfied"]


def test_a_pose_that_jumps_into_the_goal_satisfies_nothing():
    reports = judge("F[0,1](x > 3)", np.arange(0, 2, 0.02), x=lambda time_s: 4.0 * (time_s > 0.5))
    assert {report.verdict for report in reports} == {"pending"} and reports[-1].jump == "pose_jump"


@pytest.mark.parametrize(
    ("stamp_step_s", "clock_step_s", "jump"),
    [(5, 5, "clock_jump"), (-1, -1, "clock_jump"), (5, 0, "clock_jump"), (-1, 0, "clock_jump"), (-0.1, -0.1, "")],
)
def test_a_step_of_either_clock_is_a_jump_and_a_pause_is_not(stamp_step_s, clock_step_s, jump):
    referee, task = Referee(Limits()), Task("a", "go", "F[5,6](x < 1)", 9, 0.1)
    referee.see_task(task)
    referee.see_task(replace(task, started_s=START_S))
    for time_s in np.arange(100) / 10:
        referee.see_pose(np.zeros(4), START_S + time_s + stamp_step_s * (time_s > 2))
        referee.advance(START_S + time_s + clock_step_s * (time_s > 2), time_s)
    assert (referee.report.jump, referee.report.verdict) == (jump, "pending" if jump else "satisfied")


def test_does_not_join_a_task_whose_clock_already_runs():
    referee = Referee(Limits())
    referee.see_task(Task("a", "go", "x > 0", 1.0, 0.1, started_s=0.0))
    assert referee.advance(60.0, 60.0) == [] and referee.report.task_id == ""


def test_refuses_a_window_without_a_sample():
    with pytest.raises(InputError, match="sample"):
        Referee(Limits()).see_task(Task("a", "go", "F[0.11,0.12](x > 0)", 1.0, 0.1))
