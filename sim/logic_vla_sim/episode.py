"""One closed-loop episode in simulated time, on the classes that the ROS nodes wrap."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats
from logic_vla.data.runs import Frame, PlanEvent, StopEvent
from logic_vla.errors import InputError
from logic_vla.runtime.brake import Brake
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.gate import WATCHED_NODES, SafetyGate
from logic_vla.runtime.planning import Planner
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.referee import PATIENCE_S, Referee
from logic_vla.runtime.reports import MonitorReport
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.supervisor import Goal, Supervisor
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Tracker
from logic_vla_sim.faults import Faults, faulty_clock_s, faulty_pose
from logic_vla_sim.policy_link import PolicyLink
from logic_vla_sim.scenes import Scene
from logic_vla_sim.simulator import Simulator

_ESTOP = "the stop button"


@dataclass(frozen=True)
class Episode:
    """One row a sample, from the formula clock's 0 through the longer of the duration and the formula's horizon."""

    times_s: Floats
    true_poses: Floats  # (samples, 4)
    commands: Floats  # (samples - 1, 4): the body velocity sent after each sample, or NaN for silence
    lower: Floats  # the online monitor's bounds, from measured poses; infinite without a formula
    upper: Floats
    online_verdict: str | None  # None without a formula
    valid: bool  # neither the pose nor the clock jumped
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
    braking: bool = True,
    faults: Faults | None = None,
) -> Generator[Observation, Proposal, Episode]:
    """Runs the task in a new simulator. With `conditioned=False` the formula is not sent to the policy.

    It yields each observation and waits to be sent the policy's proposal, so that many episodes can share a batch.
    The robot stands still for the first chunk, whose arrival starts the clock. Each later one arrives at the first
    control period after `latency_s`. Raises InputError, before any motion, for what the policy cannot take.

    One candidate is the paper's robot, which has no scanner, unless there are faults to withstand.
    """
    selection, faults = selection or scene.selection, faults or Faults()
    simulator = scene.make_simulator()
    simulator.reset(task, rng)
    card = card.model_copy(update={"duration_s": min(scene.duration_s, card.duration_s)})
    braking = braking and (selection.candidates > 1 or bool(faults.times_s))
    stack = _Stack(scene, card, simulator, selection, latency_s, conditioned, braking)
    yield from stack.start(Goal("episode", task, spec, stop_on_violation))

    poses, commands, collided, before = [], [], False, set[str]()
    for tick in range(stack.referee.samples):
        time_s = tick * CONTROL_PERIOD_S
        present = faults.at(time_s)
        if "obstacle" in present - before:
            simulator.block_the_way()
        poses.append(simulator.true_pose())
        stack.sense(time_s, present)
        if len(poses) == stack.referee.samples:
            stack.judge(time_s + PATIENCE_S + CONTROL_PERIOD_S, present)
            break
        velocity_body = yield from stack.act(time_s, present)
        commands.append(np.full(4, np.nan) if velocity_body is None else velocity_body)
        simulator.step(np.zeros(4) if velocity_body is None else velocity_body, CONTROL_PERIOD_S)
        collided, before = collided or simulator.bumper_pressed(), present

    return Episode(
        times_s=np.round(np.arange(len(poses)) * CONTROL_PERIOD_S, 6),
        true_poses=np.array(poses),
        commands=np.reshape(commands, (-1, 4)),
        lower=np.array([report.lower for report in stack.reports]),
        upper=np.array([report.upper for report in stack.reports]),
        online_verdict=stack.referee.report.verdict or None,
        valid=not stack.referee.report.jump,
        frames=stack.frames,
        stops=stack.driver.stops,
        plans=stack.link.plans,
        task_success=simulator.task_success(),
        collided=collided,
    )


class _Stack:
    """The nodes' parts, wired as the topics wire them. Its times are monotonic, and 0 at the first chunk."""

    def __init__(
        self,
        scene: Scene,
        card: PolicyCard,
        simulator: Simulator,
        selection: Selection,
        latency_s: float,
        conditioned: bool,
        braking: bool,
    ) -> None:
        self._scene, self._card, self._simulator, self._selection = scene, card, simulator, selection
        self._latency_s, self._conditioned, self._braking = latency_s, conditioned, braking
        timeouts = scene.timeouts.model_copy(update={"reply_s": scene.timeouts.reply_s + latency_s})
        self._has_scanner = braking or selection.candidates > 1
        self._supervisor = Supervisor(
            timeouts, regions=scene.regions, has_scanner=self._has_scanner, conditioned=conditioned
        )
        self._supervisor.card = card
        self._gate = SafetyGate(timeouts, [_ESTOP], allow_sim_checkpoint=True)
        self._gate.report_card(card)
        brake = Brake(scene.limits, scene.gains, selection, timeouts) if braking else None
        self.driver = Driver(Tracker(scene.limits, scene.gains), self._gate, timeouts, brake)
        self.referee = Referee(scene.limits)
        self.reports: list[MonitorReport] = []
        self.frames: list[Frame] = []

    def start(self, goal: Goal) -> Generator[Observation, Proposal, None]:
        supervisor, time_s = self._supervisor, -self._latency_s
        supervisor.submit(goal)
        supervisor.step(time_s, time_s)
        if (task := supervisor.task) is None:
            raise InputError(str(supervisor.take_outcome()))
        planner = Planner(self._card, task, self._selection, self._scene.limits)
        self.link = PolicyLink(planner, supervisor, self.driver, self._latency_s, conditioned=self._conditioned)
        self.sense(time_s, set())
        self._gate.arm(time_s)
        self._share_task()
        self._prompt(time_s, time_s)
        yield from self.link.answer(0.0, set())
        if outcome := supervisor.take_outcome():
            raise InputError(f"The policy's first chunk cannot be driven. {outcome.message}")
        self._share_task()

    def sense(self, time_s: float, faults: set[str]) -> None:
        """Images and scans take long to make, so those that nobody would use are left out."""
        simulator, supervisor, now_s = self._simulator, self._supervisor, faulty_clock_s(time_s, faults)
        if "pose_stall" not in faults:
            pose = faulty_pose(simulator.measured_pose(), faults)
            self.referee.see_pose(pose, now_s)
            self.driver.see_pose(pose, now_s, time_s)
            supervisor.see_pose(pose, now_s, time_s)
        self.judge(time_s, faults)
        is_asking = supervisor.is_due(now_s) and not self.driver.ended
        is_braking = self._braking and not self.driver.ended and time_s < self._card.duration_s
        if is_asking and "camera_stall" not in faults:
            supervisor.see_frame(letterbox(simulator.image_rgb(), self._card.image_size), time_s)
        if (is_braking or (is_asking and self._has_scanner)) and "scan_stall" not in faults:
            points = simulator.scan()
            supervisor.see_scan(points, now_s, time_s)
            self.driver.see_scan(points, now_s, time_s)
        if "estop_silent" not in faults:
            self._gate.report_estop(_ESTOP, "estop" in faults, time_s)
        self._gate.report_bumper("the base", simulator.bumper_pressed() or "bumper" in faults)
        self.driver.see_deadman("deadman" in faults)
        for node in WATCHED_NODES:
            self._gate.report_node(node, "this process", time_s)

    def judge(self, time_s: float, faults: set[str]) -> None:
        self.reports += self.referee.advance(faulty_clock_s(time_s, faults), time_s)

    def act(self, time_s: float, faults: set[str]) -> Generator[Observation, Proposal, Floats | None]:
        now_s = faulty_clock_s(time_s, faults)
        self.driver.see_verdict(self.referee.report)
        self.driver.watch(now_s, time_s)
        if not self.driver.ended:
            self._prompt(now_s, time_s)
            yield from self.link.answer(now_s, faults)
            self._share_task()
        return self.driver.tick(now_s, time_s).velocity_body

    def _prompt(self, now_s: float, time_s: float) -> None:
        self._supervisor.see_driver(self.driver.report(time_s), time_s)
        self._supervisor.see_monitor(self.referee.report, time_s)
        if prompt := self._supervisor.step(now_s, time_s):
            seen = prompt.observation
            self.frames.append(Frame(seen.time_s, seen.pose, seen.image_rgb))
            self.link.ask(prompt, now_s)

    def _share_task(self) -> None:
        """The record goes on after the task's end, through the scene's duration."""
        if task := self._supervisor.task:
            self.driver.see_task(task)
            self.referee.see_task(replace(task, duration_s=self._scene.duration_s, period_s=CONTROL_PERIOD_S))
