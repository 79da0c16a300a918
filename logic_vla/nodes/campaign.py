"""Runs a campaign's trials, one after another, on a stack that is already launched. Needs no ROS."""

import threading
import uuid
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from logic_vla import stl
from logic_vla.data.campaigns import OPERATOR, Campaign
from logic_vla.data.poses import Floats, pose_signals
from logic_vla.data.trial_folder import UNFINISHED, TrialFolder, TrialResult
from logic_vla.errors import InputError
from logic_vla.nodes.launched import STACK_LOST, Ending, Launch, Operator, Stack
from logic_vla.nodes.lineup import Lineup
from logic_vla.report.standings import Standings
from logic_vla.report.trial_tables import trial_line
from logic_vla.runtime.admission import admit, named_regions
from logic_vla.runtime.supervisor import Goal

_MOST_EXCLUDED_IN_A_ROW = 3  # automatically. Each is run again, so a lasting fault would never end the campaign


def check_campaign(campaign: Campaign, launch: Launch) -> list[str]:
    """Raises InputError now for what would fail at some later trial. Returns the policy's warnings."""
    warnings = []
    for number, entry in enumerate(campaign.formulas, 1):
        try:
            regions = named_regions(entry.formula, launch.regions)
            said = admit(launch.card, entry.task, entry.formula, regions, conditioned=launch.conditioned)
            stl.require_bounded(
                stl.parse(entry.formula, regions), launch.card.period_s, within_s=launch.card.duration_s
            )
            if entry.success not in ("", OPERATOR):
                _judge(entry.success, np.full((1, 4), np.nan), launch)
        except InputError as error:
            raise InputError(f"Formula {number} of the campaign: {error}") from error
        warnings += [f"Formula {number}: {warning}" for warning in said]
    return warnings


class Conductor:
    def __init__(
        self,
        folder: TrialFolder,
        stack: Stack,
        operator: Operator | None,
        stopping: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        """Only a simulated campaign that asks nothing can do without an operator."""
        self._folder, self._stack, self._operator, self._stopping, self._say = folder, stack, operator, stopping, say
        self._lineup, self._has_quit = Lineup(folder, stack, operator, stopping, say), False

    def run(self, most_trials: int | None = None) -> None:
        """Until the campaign is finished, the operator quits, or `stopping` is set."""
        folder, done, excluded = self._folder, 0, 0
        self._recover()
        while done != most_trials and not (self._stopping.is_set() or self._has_quit):
            standings = Standings(folder.campaign, folder.results)
            if (place := standings.next_entry) is None:
                return
            self._say(
                f"Trial {len(folder.results)} ({standings.retained.total.trials} of {standings.planned} retained), "
                f"formula {place + 1}: {folder.campaign.formulas[place].formula}"
            )
            if (answer := self._lineup.wait()) == "quit":
                return
            if answer == "go" and (result := self._trial(place)):
                done, excluded = done + 1, excluded + 1 if result.excluded else 0
                if result.outcome == STACK_LOST:
                    raise InputError(f"{result.message} Launch it again, and repeat this command to resume.")
                if excluded == _MOST_EXCLUDED_IN_A_ROW:
                    raise InputError(f"{excluded} trials in a row were excluded, the last because {result.excluded}.")

    def _recover(self) -> None:
        """A trial that a kill cut short stays on the record as a failure, judged on what was saved of it."""
        for index, result in enumerate(self._folder.results):
            if result.outcome == UNFINISHED:
                self._stack.cancel(result.goal_id)
                self._say(trial_line(index, self._amend(index, message="The command was killed during this trial.")))

    def _trial(self, place: int) -> TrialResult | None:
        folder, entry = self._folder, self._folder.campaign.formulas[place]
        goal = Goal(uuid.uuid4().hex, entry.task, entry.formula, folder.campaign.on_violation == "stop")
        began = datetime.now().astimezone().isoformat(timespec="seconds")
        index = folder.begin(
            TrialResult(entry=place, task=entry.task, spec=entry.formula, goal_id=goal.id, began=began)
        )
        ending = self._stack.run(goal, partial(self._save_so_far, index))
        if not ending.started:
            folder.withdraw()
            if self._stopping.is_set():
                return None
            raise InputError(f"The trial did not start, and nothing moved. {ending.message}")
        self._finish(index, ending)
        if entry.success == OPERATOR and ending.outcome == "completed":
            folder.amend(index, task_success=self._ask_success(entry.task))
        self._say(trial_line(index, folder.results[index]))
        return folder.results[index]

    def _save_so_far(self, index: int, poses: Floats) -> None:
        self._folder.save_trace(index, poses, self._stack.launch.card.period_s)
        if self._judged(index)["verdict"] != self._folder.results[index].verdict:
            self._amend(index)

    def _finish(self, index: int, ending: Ending) -> None:
        folder, launch, poses = self._folder, self._stack.launch, ending.poses
        if not ending.valid:  # nothing is known of where the robot was, and no verdict may rest on these
            folder.save_trace(index, poses, launch.card.period_s, suspect=True)
            poses = np.full_like(poses, np.nan)
        folder.save_trace(index, poses, launch.card.period_s)
        success, task_success = folder.campaign.formulas[folder.results[index].entry].success, None
        if success and ending.outcome != "completed":
            task_success = False
        elif success not in ("", OPERATOR):
            task_success = _judge(success, folder.read_trace(index), launch).verdict == "satisfied"
        self._amend(
            index,
            outcome=ending.outcome,
            message=ending.message,
            online_verdict=ending.verdict or None,
            task_success=task_success,
            valid=ending.valid,
            excluded=ending.exclusion,
            stops=ending.stops,
        )

    def _amend(self, index: int, **fields: Any) -> TrialResult:
        return self._folder.amend(index, **self._judged(index), **fields)

    def _judged(self, index: int) -> dict[str, Any]:
        """On the file as written, so that `logic-vla monitor` agrees to the last digit."""
        return _judge(self._folder.results[index].spec, self._folder.read_trace(index), self._stack.launch)._asdict()

    def _ask_success(self, task: str) -> bool | None:
        def listening() -> bool:
            self._stack.spin()
            return not self._stopping.is_set()

        answers = {"y": True, "yes": True, "n": False, "no": False}
        while self._operator and (answer := self._operator.ask(f"Was {task!r} done? [y/n]", listening)) is not None:
            if answer.lower() in (*answers, "quit"):
                self._has_quit = answer.lower() == "quit"
                return answers.get(answer.lower())
        return None


def _judge(spec: str, poses: Floats, launch: Launch) -> stl.Status:
    return stl.judge(stl.parse(spec, launch.regions), pose_signals(poses), launch.card.period_s)
