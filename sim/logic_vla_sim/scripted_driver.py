"""A script in place of the person who records demos: the lab's expert, at the joystick of the simulated HSR."""

import itertools
import signal
import time
from collections.abc import Iterator

import numpy as np
from std_msgs.msg import Bool

from logic_vla.data.poses import Floats
from logic_vla.errors import InputError
from logic_vla.msg import RecorderStatus
from logic_vla.nodes.config import SIM_PREFIX
from logic_vla.nodes.joy_stand_in import JoyStandIn
from logic_vla.nodes.shell import run_node
from logic_vla.nodes.teleop_options import TeleopOptions
from logic_vla.runtime.joystick import Order
from logic_vla.runtime.teleop import TELEOP_PERIOD_S, full_scale
from logic_vla.runtime.tracker import Limits
from logic_vla_sim.lab.expert import LabExpert
from logic_vla_sim.lab.layout import GOAL
from logic_vla_sim.scenes import get_scene

_SETTLING_TICKS = 6  # for the poses from before a reset to pass
_PRESS_TICKS = 5
_PARKED_MPS = 0.02
_MOST_FAILURES = 10  # in a row


class ScriptedDriver(JoyStandIn):
    """Its script is a generator, which yields once a period."""

    def __init__(self) -> None:
        super().__init__("scripted_driver")
        if not (joy := self.resolve_topic_name(self.topics.joy)).startswith(f"{SIM_PREFIX}/"):
            raise InputError(f"The scripted driver knows only the simulated lab, so it may not publish {joy}.")
        self._wanted = self.declare_settings("run", TeleopOptions).scripted
        self._full_scale = full_scale(self.declare_settings("limits", Limits))
        if not self._full_scale.all():
            raise InputError("The scripted driver needs a holonomic base that can turn.")
        self._recorder, self._pose, self._bumped = RecorderStatus(), np.full(4, np.nan), False
        self.create_subscription(RecorderStatus, "recorder_status", self._on_recorder, 1)
        self.listen_to_pose(self.topics, self._on_pose)
        for name in self.topics.bumpers:
            self.listen(Bool, name, self._on_bumper, depth=10)
        script = self._script()
        self.every(TELEOP_PERIOD_S, lambda: next(script, None))

    def _on_recorder(self, message: RecorderStatus) -> None:
        self._recorder = message

    def _on_pose(self, pose: Floats, _: object) -> None:
        self._pose = pose

    def _on_bumper(self, message: Bool) -> None:
        self._bumped |= message.data

    def _script(self) -> Iterator[None]:
        yield from self._until_idle()
        while (held := self._recorder.episodes) < self._wanted:
            for attempt in range(_MOST_FAILURES):
                yield from self._demo(np.random.default_rng([held, attempt]))
                if self._recorder.episodes > held:
                    break
            else:
                raise InputError(f"{_MOST_FAILURES} scripted demos in a row failed. The log above says why.")
        self.get_logger().info(f"The dataset holds {held} demos, so the script ends.")
        signal.raise_signal(signal.SIGINT)

    def _demo(self, rng: np.random.Generator) -> Iterator[None]:
        yield from self._order("start", "idle", "waiting")
        expert, started_s, self._bumped = LabExpert(self._pose, rng), time.monotonic(), False
        longest_s = get_scene("lab").duration_s - 1  # the recording starts a little sooner, and ends a little later
        while (time_s := time.monotonic() - started_s) < longest_s and not self._bumped:
            velocity = np.delete(expert.command(time_s, self._pose), 2)
            if self._pose[0] > GOAL.x[0] and np.linalg.norm(velocity[:2]) < _PARKED_MPS:
                break
            self.press(velocity / self._full_scale)
            yield
        yield from self._order("keep" if self._pose[0] > GOAL.x[0] and not self._bumped else "discard", "recording")
        yield from self._until_idle()

    def _order(self, order: Order, *states: str) -> Iterator[None]:
        """Presses again and again, while the recorder is in one of `states`."""
        for tick in itertools.takewhile(lambda _: self._recorder.state in states, itertools.count()):
            self.press(order=None if tick // _PRESS_TICKS % 2 else order)
            yield

    def _until_idle(self) -> Iterator[None]:
        while self._recorder.state != "idle" or np.isnan(self._pose).any():
            if self._recorder.state == "unsaved":
                raise InputError("The recorder could not save a demo, so the script ends.")
            self.press()
            yield
        for _ in range(_SETTLING_TICKS):
            self.press()
            yield


def main() -> None:
    run_node(ScriptedDriver)
