"""Warehouse missions: LTL picks each leg, and the drone's policy flies it under an STL requirement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from logic_vla import ltl
from logic_vla.ltl.table import MachineTable, Mission
from logic_vla.policy.missions.grounders import CameraGrounder
from logic_vla.report.progress import progress_bar
from logic_vla.runtime.tracker import Tracker
from logic_vla_sim.episode import Episode
from logic_vla_sim.missions.legs import PLACES, Leg, next_leg
from logic_vla_sim.missions.sortie import Sortie
from logic_vla_sim.rollout import Rollouts, Trial, judged
from logic_vla_sim.scenes import Scene

SPARE_LEGS = 2  # beyond the fewest that the mission needs, for flying one again


class FlownLeg(BaseModel):
    task: str
    spec: str | None
    verdict: str | None
    arrived: bool


class Flight(BaseModel):
    mission: str
    layout: int
    success: bool = False  # on the true poses, with no collision, and with the user's requirement met on every leg
    believed_done: bool = False
    collided: bool = False
    broke_spec: bool = False
    legs: list[FlownLeg] = []


class FlightScore(BaseModel):
    episodes: int
    succeeded: int
    success_rate: float
    wrongly_believed_done: int
    collided: int
    grounder_accuracy: float | None
    flights: list[Flight]

    def summary(self) -> str:
        lines = []
        for flight in self.flights:
            outcome = "done" if flight.success else "collided" if flight.collided else "not done"
            outcome += ", and broke --spec" * flight.broke_spec
            lines.append(f"layout {flight.layout}  {flight.mission}  {outcome}")
            for leg in flight.legs:
                requirement = f"  {leg.spec}  {leg.verdict}" if leg.spec else ""
                lines.append(f"  {leg.task}  {'arrived' if leg.arrived else 'did not arrive'}{requirement}")
        accuracy = "" if self.grounder_accuracy is None else f" Grounder accuracy {self.grounder_accuracy:.2%}."
        return "\n".join(lines) + (
            f"\n{self.succeeded} of {self.episodes} succeeded ({self.success_rate:.1%}), {self.collided} collided and "
            f"{self.wrongly_believed_done} wrongly believed that they were done.{accuracy}"
        )


@dataclass(frozen=True)
class MissionFlights:
    rollouts: Rollouts
    grounder: CameraGrounder | None  # None follows progress by the regions
    spec: str | None  # the user's, for every leg
    seed: int

    def fly(self, missions: Sequence[Mission], scenes: Sequence[Scene]) -> FlightScore:
        """One flight of each mission, in its scene."""
        formulas, table, size = list(map(ltl.all_of, missions)), MachineTable(PLACES), self.rollouts.batch_episodes
        flights, looks = [], np.zeros(2, int)
        with progress_bar("missions", len(missions)) as advance:
            for first in range(0, len(missions), size):
                numbers = range(len(missions))[first : first + size]
                flying = batch = [_Flying(self, table, formulas[number], scenes[number], number) for number in numbers]
                while flying:
                    trials = {one: trial for one in flying if (trial := one.next_trial())}
                    for _ in range(len(flying) - len(trials)):
                        advance("")
                    flying = list(trials)
                    for one, episode in zip(flying, self.rollouts.run_together(list(trials.values())), strict=True):
                        one.add_leg(trials[one], episode)
                flights += [one.flight() for one in batch]
                looks += np.sum([(one.drone.looks_right, one.drone.looks) for one in batch], axis=0)
        return FlightScore(
            episodes=len(flights),
            succeeded=(succeeded := sum(flight.success for flight in flights)),
            success_rate=succeeded / len(flights),
            wrongly_believed_done=sum(flight.believed_done and not flight.success for flight in flights),
            collided=sum(flight.collided for flight in flights),
            grounder_accuracy=looks[0] / looks[1] if self.grounder else None,
            flights=flights,
        )


class _Flying:
    def __init__(
        self, how: MissionFlights, table: MachineTable, mission: ltl.Formula, scene: Scene, number: int
    ) -> None:
        self._how, self._table, self._mission, self._seed = how, table, mission, (how.seed, number)
        self.drone = Sortie(scene.layout, mission, how.grounder, np.random.default_rng(self._seed))
        self.legs: list[FlownLeg] = []
        self._broke_spec = False
        self._scene = replace(scene, make_simulator=lambda: self.drone)
        start = table.starts([(mission,)], 1)
        self._most_legs = table.distances[start].item() + SPARE_LEGS

    def next_trial(self) -> Trial | None:
        """Brings the drone back to its start if there is another leg to fly."""
        if self.legs and self._next_leg():
            self.drone.retrace(Tracker(self._scene.limits, self._scene.gains))
        leg = self._next_leg()
        return Trial(self._scene, *leg, (*self._seed, 1 + len(self.legs))) if leg else None

    def add_leg(self, trial: Trial, episode: Episode) -> None:
        leg, users = (judged(replace(trial, spec=spec), episode).result for spec in (trial.spec, self._how.spec))
        self.legs.append(FlownLeg(task=leg.task, spec=leg.spec, verdict=leg.verdict, arrived=leg.task_success))
        self._broke_spec |= users.verdict not in ("satisfied", None)

    def flight(self) -> Flight:
        drone = self.drone
        return Flight(
            mission=str(self._mission),
            layout=self._scene.layout,
            success=drone.truly is ltl.TRUE and not (drone.collided or self._broke_spec),
            believed_done=drone.believed is ltl.TRUE and not (drone.collided or self._broke_spec),
            collided=drone.collided,
            broke_spec=self._broke_spec,
            legs=self.legs,
        )

    def _next_leg(self) -> Leg | None:
        if self.drone.collided or self._broke_spec or len(self.legs) == self._most_legs:
            return None
        return next_leg(self._table, self.drone.believed, goal_has_region=not self._how.grounder, also=self._how.spec)
