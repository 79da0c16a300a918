"""Between trials: waits for the robot to stand ready at its start, and for the go-ahead. Needs no ROS."""

import threading
import time
from collections.abc import Callable
from typing import Literal

from logic_vla.data.campaigns import Start
from logic_vla.data.trial_folder import TrialFolder
from logic_vla.errors import InputError
from logic_vla.nodes.launched import ARMING, Operator, Stack

SIM_PATIENCE_S = 30.0
_QUIET_S = 1.5  # a wait is mentioned only once it has lasted this long

Answer = Literal["go", "quit", "again"]  # `again` after an exclusion, which changes whose turn it is


class Lineup:
    def __init__(
        self,
        folder: TrialFolder,
        stack: Stack,
        operator: Operator | None,
        stopping: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        self._folder, self._stack, self._operator, self._stopping, self._say = folder, stack, operator, stopping, say

    def wait(self) -> Answer:
        start = self._folder.campaign.start
        if not self._stack.launch.sim:
            return self._go_ahead(start)
        if self._until_ready(None):  # the simulator is not reset under somebody's task
            self._stack.reset_sim()
        return "go" if self._until_ready(start) else "quit"

    def _go_ahead(self, start: Start) -> Answer:
        """The question stands only while the robot is ready, so an answer is never older than the check."""

        def ready() -> bool:
            self._stack.spin()
            return not self._stopping.is_set() and not self._stack.lacking(start)[0]

        last = len(self._folder.results) - 1
        question = f"Ready. Type go to start, {f'exclude REASON for trial {last}, ' if last >= 0 else ''}or quit:"
        while self._operator and self._until_ready(start):
            word, _, reason = (self._operator.ask(question, ready) or "").partition(" ")
            if word.lower() in ("go", "quit") and not reason:
                return "go" if word.lower() == "go" else "quit"
            if word.lower() == "exclude" and reason.strip() and last >= 0:
                self._folder.amend(last, excluded=reason.strip())
                self._say(f"Trial {last} is excluded.")
                return "again"
        return "quit"

    def _until_ready(self, start: Start | None) -> bool:
        """False if the campaign is stopped first."""
        sim, began_s = self._stack.launch.sim, time.monotonic()
        before, since_s, said = "", began_s, False
        while not self._stopping.is_set():
            self._stack.spin()
            (lack, detail), now_s = self._stack.lacking(start), time.monotonic()
            if not lack:
                return True
            if lack != before:
                before, since_s, said = lack, now_s, False
            words = f"{lack}: {detail}" if detail else lack
            if sim and start and now_s - began_s > SIM_PATIENCE_S:
                raise InputError(f"The simulator was reset, and the campaign waited in vain for {words}.")
            if sim and lack == ARMING:
                self._stack.arm_sim()
            elif not said and now_s - since_s > _QUIET_S:
                self._say(f"Waiting for {words}.")
                said = True
        return False
