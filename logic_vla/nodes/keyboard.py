"""The terminal's keys as a joystick."""

import os
import termios
import time
import tty
from contextlib import ExitStack, suppress

from logic_vla.errors import InputError
from logic_vla.nodes.joy_stand_in import JoyStandIn
from logic_vla.nodes.shell import run_node
from logic_vla.runtime.keys import HELP, Keys
from logic_vla.runtime.teleop import TELEOP_PERIOD_S


class KeyboardNode(JoyStandIn):
    def __init__(self) -> None:
        super().__init__("keyboard")
        self._keys, self._restore = Keys(), ExitStack()
        try:  # ros2 launch gives its children no standard input, but they share its terminal
            self._terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            raise InputError("The keyboard needs a terminal, and this launch has none. Over ssh, use ssh -t.") from None
        if not self._is_in_front():
            raise InputError("The keyboard needs the terminal, so the launch cannot run in the background.")
        self._restore.callback(termios.tcsetattr, self._terminal, termios.TCSAFLUSH, termios.tcgetattr(self._terminal))
        tty.setcbreak(self._terminal)  # which also drops what was typed before
        self._read_s = time.monotonic()
        self.every(TELEOP_PERIOD_S, self._tick)
        self.get_logger().info(HELP)

    def _is_in_front(self) -> bool:
        try:
            return os.tcgetpgrp(self._terminal) == os.getpgrp()
        except OSError:
            return False

    def _tick(self) -> None:
        if not self._is_in_front():  # what is typed now is meant for the shell
            self._restore.pop_all()
            raise InputError("The keyboard has lost its terminal.")
        now_s = time.monotonic()
        with suppress(BlockingIOError):
            # They may have come at any time since the last read, so keys that waited through a stall are old.
            self._keys.see(os.read(self._terminal, 4096).decode(errors="ignore"), self._read_s)
        self._read_s = now_s
        self.press(self._keys.sticks(now_s), self._keys.order(now_s))

    def leave(self) -> None:
        with self._restore:
            super().leave()


def main() -> None:
    run_node(KeyboardNode)
