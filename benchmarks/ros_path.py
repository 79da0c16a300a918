"""The time from a launch to a stack that is ready, and from a goal to the first command, with two sizes of camera.

It needs the sourced workspace. It plays the camera itself, with the simulated HSR's images enlarged.
"""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import rclpy
from geometry_msgs.msg import Twist
from rclpy.action import ActionClient
from sensor_msgs.msg import Image
from timing import duration, print_table, timed

from logic_vla.action import RunTask
from logic_vla.data.ros_messages import read_image, seconds
from logic_vla.msg import TrackerStatus
from logic_vla.nodes.config import read_config
from logic_vla.nodes.launch_table import launch_table
from logic_vla.nodes.robot_messages import write_image
from logic_vla.nodes.sourcing import installed_programs

GOAL = RunTask.Goal(task="Navigate to the cabinets.", spec="G[0,30](1.3 < x < 1.9 -> y > 0)")
GOALS = 7
PATIENCE_S = 120


def start_stack(cleanup: ExitStack, camera_topic: str) -> None:
    for row in launch_table({"config": "hsr", "sim": "true"}):
        remaps = ["-r", f"__ns:={row.namespace}"] if row.namespace else []
        remaps += ["-r", f"{camera_topic}:=/sim/small_image"] * (row.program == "simulator")
        command = [installed_programs() / row.program, *row.arguments, *remaps]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = cleanup.enter_context(subprocess.Popen(command, env=os.environ | row.environment, **quiet))
        cleanup.callback(process.terminate)


def row(width: int, height: int) -> list[str]:
    node, topics = rclpy.create_node(f"ros_path_{width}"), read_config(Path("hsr")).topics.simulated()
    camera, tasks = (
        node.create_publisher(Image, topics.image, 1),
        ActionClient(node, RunTask, "/sim/logic_vla/run_task"),
    )
    statuses, speeds, ages_s = [], [], []

    def enlarge(small: Image) -> None:
        image = cv2.resize(read_image(small), (width, height), interpolation=cv2.INTER_NEAREST)
        camera.publish(write_image(image, small.header.stamp))

    def until(condition: Callable[[], Any]) -> None:
        end_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > end_s:
                raise TimeoutError("The stack does not answer.")
            rclpy.spin_once(node, timeout_sec=0.01)

    def first_command_s() -> float:
        speeds.clear()
        goal = tasks.send_goal_async(GOAL)
        waited_s = timed(lambda: until(lambda: any(speeds) and goal.done()))[0]
        goal.result().cancel_goal_async()
        until(goal.result().get_result_async().done)
        heard = len(statuses)
        until(lambda: len(statuses) > heard + 10)
        return waited_s

    node.create_subscription(Image, "/sim/small_image", enlarge, 1)
    node.create_subscription(
        Image, "/sim/logic_vla/frame", lambda frame: ages_s.append(time.time() - seconds(frame.header.stamp)), 1
    )
    node.create_subscription(TrackerStatus, "/sim/logic_vla/tracker_status", statuses.append, 1)
    node.create_subscription(Twist, topics.cmd_vel, lambda twist: speeds.append(twist.linear.x), 1)
    with ExitStack() as cleanup:
        cleanup.callback(node.destroy_node)
        start_stack(cleanup, topics.image)
        ready_s = timed(lambda: until(lambda: statuses and statuses[-1].armed and tasks.server_is_ready()))[0]
        ages_s.clear()
        waits_s = [first_command_s() for _ in range(GOALS)]
    return [f"{width}x{height}", *map(duration, (ready_s, statistics.median(ages_s), statistics.median(waits_s)))]


if __name__ == "__main__":
    rclpy.init()
    header = ["Camera", "Launch to armed", "Age of the policy's frame", "Goal to first command"]
    print_table("The ROS path", header, (row(*size) for size in [(640, 480), (2048, 1536)]))
