"""Follows one goal from outside the stack, and samples its poses as the monitor node does."""

import math
from dataclasses import replace

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.referee import Referee
from logic_vla.runtime.task import Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Limits

_ANY_MOTION = Limits(max_jump_m=1e9, max_jump_rad=1e9)  # jumps are the stack's to judge; the trace should show them


class Witness:
    """Its time is the latest stamp that it has seen, so this machine's clock does not matter."""

    def __init__(self, goal_id: str) -> None:
        self.goal_id = goal_id
        self.started = False
        self.ended_s = math.inf  # when the stack first no longer had the task
        self._seen = False
        self._now_s = 0.0
        self._referee = Referee(_ANY_MOTION)

    @property
    def running(self) -> bool:
        return self.started and math.isinf(self.ended_s)

    @property
    def poses(self) -> Floats:
        """(samples, 4) in the formula's frame. Before the first sample, one that is unknown."""
        return np.array(self._referee.trace) if self._referee.trace else np.full((1, 4), np.nan)

    def see_pose(self, pose: Floats, stamp_s: float) -> None:
        if stamp_s <= self.ended_s + CONTROL_PERIOD_S:  # the last poses may come after the news of the end
            self._referee.see_pose(pose, stamp_s)
            self._advance(stamp_s)

    def see_task(self, task: Task | None, stamp_s: float) -> None:
        if task and task.id == self.goal_id:
            if not self._seen:  # a referee takes up a task only before its clock starts, which may have been missed
                self._referee.see_task(replace(task, started_s=None))
            self._referee.see_task(task)
            self._seen, self.started = True, task.started_s is not None
            self._advance(stamp_s)
        elif self._seen and math.isinf(self.ended_s):
            self.ended_s = stamp_s

    def _advance(self, stamp_s: float) -> None:
        self._now_s = max(self._now_s, stamp_s)
        self._referee.advance(self._now_s, self._now_s)
