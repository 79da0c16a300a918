"""Starts the installed programs from the launch table, and watches them through real rclpy. Run by `make test-ros`."""

import itertools
import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import SetBool

from logic_vla.action import RunTask
from logic_vla.msg import TrackerStatus
from logic_vla.nodes.robot_messages import COMMAND_TYPES, POSE_TYPES

PROGRAMS = Path(get_package_prefix("logic_vla"), "lib", "logic_vla")
CONFIGS = get_package_share_path("logic_vla") / "config"
LAUNCHES = {"hsr": ("launch_table", "hsr"), "drone": ("drone_launch_table", "drone"), "teleop": ("teleop_table", "hsr")}
PATIENCE_S = 120  # only a failing test waits this long
RETRY_S = 5

# The tests command a base, so they must never see a real one.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_PYTHON_CHECK_FIELDS="1", OMP_NUM_THREADS="1")
for variable in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER":
    os.environ.pop(variable, None)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
DOMAINS = (1 + (os.getpid() * 7 + number) % 100 for number in itertools.count())


class Stack:
    def __init__(self, folder, cleanup, robot, sections, arguments):
        self.folder, self.cleanup, self.domain, self.processes = folder, cleanup, next(DOMAINS), {}
        # A busy machine may stall any process. tests/robot checks the timeouts themselves.
        table_program, shipped = LAUNCHES[robot]
        config = yaml.safe_load(Path(arguments.pop("config", CONFIGS / f"{shipped}.yaml")).read_text())
        config["timeouts"] = {"pose_s": 2, "camera_s": 3, "scan_s": 3, "estop_s": 3, "heartbeat_s": 3, "reply_s": 20}
        config |= {name: config.get(name, {}) | changes for name, changes in sections.items()}
        (folder / "robot.yaml").write_text(yaml.safe_dump(config))
        request = json.dumps({"config": str(folder / "robot.yaml"), **arguments})
        table = self.run_program(table_program, request)
        assert table.returncode == 0, table.stderr
        self.table = {row["program"]: row for row in json.loads(table.stdout)}
        self.prefix = "/sim" if arguments.get("sim") else ""

        context = rclpy.Context()
        context.init(domain_id=self.domain)
        cleanup.callback(context.shutdown)
        self.node = rclpy.create_node("test", context=context, start_parameter_services=False, enable_rosout=False)
        cleanup.callback(self.node.destroy_node)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        topics = config["topics"]
        self.commands = self._record(COMMAND_TYPES[topics.get("cmd_vel_type", "Twist")], topics["cmd_vel"])
        self.poses = self._record(POSE_TYPES[topics["pose_type"]], topics["pose"])
        self.statuses = self._record(TrackerStatus, "/logic_vla/tracker_status")
        self.feedback = []
        self.tasks = ActionClient(self.node, RunTask, f"{self.prefix}/logic_vla/run_task")
        cleanup.callback(self.tasks.destroy)

    def _record(self, kind, topic):
        messages = []
        self.node.create_subscription(kind, self.prefix + topic, messages.append, qos_profile_sensor_data)
        return messages

    def run_program(self, program, *arguments):
        return subprocess.run([PROGRAMS / program, *arguments], env=self.environment(), capture_output=True, text=True)

    def environment(self):
        path = f"{PROGRAMS}:{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": str(self.folder / "log")}

    def start(self, program, arguments, environment, namespace):
        remap = ["--ros-args", "-r", f"__ns:={namespace}"] if namespace else []
        with (self.folder / f"{program}.log").open("a") as log:
            command, environment = [PROGRAMS / program, *arguments, *remap], self.environment() | environment
            process = self.processes[program] = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

    def switch_robot_on(self):
        """Without sim:=true, the simulated robot plays the real one on its topics."""
        self.start(**{**self.table["tracker"], "program": "simulator"})

    def kill(self, program):
        self.processes.pop(program).kill()

    def interrupt(self):
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        return {program: process.wait(PATIENCE_S) for program, process in self.processes.items()}

    def log(self, program="*"):
        return "\n".join(path.read_text() for path in sorted(self.folder.glob(f"{program}.log")))

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s, f"Timed out.\n{self.log()}"
            assert all(process.poll() is None for process in self.processes.values()), f"One died.\n{self.log()}"
            self.executor.spin_once(timeout_sec=0.05)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def watch(self, ticks):
        """The commands sent over that many of the tracker's periods."""
        commands, statuses = len(self.commands), len(self.statuses)
        self.until(lambda: len(self.statuses) >= statuses + ticks)
        return self.commands[commands:]

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, f"{self.prefix}/logic_vla/{name}")
        self.until(client.service_is_ready)
        self.watch(3)  # the server may discover a new client later than the client discovers it
        replies, asked_s = [], -RETRY_S

        def is_answered():
            """A server that was killed still counts as ready, so a request may be lost. Each is safe to repeat."""
            nonlocal asked_s
            if not any(reply.done() for reply in replies) and time.monotonic() > asked_s + RETRY_S:
                replies.append(client.call_async(kind.Request(**fields)))
                asked_s = time.monotonic()
            return any(reply.done() for reply in replies)

        self.until(is_answered)
        return next(reply.result() for reply in replies if reply.done())

    def arm(self, armed=True):
        return self.call(SetBool, "arm", data=armed)

    def send(self, task, spec=""):
        self.until(self.tasks.server_is_ready)
        self.feedback.clear()
        goal = RunTask.Goal(task=task, spec=spec)
        return self.wait(self.tasks.send_goal_async(goal, lambda message: self.feedback.append(message.feedback)))

    def sides(self):
        """Where the robot passed the table and the box, and whether it crossed the goal line."""
        points = [pose.pose.pose.position for pose in self.poses]
        stretches = [{"left" if p.y > 0 else "right" for p in points if abs(p.x - x) < 0.2} for x in (1.6, 3.4)]
        return *("/".join(sorted(sides)) for sides in stretches), points[-1].x > 4.6


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    @contextmanager
    def launch(robot="hsr", sections=(), **arguments):
        with ExitStack() as cleanup:
            stack = Stack(tmp_path_factory.mktemp("stack"), cleanup, robot, dict(sections), arguments)
            for row in stack.table.values():
                stack.start(**row)
            yield stack
            assert set(stack.interrupt().values()) == {0} and "Traceback" not in stack.log(), stack.log()

    return launch
