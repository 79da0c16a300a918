"""The robustness that each clause of a formula would end with, were the robot to drive a plan and then rest.

Its sign is the verdict, even at a tie, such as `dist(zone) > 0` inside the zone.
"""

import math
from dataclasses import replace

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import Floats, pose_signals, wrap_angle
from logic_vla.runtime.task import Task
from logic_vla.stl import formula as f
from logic_vla.stl.rewriting import with_operands

_FAR = 1e3  # stands in for an infinite robustness


class Forecast:
    def __init__(self, task: Task) -> None:
        self.clauses = () if task.spec is None else stl.clauses(stl.parse(task.spec, task.regions))
        self._period_s = task.period_s
        rest_s = (math.ceil(task.duration_s / task.period_s) + 1) * task.period_s
        self._judged = [_cut_at(clause, rest_s) for clause in self.clauses]
        self._reads_yaw = any("yaw" in stl.signal_names(clause) for clause in self.clauses)
        horizon_s = max((stl.horizon(clause, task.period_s) for clause in self._judged), default=0.0)
        self._samples = math.ceil(horizon_s / task.period_s) + 1

    def final(self, past: Floats, plans: Floats) -> Floats:
        """(clauses, plans), from (samples, 4) and the (plans, samples, 4) that follow them."""
        return self._upper(past, plans, plans[:, -1:])

    def at_best(self, past: Floats, stretches: Floats) -> Floats:
        """The same for the start of plans, with anything at all to follow."""
        return self._upper(past, stretches, np.nan)

    def _upper(self, past: Floats, plans: Floats, afterwards: Floats | float) -> Floats:
        if not self.clauses:
            return np.zeros((0, len(plans)))
        known = len(past) + plans.shape[1]
        poses = np.empty((len(plans), max(known, self._samples), 4))
        poses[:, : len(past)], poses[:, len(past) : known], poses[:, known:] = past, plans, afterwards
        if self._reads_yaw:
            poses[..., 3] = wrap_angle(poses[..., 3])
        _, upper = stl.robustness_bounds(self._judged, pose_signals(poses), self._period_s, keep_ties=True)
        return np.clip(upper, -_FAR, _FAR)


def _cut_at(formula: stl.Formula, rest_s: float) -> stl.Formula:
    """Nothing changes once the robot rests, so a window may end there, and `G[0,3600]` costs no more than the drive."""
    formula = with_operands(formula, lambda operand: _cut_at(operand, rest_s))
    if isinstance(formula, f.Always | f.Eventually | f.Until):
        return replace(formula, start_s=min(formula.start_s, rest_s), end_s=min(formula.end_s, rest_s))
    return formula
