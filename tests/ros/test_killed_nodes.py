"""Each node is killed while the robot moves, at the shipped heartbeat timeout. The robot is no HSR, by config alone."""

import time

import numpy as np
import pytest
from std_srvs.srv import Trigger

from logic_vla.data.ros_messages import read_pose, seconds
from logic_vla.nodes.robot_messages import read_twist

TASK = "Navigate to the cabinets."
ANOTHER_ROBOT = {
    "topics": {"cmd_vel_type": "TwistStamped", "pose_type": "PoseStamped", "image_type": "CompressedImage"},
    "limits": {"drive": "differential"},
    "timeouts": {"heartbeat_s": 0.5},
}
BASE_TIMEOUT_S = 0.5


@pytest.fixture(scope="module")
def stack(launch):
    with launch(sections=ANOTHER_ROBOT, allow_sim_checkpoint="true") as stack:
        stack.switch_robot_on()
        yield stack


def position(stack, from_s):
    """Over 0.2 s, which averages the pose's jitter away."""
    poses = [read_pose(pose) for pose in stack.poses if 0 <= seconds(pose.header.stamp) - from_s < 0.2]
    return np.mean(poses, axis=0)[:2]


# The prompt node goes last: DDS takes a killed action server for ready, and may lose a goal sent to its successor.
@pytest.mark.parametrize("program", ["camera", "policy", "monitor", "tracker", "prompt"])
def test_a_killed_node_stops_the_base_in_time_and_comes_back_disarmed(stack, program):
    stack.until(lambda: stack.log("prompt").endswith("Waiting for arming (call /logic_vla/arm with true).\n"))
    assert stack.call(Trigger, "reset_sim").success and stack.arm().success
    stack.commands.clear()
    goal = stack.send(TASK, "F[0,20](x > 4.6)")
    stack.until(lambda: stack.commands and stack.commands[-1].twist.linear.x > 0.15)
    killed_s = time.time()
    stack.kill(program)
    stack.until(lambda: seconds(stack.poses[-1].header.stamp) > killed_s + 1.8)

    stamps_s = np.array([seconds(command.header.stamp) for command in stack.commands])
    velocities = np.array([read_twist(command) for command in stack.commands])
    last = np.flatnonzero(velocities.any(axis=1))[-1]
    zero_s = stamps_s[last] + BASE_TIMEOUT_S if program == "tracker" else stamps_s[last + 1]
    print(f"{program}: zero after {zero_s - killed_s:.3f} s")
    assert zero_s - killed_s < 0.6 and not velocities[:, 1].any() and stack.commands[0].header.frame_id == "base_link"
    assert np.linalg.norm(position(stack, killed_s + 1.6) - position(stack, killed_s + 1.2)) < 0.02
    reason = f"the {program} node is silent"
    stack.until(lambda: reason in stack.log("prompt" if program == "tracker" else "tracker"))
    if program != "prompt":
        result = stack.wait(goal.get_result_async()).result
        assert (result.outcome, result.stops[-1].text) == ("node_silent", reason)

    if program != "tracker":
        stack.until(lambda: stack.arm().success)
    stack.start(**stack.table[program])
    if program != "tracker":
        stack.until(lambda: f"Disarmed: the {program} node was restarted" in stack.log("tracker").splitlines()[-1])
    assert stack.watch(5) == [] and not stack.statuses[-1].armed
