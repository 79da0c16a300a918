"""Teleop on real rclpy: `logic-vla record` at a terminal, and the node that drives beside a mock robot."""

import fcntl
import json
import os
import pty
import select
import subprocess
import termios
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Header

from logic_vla.data.lerobot import LeRobotDataset

PROGRAMS = Path(get_package_prefix("logic_vla"), "lib", "logic_vla")
DOMAIN = 215 + os.getpid() % 18  # apart from the other tests'
PATIENCE_S = 60


@pytest.fixture
def config(tmp_path, monkeypatch):
    """A busy machine may stall any process. tests/robot checks the timeouts themselves."""
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    fields = yaml.safe_load((get_package_share_path("logic_vla") / "config" / "hsr.yaml").read_text())
    fields["timeouts"]["estop_s"] = fields["joystick"]["timeout_s"] = 3
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(fields))
    return tmp_path / "robot.yaml"


@pytest.fixture
def cleanup():
    with ExitStack() as cleanup:
        yield cleanup


def until(condition, step, describe=str):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, f"Timed out.\n{describe()}"
        step()


def test_the_keyboard_drives_the_simulated_robot_and_keeps_a_demo(config, tmp_path, cleanup):
    keys, terminal = pty.openpty()
    settings, shown = termios.tcgetattr(terminal), bytearray()
    process = subprocess.Popen(
        [PROGRAMS / "logic-vla", "record", "--sim", "--task=Go on.", f"--out={tmp_path / 'd'}", f"--config={config}"],
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
    )
    cleanup.callback(process.wait)
    cleanup.callback(process.terminate)

    def press(key, seconds):
        os.write(keys, key)
        time.sleep(seconds)
        while select.select([keys], [], [], 0)[0]:
            shown.extend(os.read(keys, 4096))

    def press_until(key, *answers):
        start = len(shown)
        until(lambda: any(answer in shown[start:] for answer in answers), lambda: press(key, 0.4), shown.decode)

    def demo():
        press_until(b"r", b"Recording demo")
        for _ in range(25):
            press(b"9w", 0.05)
        press_until(b"\n", b"Saved.", b"Dropped")  # as it is if the machine stalled

    press_until(b"", b"Ready to drive.")
    until(lambda: b"Saved." in shown, demo, shown.decode)
    press_until(b"r", b"Recording demo 2")
    press(b"", 0.4)
    press_until(b"v", b"Discarded")
    until(lambda: process.poll() is not None, lambda: press(b"\x03", 0.5), shown.decode)
    assert process.returncode == 0 and b"Traceback" not in shown, shown.decode()
    assert termios.tcgetattr(terminal) == settings
    dataset = LeRobotDataset(tmp_path / "d", None, "observation.state", None)
    poses = dataset.episode(0).poses
    assert dataset.tasks == ["Go on."] and poses[-1, 0] - poses[0, 0] > 0.1


def test_the_base_moves_only_on_the_deadman_and_is_left_to_the_robots_own_joystick_node(config, cleanup):
    arguments = json.dumps({"config": str(config), "task": "Go on.", "dataset": "unused"})
    table = json.loads(subprocess.check_output([PROGRAMS / "teleop_table", arguments]))
    [row] = (row for row in table if row["program"] == "teleop")
    process = subprocess.Popen([PROGRAMS / "teleop", *row["arguments"]])
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    context = rclpy.Context()
    context.init(domain_id=DOMAIN)
    cleanup.callback(context.shutdown)
    node, executor = rclpy.create_node("robot", context=context), SingleThreadedExecutor(context=context)
    cleanup.callback(node.destroy_node)
    executor.add_node(node)
    joy, estop, speeds = node.create_publisher(Joy, "/joy", 1), node.create_publisher(Bool, "/runstop_button", 1), []
    node.create_subscription(Twist, "/omni_base_controller/cmd_vel", lambda twist: speeds.append(twist.linear.x), 100)

    def hold(deadman, pressed=False, seconds=0.3):
        """The speeds commanded meanwhile, with the stick fully forward."""
        speeds.clear()
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            header = Header(stamp=node.get_clock().now().to_msg())
            estop.publish(Bool(data=pressed))
            joy.publish(Joy(header=header, axes=[0.0, 1.0], buttons=[0, 0, 0, 0, deadman]))
            executor.spin_once(timeout_sec=0.02)
            time.sleep(0.01)
        return speeds

    def start_driving():
        until(lambda: any(hold(1)), lambda: hold(0))

    start_driving()
    until(lambda: hold(1, pressed=True)[-1:] == [0], lambda: None)
    assert not any(hold(1))
    start_driving()
    node.create_subscription(Joy, "/joy", lambda _: None, 1)
    node.create_publisher(Twist, "/omni_base_controller/cmd_vel", 1)
    until(lambda: not hold(1, seconds=0.6), lambda: None)
    assert process.poll() is None


def test_the_scripted_driver_refuses_a_real_joystick_topic(config):
    command = [PROGRAMS / "scripted_driver", "--ros-args", "-p", "topics.joy:=/joy"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert ran.returncode == 2 and "may not publish /joy" in ran.stderr
