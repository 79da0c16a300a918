"""From a policy's candidates to the chunk that will be driven (docs/selection.md)."""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Literal

import numpy as np

from logic_vla.data.poses import Floats, resampled, wrap_angle
from logic_vla.runtime.candidates import Destination, consistent, whole_paths
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.following import Follower
from logic_vla.runtime.forecast import Forecast
from logic_vla.runtime.obstacles import Obstacles
from logic_vla.runtime.prompter import Prompt
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.repair import repaired
from logic_vla.runtime.scoring import Scorer
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import Limits
from logic_vla.runtime.waiting import stopped_short

Source = Literal["sampled", "continued", "repaired", "waited"]

_BRAKING_S = 1.0  # the next chunk may not come in time to stop the robot, so this much after a chunk counts with it
_BLOCKED = "The best plan runs into something that the scan shows, so the robot stops short of it."


@dataclass(frozen=True)
class Decision:
    chunk: Chunk
    source: Source
    warning: str = ""
    stops_short: bool = False  # a wait has cost the destination, and no later plan has won it back


class Planner:
    """For one task, at the card's period. It remembers the plan in force, which runs on to the end of the drive."""

    def __init__(self, card: PolicyCard, task: Task, settings: Selection, limits: Limits) -> None:
        self.task_id = task.id
        self._card, self._task, self._settings = card, task, settings
        self._follower = Follower(limits, card.period_s)
        self._forecast, self._obstacles = Forecast(self._task), Obstacles(settings, is_flat=limits.max_climb_mps == 0)
        self._last_sample = math.ceil(task.duration_s / card.period_s - TIME_TOLERANCE_S)
        self._rng = np.random.default_rng(0)
        self._plan: Floats | None = None  # (samples, 4), from the clock's 0
        self._chunk: Chunk | None = None
        self._forgone: Destination | None = None

    def question(self, prompt: Prompt) -> Observation:
        """What to ask the policy."""
        observation = prompt.observation
        if self._settings.candidates == 1 or self._chunk is None:
            return observation
        past = self._committed(prompt)[0]
        places = observation.time_s / self._card.period_s + np.arange(1, self._card.chunk_length)
        return replace(observation, committed=resampled(past[None], places[places < len(past) - 0.5])[0])

    def decide(self, prompt: Prompt, proposal: Proposal) -> Decision:
        """Raises ChunkError if the proposal holds nothing that can be driven."""
        card, settings, observation = self._card, self._settings, prompt.observation
        if settings.candidates == 1:
            return Decision(Chunk(self.task_id, observation.time_s, card.period_s, proposal.candidates[0]), "sampled")
        proposal = consistent(proposal, card.lookahead_stride, settings.agreement_m)
        self._obstacles.see(prompt.obstacles, observation.time_s)
        past, velocity = self._committed(prompt)
        past, start = past[:-1], past[-1]
        samples = np.arange(len(past), max(self._last_sample, len(past) + 1) + 1)
        destination = Destination.agreed(proposal, settings.agreement_m)
        wishes = whole_paths(card, observation, proposal, samples * card.period_s)
        if self._plan is not None:
            wishes = np.concatenate([wishes, _on_branch_of(start, resampled(self._plan[None], samples))])
        spacing = max(1, int(settings.radius_m / (self._follower.limits.max_speed_mps * card.period_s)))
        scorer = Scorer(settings, self._forecast, self._obstacles, destination, past, start, spacing)
        drivable = partial(self._follower.follow, pose=start, velocity=velocity)

        plan, source = self._best(wishes, len(proposal.candidates), drivable, scorer)
        warning = self._out_of_reach(scorer, plan)

        places = observation.time_s / card.period_s + np.arange(1, card.chunk_length + 1)
        stretch = max(2, math.ceil(places[-1] + _BRAKING_S / card.period_s) - len(past))
        waiting = stopped_short(plan, stretch, drivable, scorer, task_comes_first=not self._task.stop_on_violation)
        if waiting is not None:
            if scorer.collides(plan[None, :stretch])[0]:
                warning = _BLOCKED
            plan, source = waiting, "waited"
            self._forgone = self._forgone or destination
        if self._forgone and self._forgone.missed_by_m(plan[None])[0] <= settings.agreement_m:
            self._forgone = None
        self._plan = np.concatenate([past, plan])
        self._chunk = Chunk(self.task_id, observation.time_s, card.period_s, resampled(self._plan[None], places)[0])
        return Decision(self._chunk, source, warning, stops_short=self._forgone is not None)

    def _best(
        self, wishes: Floats, fresh: int, drivable: Callable[[Floats], Floats], scorer: Scorer
    ) -> tuple[Floats, Source]:
        """After the `fresh` wishes comes the plan in force, if there is one."""
        wishes = scorer.destination.aimed(wishes, max(self._settings.agreement_m, self._bends_m.max()))
        plans = drivable(wishes)
        costs = scorer.costs(plans)
        usual = plans[fresh] if len(plans) > fresh else plans.mean(axis=0)
        changes_m = np.linalg.norm((plans - usual)[..., :3], axis=-1).mean(axis=1)
        is_old = np.arange(len(plans)) == fresh  # it rests on an older image, so it comes last
        best = np.lexsort([changes_m, is_old, np.maximum(costs, scorer.negligible)])[0]
        if self._settings.repair and costs[best] > scorer.negligible:
            better, cost = repaired(wishes, costs, drivable, scorer, self._bends_m, self._rng)
            if cost < costs[best] - scorer.negligible:
                return better, "repaired"
        return plans[best], "continued" if is_old[best] else "sampled"

    @property
    def _bends_m(self) -> Floats:
        """Without a scan, no space is known to be free but where the policy goes."""
        can_climb = self._follower.limits.max_climb_mps > 0
        return self._settings.bend_m * self._obstacles.sensed * np.array([1, 1, can_climb], np.float64)

    def _committed(self, prompt: Prompt) -> tuple[Floats, Floats]:
        """The poses from the clock's 0 to when the answer is due, and the velocity then."""
        observation, period_s, chunk = prompt.observation, self._card.period_s, self._chunk
        if chunk is None or self._plan is None:
            return np.concatenate([prompt.history, observation.pose[None]]), np.zeros(4)
        latency_s = min(prompt.latency_s, self._card.chunk_length * period_s / 2)  # no chunk can bridge a longer one
        samples = len(prompt.history) + np.arange(-1, math.ceil(latency_s / period_s - TIME_TOLERANCE_S) + 1)
        off_m = math.dist(chunk.pose_at(observation.time_s)[:3], observation.pose[:3])
        if observation.time_s >= chunk.end_s or off_m > 2 * self._settings.agreement_m:  # it was held up
            ahead = np.tile(observation.pose, (len(samples), 1))
        else:
            driven = np.minimum(samples, chunk.end_s / period_s)  # past its chunk's end the robot stands
            ahead = _on_branch_of(observation.pose, resampled(self._plan[None], driven))[0]
        return np.concatenate([prompt.history, ahead[1:]]), (ahead[-1] - ahead[-2]) / period_s

    def _out_of_reach(self, scorer: Scorer, plan: Floats) -> str:
        broken = scorer.broken(self._forecast.final(scorer.past, plan[None]))[:, 0]
        clauses = " and ".join(map(str, compress(self._forecast.clauses, broken)))
        return clauses and f"{clauses} looks out of reach: no plan that does the task safely meets it."


def load_planning() -> None:
    """Loads or compiles the machine code now, so that no task waits for it."""
    importlib.import_module("logic_vla.stl.compiled")
    forecast, rest = Forecast(Task("", "", "G(x > 0)", 1.0, 0.1)), np.zeros((1, 2, 4))
    forecast.final(rest[0], Follower(Limits(), 0.1).follow(rest, rest[0, 0], rest[0, 0]))


def _on_branch_of(pose: Floats, paths: Floats) -> Floats:
    """The paths, with whole turns added so that their yaw starts near the pose's."""
    apart = paths[0, 0, 3] - pose[3]
    return paths + np.array([0, 0, 0, wrap_angle(apart) - apart])
