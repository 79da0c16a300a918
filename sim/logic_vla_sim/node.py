"""A scene's simulated robot behind the real one's topics, in real time."""

import time

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.time import Time
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from logic_vla.nodes.config import Topics
from logic_vla.nodes.robot_messages import (
    COMMAND_TYPES,
    IMAGE_TYPES,
    POSE_TYPES,
    read_twist,
    write_image,
    write_jpeg,
    write_pose,
)
from logic_vla.nodes.run_options import World
from logic_vla.nodes.scan_messages import SCAN_TYPES, write_cloud, write_laser
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.runtime.scanner import Scanner
from logic_vla.runtime.tracker import Limits
from logic_vla.runtime.watchdog import Watchdog
from logic_vla_sim.scenes import get_scene

_STEP_S = 0.02  # the HSR's odometry runs at 50 Hz
_SLOW_PERIOD_S = 0.1  # of the camera, the scanner, the stop button and the bumpers
_COMMAND_TIMEOUT_S = 0.5  # after this much silence the HSR's base stops by itself, and the drone hovers


class SimulatorNode(Shell):
    def __init__(self) -> None:
        super().__init__("simulator")
        topics, world = self.declare_settings("topics", Topics), self.declare_settings("world", World)
        self._rng = np.random.default_rng(world.seed)
        scene = get_scene(world.scene, world.layout)
        # Any task will do: a simulator needs it only to judge success, which nothing here asks of it.
        self._task, self._simulator = scene.tasks[0], scene.make_simulator()
        self._simulator.reset(self._task, self._rng)
        self._simulator.step(np.zeros(4), _STEP_S)  # the drone's first step compiles its controller
        self._simulator.image_rgb()  # the first frame is slow, and fails where there is no OpenGL
        self._command, self._command_watchdog = np.zeros(4), Watchdog(_COMMAND_TIMEOUT_S)
        self._bumped = False
        self._time_s = self.now_s()

        self._pose_type, self._drive = topics.pose_type, self.declare_settings("limits", Limits).drive
        self._poses = self.create_publisher(POSE_TYPES[topics.pose_type], topics.pose, 50)
        self._write_image = write_image if topics.image_type == "Image" else write_jpeg
        self._images = self.create_publisher(IMAGE_TYPES[topics.image_type], topics.image, 1)
        self._scanner = self.declare_settings("scanner", Scanner)
        self._write_scan = write_laser if topics.scan_type == "LaserScan" else write_cloud
        self._scans = self.create_publisher(SCAN_TYPES[topics.scan_type], topics.scan, 1) if topics.scan else None
        self._estops = [self.create_publisher(Bool, name, 1) for name in topics.estops]
        self._bumpers = [self.create_publisher(Bool, name, 1) for name in topics.bumpers]
        self.listen(COMMAND_TYPES[topics.cmd_vel_type], topics.cmd_vel, self._on_command)
        self.create_service(Trigger, "reset_sim", self._on_reset)
        self.every(_STEP_S, self._catch_up)
        self.every(_SLOW_PERIOD_S, self._publish_sensors)

    def _on_command(self, message: Twist | TwistStamped) -> None:
        self._command = read_twist(message)
        if self._drive == "differential":
            self._command[1] = 0
        self._command_watchdog.feed(time.monotonic())

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._simulator.reset(self._task, self._rng)
        response.success, response.message = True, "The robot is back at the start."
        return response

    def _catch_up(self) -> None:
        """Takes every step that is due, so that a late timer neither slows the robot nor leaves a gap in its poses."""
        command = np.zeros(4) if self._command_watchdog.expired(time.monotonic()) else self._command
        now_s = self.now_s()  # read once: if publishing is slower than real time, this must still end
        while self._time_s + _STEP_S <= now_s:
            self._simulator.step(command, _STEP_S)
            self._time_s += _STEP_S
            self._bumped |= self._simulator.bumper_pressed()
            self._poses.publish(
                write_pose(self._simulator.measured_pose(), self._last_step().to_msg(), self._pose_type)
            )

    def _last_step(self) -> Time:
        return Time(nanoseconds=round(self._time_s * 1e9))

    def _publish_sensors(self) -> None:
        for publisher in self._estops:
            publisher.publish(Bool(data=False))
        for publisher in self._bumpers:
            publisher.publish(Bool(data=self._bumped))
        self._bumped = False
        self._images.publish(self._write_image(self._simulator.image_rgb(), self.stamp()))
        if self._scans:
            points = (self._simulator.scan() - self._scanner.position_m) @ self._scanner.rotation  # in its own frame
            self._scans.publish(self._write_scan(points, self._last_step().to_msg()))


def main() -> None:
    run_node(SimulatorNode)
