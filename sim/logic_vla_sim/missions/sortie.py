"""One drone through all the legs of a warehouse mission, and how far it has come, truly and as it believes."""

import numpy as np

from logic_vla import ltl
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats, arc_lengths_m, resampled
from logic_vla.policy.missions.grounders import CameraGrounder, read_letters
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.tracker import CONTROL_PERIOD_S, Tracker
from logic_vla_sim.missions.legs import PLACES, TASK_OF_PLACE
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.layout import Layout

TICKS_PER_LOOK = 5  # a grounder's symbol stands until its next look

_TRAIL_SPACING_M = 0.15  # well above the pose's noise, so that hovering leaves no trail
_RETURN_SPEED_MPS = 1.5
_WAITING_TICKS, _SETTLING_TICKS = 5, 15  # at the two ends of the way back


def places_at(layout: Layout, pose: Floats) -> ltl.Letter:
    """Those whose task would count as done here. Two can stand near enough to hold at once."""
    return frozenset(place for place in PLACES if layout.has_arrived(TASK_OF_PLACE[place], pose[:3]))


class Sortie(SimulatedDrone):
    """A simulator that only its first `reset` moves: each later leg starts where the last one left it.

    `believed` picks the legs, from the measured pose and the regions or else from the grounder. It reaches nothing in
    the runtime, whose monitor and safety gate read poses and scans alone. `truly` is for judging.
    """

    _has_started = False

    def __init__(
        self, layout: int, mission: ltl.Formula, grounder: CameraGrounder | None, rng: np.random.Generator
    ) -> None:
        super().__init__(layout)
        self.reset("", rng)
        self._has_started, self._grounder, self._ticks = True, grounder, 0
        self.truly = self.believed = mission
        self.looks = self.looks_right = 0
        self._letter: ltl.Letter = frozenset()
        self._trail = [self.measured_pose()]
        self._note_progress()

    @property
    def collided(self) -> bool:
        return self._collided

    def reset(self, task: str, rng: np.random.Generator) -> None:
        if not self._has_started:
            super().reset(task, rng)
        self._task = task

    def step(self, velocity_body: Floats, duration_s: float) -> None:
        super().step(velocity_body, duration_s)
        if np.linalg.norm(self.measured_pose()[:3] - self._trail[-1][:3]) > _TRAIL_SPACING_M:
            self._trail.append(self.measured_pose())
        self._ticks += 1
        self._note_progress()

    def retrace(self, tracker: Tracker) -> None:
        """Backs along its own trail to the start. This is scripted: the policy has learned to fly only from there."""
        trail = np.array([self.measured_pose(), *reversed(self._trail)])
        trail[:, 3] = np.unwrap(trail[:, 3])
        arc_m = arc_lengths_m(trail[:, :3])
        stride_m = _RETURN_SPEED_MPS * CONTROL_PERIOD_S
        due_m = np.arange(-_WAITING_TICKS * stride_m, arc_m[-1] + _SETTLING_TICKS * stride_m, stride_m)
        places = np.interp(due_m, arc_m, np.arange(len(trail)))
        way_back = Chunk("return", 0.0, CONTROL_PERIOD_S, resampled(trail[None], places)[0])
        for tick in range(len(places)):
            if not self.collided:
                self.step(tracker.command(way_back, self.measured_pose(), tick * CONTROL_PERIOD_S), CONTROL_PERIOD_S)
        del self._trail[1:]

    def _note_progress(self) -> None:
        truth, grounder = places_at(self.layout, self.true_pose()), self._grounder
        if grounder is None:
            self._letter = places_at(self.layout, self.measured_pose())
        elif self._ticks % TICKS_PER_LOOK == 0:
            frame = letterbox(self.image_rgb(), grounder.card.image_size)
            likeliest, self._letter = (
                frozenset(PLACES[index : index + 1])
                for (index,) in read_letters(grounder, frame[None], grounder.card.confidence)
            )
            self.looks += 1
            self.looks_right += likeliest <= truth if likeliest else not truth
        self.truly, self.believed = ltl.progress(self.truly, truth), ltl.progress(self.believed, self._letter)
