"""The tracker's period and every process's memory, while the simulated HSR drives one task after another.

Start `ros2 launch logic_vla hsr.launch.py sim:=true` first, and pass that launch's process id.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import typer
from rclpy.action import ActionClient
from std_srvs.srv import SetBool, Trigger

from logic_vla.action import RunTask
from logic_vla.data.ros_messages import seconds
from logic_vla.msg import TrackerStatus

STACK = "/sim/logic_vla"
GOAL = RunTask.Goal(task="Navigate to the cabinets.", spec="G[0,30](1.3 < x < 1.9 -> y > 0) and F[0,22](x > 4.6)")
WARM_SHARE = 0.1  # of the run, before memory counts


def resident_mb(launch_pid: int) -> dict[str, float]:
    children = [pid for file in Path(f"/proc/{launch_pid}/task").glob("*/children") for pid in file.read_text().split()]
    return {
        Path(Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1]).name: (
            int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6
        )
        for pid in children
    }


def main(launch_pid: int, minutes: float = 30) -> None:
    rclpy.init()
    node, stamps_s = rclpy.create_node("tracker_period"), []
    node.create_subscription(
        TrackerStatus, f"{STACK}/tracker_status", lambda status: stamps_s.append(seconds(status.stamp)), 100
    )
    reset, arm = node.create_client(Trigger, f"{STACK}/reset_sim"), node.create_client(SetBool, f"{STACK}/arm")
    tasks = ActionClient(node, RunTask, f"{STACK}/run_task")

    def wait(future: Any) -> Any:
        rclpy.spin_until_future_complete(node, future)
        return future.result()

    reset.wait_for_service(), arm.wait_for_service(), tasks.wait_for_server()
    end_s, memory, outcomes = time.monotonic() + 60 * minutes, [], []
    while time.monotonic() < end_s:
        wait(reset.call_async(Trigger.Request()))
        for _ in range(5):  # so that the task starts from the new pose
            heard = len(stamps_s)
            while len(stamps_s) == heard:
                rclpy.spin_once(node)
        while not wait(arm.call_async(SetBool.Request(data=True))).success:
            time.sleep(1)
        result = wait(wait(tasks.send_goal_async(GOAL)).get_result_async()).result
        outcomes.append(f"{result.outcome}, {result.verdict}")
        memory.append(resident_mb(launch_pid))

    errors_ms = 1e3 * np.abs(np.diff(stamps_s) - 0.1)
    warm = memory[round(WARM_SHARE * len(memory))]
    report = {
        "periods": len(errors_ms),
        "error_ms": {f"p{share}": round(np.percentile(errors_ms, share), 2) for share in (50, 99, 100)},
        "resident_mb, warm and last": {name: [round(warm[name], 1), round(memory[-1][name], 1)] for name in warm},
        "outcomes": {outcome: outcomes.count(outcome) for outcome in set(outcomes)},
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    typer.run(main)
