"""Asks the policy server for candidates, and publishes the chunk chosen from them. The only node that may block."""

import os
import threading
import time
from collections.abc import Callable

import logic_vla.msg as msg
from logic_vla.errors import InputError
from logic_vla.nodes.config import Topics
from logic_vla.nodes.run_options import RunOptions
from logic_vla.nodes.shell import SENT_ONCE, Shell, run_node
from logic_vla.nodes.stack_messages import read_prompt, write_chunk
from logic_vla.runtime.budget import CandidateBudget
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.planning import Decision, Planner, load_planning
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Limits
from logic_vla.runtime.watchdog import Timeouts
from logic_vla.serving.client import BadReply, RemotePolicy, ServerError
from logic_vla.serving.stock import StockPolicy
from logic_vla.serving.wire import API_KEY_VARIABLE

_STATUS_PERIOD_S = 0.5


class PolicyNode(Shell):
    def __init__(self) -> None:
        super().__init__("policy")
        stock, selection = self.declare_settings("openpi", StockPolicy), self.declare_settings("selection", Selection)
        self._policy = RemotePolicy(
            self.declare_settings("run", RunOptions).server,
            api_key=os.environ.get(API_KEY_VARIABLE),
            timeout_s=self.declare_settings("timeouts", Timeouts).reply_s,
            stock=stock if stock.instructions else None,
        )
        has_scan = bool(self.declare_settings("topics", Topics).scan)
        self._selection = selection.for_robot(has_scan=has_scan, has_lookahead=not stock.instructions)
        self._limits = self.declare_settings("limits", Limits)
        self._budget = CandidateBudget(self._selection.candidates)
        self._planner: Planner | None = None
        load_planning()
        self._chunks = self.create_publisher(msg.Chunk, "chunk", SENT_ONCE)
        self._status = self.create_publisher(msg.PolicyStatus, "policy_status", 1)
        self.create_subscription(msg.Prompt, "prompt", self._on_prompt, SENT_ONCE)
        self.every(_STATUS_PERIOD_S, self._report)
        self._leaving = threading.Event()
        self._beating = threading.Thread(target=self._beat, args=[self.heart()], daemon=True)
        self._beating.start()

    def _beat(self, heart: Callable[[], None]) -> None:
        """On a thread, since the node waits seconds for a slow server."""
        while not self._leaving.wait(CONTROL_PERIOD_S):
            heart()

    def _report(self) -> None:
        try:
            status = msg.PolicyStatus(card_json=self._policy.card.model_dump_json())
        except ServerError as error:
            status = msg.PolicyStatus(problem=str(error))
        self._status.publish(status)

    def _on_prompt(self, message: msg.Prompt) -> None:
        try:
            decision = self._decide(message)
            chunk = write_chunk(decision.chunk)
            chunk.source, chunk.warning, chunk.stops_short = decision.source, decision.warning, decision.stops_short
        except (ServerError, InputError, ChunkError) as error:
            chunk = msg.Chunk(task_id=message.task_id, time_s=message.time_s, error=str(error))
            chunk.rejected = isinstance(error, ChunkError | BadReply)
        self._chunks.publish(chunk)
        self.say("failure", chunk.error)

    def _decide(self, message: msg.Prompt) -> Decision:
        (task, prompt), card, asked_s = read_prompt(message), self._policy.card, time.monotonic()
        if self._planner is None or self._planner.task_id != task.id:
            self._planner = Planner(card, task, self._selection, self._limits)
        try:
            proposal = self._policy.propose(self._planner.question(prompt), self._budget.candidates)
            return self._planner.decide(prompt, proposal)
        finally:
            self._budget.took(time.monotonic() - asked_s, card)
            if self._budget.candidates < self._selection.candidates:
                self.say("budget", "The policy is slow, so it is asked for fewer than selection.candidates.")

    def leave(self) -> None:
        self._leaving.set()
        self._beating.join()
        self._policy.close()


def main() -> None:
    run_node(PolicyNode)
