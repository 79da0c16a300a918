"""One closed-loop episode in simulated time, on the classes that the ROS nodes wrap."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats
from logic_vla.data.runs import Frame, PlanEvent, StopEvent
from logic_vla.errors import InputError
from logic_vla.runtime.admission import admit, named_regions
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.gate import SafetyGate
from logic_vla.runtime.planning import Planner
from logic_vla.runtime.prompter import Prompt, Prompter, Scan
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.referee import Referee
from logic_vla.runtime.reports import MonitorReport
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.task import TIME_TOLERANCE_S, Task
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Tracker
from logic_vla.runtime.watchdog import Timeouts
from logic_vla_sim.scenes import Scene
from logic_vla_sim.simulator import Simulator


@dataclass(frozen=True)
class Episode:
    """One row a sample, from the formula clock's 0 through the longer of the duration and the formula's horizon."""

    times_s: Floats
    true_poses: Floats  # (samples, 4)
    lower: Floats  # the online monitor's bounds, from measured poses; infinite without a formula
    upper: Floats
    online_verdict: str | None  # None without a formula
    frames: list[Frame]
    stops: list[StopEvent]  # each when it began
    plans: list[PlanEvent]
    task_success: bool
    collided: bool


def episode_steps(
    scene: Scene,
    card: PolicyCard,
    task: str,
    spec: str | None,
    *,
    rng: np.random.Generator,
    latency_s: float = 0.0,
    stop_on_violation: bool = True,
    conditioned: bool = True,
    selection: Selection | None = None,
) -> Generator[Observation, Proposal, Episode]:
    """Runs the task in a new simulator. With `conditioned=False` the formula is not sent to the policy.

    It yields each observation and waits to be sent the policy's proposal, so that many episodes can share a batch.
    The robot stands still for the first chunk, whose arrival starts the clock. Each later one arrives at the first
    control period after `latency_s`. Raises InputError, before any motion, for what the policy cannot take.
    """
    regions = named_regions(spec, scene.regions)
    admit(card, task, spec, regions, conditioned=conditioned)
    simulator = scene.make_simulator()
    simulator.reset(task, rng)
    driving_s = min(scene.duration_s, card.duration_s)
    run = Task("episode", task, spec, driving_s, CONTROL_PERIOD_S, stop_on_violation, regions=regions)
    planned = replace(run, period_s=card.period_s)
    planner = Planner(card, planned, selection or scene.selection, scene.limits)
    asked = planned if conditioned else replace(planned, spec=None, regions={})
    link = _PolicyLink(card, simulator, asked, planner, latency_s)
    referee = Referee()
    referee.see_task(replace(run, duration_s=scene.duration_s))
    gate = SafetyGate(Timeouts(), estops=(), allow_sim_checkpoint=True)
    gate.report_card(card)
    gate.arm(0.0)
    driver = Driver(Tracker(scene.limits, scene.gains), gate, Timeouts())
    driver.see_task(run)

    first = yield from link.first_chunk()
    driver.see_chunk(first)
    driver.see_task(replace(run, started_s=0.0))
    referee.see_task(replace(run, started_s=0.0))
    poses: list[Floats] = []
    reports: list[MonitorReport] = []
    stops: list[StopEvent] = []
    stop, collided = None, False
    for tick in count():
        now_s, pose = tick * CONTROL_PERIOD_S, simulator.measured_pose()
        poses.append(simulator.true_pose())
        referee.see_pose(pose, now_s)
        reports += referee.advance(now_s)
        if referee.report.finished:
            break
        try:
            if not driver.ended and (chunk := (yield from link.exchange(pose, now_s))):
                driver.see_chunk(chunk)
        except ChunkError as error:
            stops.append(StopEvent(now_s, "bad_chunk", str(error)))
        for node in "prompt", "monitor":
            gate.report_node(node, "this process", now_s)
        driver.see_pose(pose, now_s)
        driver.see_verdict(run.id, referee.report.verdict)
        command = driver.tick(now_s, now_s)
        if command.stop and command.stop != stop:
            stops.append(StopEvent(now_s, command.stop.code, str(command.stop)))
        stop = command.stop
        simulator.step(np.zeros(4) if command.velocity_body is None else command.velocity_body, CONTROL_PERIOD_S)
        gate.report_bumper("the base", simulator.bumper_pressed())
        collided |= simulator.bumper_pressed()

    return Episode(
        times_s=np.round(np.arange(len(poses)) * CONTROL_PERIOD_S, 6),
        true_poses=np.array(poses),
        lower=np.array([report.lower for report in reports]),
        upper=np.array([report.upper for report in reports]),
        online_verdict=referee.report.verdict or None,
        frames=link.frames,
        stops=stops,
        plans=link.plans,
        task_success=simulator.task_success(),
        collided=collided,
    )


class _PolicyLink:
    """Stands where the camera, prompt and policy nodes do, and holds each answer back for the latency."""

    def __init__(self, card: PolicyCard, simulator: Simulator, task: Task, planner: Planner, latency_s: float) -> None:
        self.frames: list[Frame] = []
        self.plans: list[PlanEvent] = []
        self._card, self._simulator, self._planner, self._latency_s = card, simulator, planner, latency_s
        self._prompter = Prompter(task)
        self._in_flight: Prompt | None = None

    def first_chunk(self) -> Generator[Observation, Proposal, Chunk]:
        try:
            return (yield from self._answer(self._ask(self._simulator.measured_pose(), -self._latency_s), 0.0))
        except ChunkError as error:
            raise InputError(f"The policy's first chunk cannot be driven. {error}") from error

    def exchange(self, pose: Floats, now_s: float) -> Generator[Observation, Proposal, Chunk | None]:
        self._prompter.see_pose(pose, now_s)
        if self._prompter.due(now_s):
            self._in_flight = self._ask(pose, now_s)
        prompt = self._in_flight
        if prompt is None or now_s < prompt.observation.time_s + self._latency_s - TIME_TOLERANCE_S:
            return None
        self._in_flight = None
        return (yield from self._answer(prompt, now_s))

    def _ask(self, pose: Floats, now_s: float) -> Prompt:
        image_rgb = letterbox(self._simulator.image_rgb(), self._card.image_size)
        prompt = self._prompter.ask(image_rgb, Scan(self._simulator.scan(), pose), pose, now_s, now_s)
        self.frames.append(Frame(prompt.observation.time_s, prompt.observation.pose, image_rgb))
        return prompt

    def _answer(self, prompt: Prompt, now_s: float) -> Generator[Observation, Proposal, Chunk]:
        try:
            decision = self._planner.decide(prompt, (yield self._planner.question(prompt)))
        except ChunkError:
            self._prompter.failed(now_s)
            raise
        self._prompter.answered(decision.chunk, now_s)
        self.plans.append(PlanEvent(decision.chunk.time_s, decision.source, decision.warning))
        return decision.chunk
