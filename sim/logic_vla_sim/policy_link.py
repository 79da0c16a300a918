"""Stands in an episode where the policy node and its server do, and holds each answer back for the latency."""

from collections.abc import Generator
from dataclasses import replace

from logic_vla.data.runs import PlanEvent
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.planning import Planner
from logic_vla.runtime.prompter import Prompt
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.supervisor import Supervisor
from logic_vla.runtime.task import TIME_TOLERANCE_S
from logic_vla_sim.faults import faulty_proposal, faulty_waypoints


class PolicyLink:
    def __init__(
        self, planner: Planner, supervisor: Supervisor, driver: Driver, latency_s: float, *, conditioned: bool
    ) -> None:
        self.plans: list[PlanEvent] = []
        self._planner, self._supervisor, self._driver = planner, supervisor, driver
        self._latency_s, self._conditioned = latency_s, conditioned
        self._in_flight: tuple[Prompt, float] | None = None  # and when it is due

    def ask(self, prompt: Prompt, now_s: float) -> None:
        self._in_flight = prompt, now_s + self._latency_s

    def answer(self, now_s: float, faults: set[str]) -> Generator[Observation, Proposal, None]:
        """Hands the chunk, or the failure, to the supervisor and the driver if it is due."""
        if self._in_flight is None or now_s < self._in_flight[1] - TIME_TOLERANCE_S:
            return
        (prompt, _), self._in_flight = self._in_flight, None
        supervisor, task_id = self._supervisor, self._planner.task_id
        if "server_down" in faults:
            supervisor.see_failure(task_id, "The policy server cannot be reached.", now_s)
        if faults & {"server_down", "server_hung"} or self._driver.ended:
            return
        question = self._planner.question(prompt)
        proposal = yield question if self._conditioned else replace(question, spec=None, regions={})
        try:
            decision = self._planner.decide(prompt, faulty_proposal(proposal, faults))
        except ChunkError as error:
            supervisor.see_failure(task_id, str(error), now_s, is_bad_chunk=True)
            self._driver.reject_chunk(str(error), now_s)
            return
        chunk = replace(decision.chunk, waypoints=faulty_waypoints(decision.chunk.waypoints, faults))
        supervisor.see_chunk(chunk, now_s, decision.stops_short)
        self._driver.see_chunk(chunk, now_s)
        self.plans.append(PlanEvent(chunk.time_s, decision.source, decision.warning))
