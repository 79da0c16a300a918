"""The person at the terminal. Needs no ROS."""

import os
import select
import sys
import termios
from collections.abc import Callable

from logic_vla.errors import InputError


class Terminal:
    def __init__(self) -> None:
        if not sys.stdin.isatty():
            raise InputError(
                "This campaign needs an operator at a terminal, and standard input is not one. Over ssh, use ssh -t."
            )

    def ask(self, question: str, still_wanted: Callable[[], bool]) -> str | None:
        """None once `still_wanted`, which also passes the time, is false. The end of input is the answer `quit`."""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the question does not answer it
        print(question, end=" ", file=sys.stderr, flush=True)
        while still_wanted():
            if select.select([sys.stdin], [], [], 0)[0]:
                return (os.read(sys.stdin.fileno(), 4096) or b"quit").decode(errors="replace").strip()
        print(file=sys.stderr)
        return None
