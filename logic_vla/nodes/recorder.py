"""Records the camera and the pose as demos, whoever drives."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, get_args

from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from logic_vla.data.pairing import LONGEST_GAP_S
from logic_vla.data.ros_messages import read_image, read_pose, seconds
from logic_vla.errors import InputError
from logic_vla.extras import needs_extra
from logic_vla.msg import RecorderStatus
from logic_vla.nodes.config import Topics
from logic_vla.nodes.robot_messages import POSE_TYPES
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.teleop_options import TeleopOptions
from logic_vla.runtime.joystick import Joystick, Order
from logic_vla.runtime.watchdog import Watchdog


class RecorderNode(Shell):
    def __init__(self) -> None:
        super().__init__("recorder")
        with needs_extra("record"):
            from logic_vla.data.lerobot_writer import writing_dataset
            from logic_vla.data.recorder import Recorder

        self._topics = topics = self.declare_settings("topics", Topics)
        self._joystick, options = (
            self.declare_settings("joystick", Joystick),
            self.declare_settings("run", TeleopOptions),
        )
        self._open = ExitStack()
        try:
            dataset = self._open.enter_context(writing_dataset(Path(options.dataset)))
        except OSError as error:
            raise InputError(f"Cannot write to {options.dataset}: {error}") from error
        self._recorder = Recorder(dataset, options.task, self._reset_simulator)
        self._inputs = {name: Watchdog(LONGEST_GAP_S) for name in (topics.image, topics.pose)}
        self._down: set[Order] = set(get_args(Order))  # a button that is down from the first is no press
        self._simulator = self.create_client(Trigger, "reset_sim") if options.sim else None
        self._reset: Any = None
        self._status = self.create_publisher(RecorderStatus, "recorder_status", 1)
        # Deep queues: messages count by their stamps, so a busy moment here must not turn into a gap.
        self.listen_to_camera(topics, partial(self._on_input, topics.image, self._add_image), depth=30)
        self.listen(
            POSE_TYPES[topics.pose_type], topics.pose, partial(self._on_input, topics.pose, self._add_pose), 200
        )
        if topics.joy:
            self.listen(Joy, topics.joy, self._on_joy, depth=50)
        for order in get_args(Order):
            self.create_service(Trigger, f"{order}_demo", partial(self._on_call, order))
        self.every(0.1, self._tick)
        self._tell(f"{options.dataset} holds {self._recorder.episodes} demos. The task is {options.task!r}.")

    def _on_input(self, topic: str, add: Callable[[Any, float], None], message: Any) -> None:
        self._inputs[topic].feed(time.monotonic())
        if self._recorder.state == "recording":
            try:
                add(message, seconds(message.header.stamp))
            except InputError as error:
                self._tell(self._recorder.discard(str(error)))

    def _add_image(self, message: Any, stamp_s: float) -> None:
        self._recorder.take.see_image(read_image(message), stamp_s)

    def _add_pose(self, message: Any, stamp_s: float) -> None:
        self._recorder.take.see_pose(read_pose(message), stamp_s, message.header.frame_id)

    def _on_joy(self, message: Joy) -> None:
        before, self._down = self._down, self._joystick.orders(message.buttons)
        if len(self._down) == 1 and not before:  # a thumb on both keep and discard means neither
            self._obey(*self._down)

    def _on_call(self, order: Order, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = self._obey(order)
        return response

    def _obey(self, order: Order) -> tuple[bool, str]:
        recorder = self._recorder
        try:
            if order == "start" and (awaited := self._awaited()):
                raise InputError(f"Cannot start: waiting for {awaited}.")
            orders = {"start": lambda: recorder.start(time.monotonic()), "keep": recorder.keep}
            obeyed, news = True, orders.get(order, recorder.discard)()
        except InputError as error:
            obeyed, news = False, str(error)
        self._tell(news)
        return obeyed, news

    def _awaited(self) -> str:
        awaited = [name for name, watchdog in self._inputs.items() if watchdog.expired(time.monotonic())]
        if self._simulator and not (self._simulator.service_is_ready() and (not self._reset or self._reset.done())):
            awaited.append("the simulator")
        return " and ".join(awaited)

    def _reset_simulator(self) -> None:
        if self._simulator:
            self._reset = self._simulator.call_async(Trigger.Request())

    def _tick(self) -> None:
        self._tell(self._recorder.advance(time.monotonic()))
        awaited = self._awaited()
        self.say("inputs", f"Waiting for {awaited}." if awaited not in ("", "the simulator") else "")
        state = "waiting" if awaited and self._recorder.state == "idle" else self._recorder.state
        self._status.publish(RecorderStatus(state=state, episodes=self._recorder.episodes))

    def _tell(self, news: str) -> None:
        if news:
            self.get_logger().info(news)

    def leave(self) -> None:
        with self._open:
            self._tell(self._recorder.close())


def main() -> None:
    run_node(RecorderNode)
