"""Cancels a command's goal. As a process of its own, it does so even when the command is killed outright."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from action_msgs.srv import CancelGoal

from logic_vla.nodes.visitor import Visitor, visiting

_PATIENCE_S = 3.0


def canceller(node: Visitor) -> Callable[[str], None]:
    """The function that cancels a goal by its id in hexadecimal. A goal that has ended is left alone."""
    client = node.create_client(CancelGoal, "run_task/_action/cancel_goal")

    def cancel(goal_id: str) -> None:
        request = CancelGoal.Request()
        request.goal_info.goal_id.uuid = list(bytes.fromhex(goal_id))
        node.call(client, request, _PATIENCE_S)

    return cancel


@contextmanager
def guarding(sim: bool) -> Iterator[Callable[[str], None]]:
    """Yields the function that tells the guard which goal is in hand; empty text for none."""
    command = [sys.executable, "-c", f"from {__name__} import main; main({sim})"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0, start_new_session=True
    ) as guard:

        def entrust(goal_id: str) -> None:
            with suppress(BrokenPipeError):
                guard.stdin.write(f"{goal_id}\n".encode())  # type: ignore[union-attr]

        yield entrust


def main(sim: bool) -> None:
    """The pipe closes when the command ends, however it does."""
    with visiting("trials_guard", sim) as node:
        cancel = canceller(node)
        if goal_id := ["", *sys.stdin][-1].strip():
            cancel(goal_id)
