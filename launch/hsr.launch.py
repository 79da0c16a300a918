"""Drives an HSR, real or simulated. logic_vla.nodes.launch_table decides which processes that takes."""

import json
import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix, get_package_share_path
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

PROGRAMS = Path(get_package_prefix("logic_vla"), "lib", "logic_vla")

ARGUMENTS = {
    "sim": ("false", "Drive a simulated HSR, with every name under /sim"),
    "task": ("", "An instruction to run once the robot is armed"),
    "spec": ("", "The STL formula for that task"),
    "on_violation": ("stop", "stop or continue, for that task"),
    "origin": ("frame", "frame: the pose topic's own origin; start: the pose at which each task starts"),
    "checkpoint": ("", "The local policy server's checkpoint folder; the lab's if empty"),
    "server": ("", "ws://HOST:PORT of a running policy server; a local one starts if empty"),
    "allow_sim_checkpoint": ("false", "Let a real robot arm with a checkpoint trained only in simulation"),
    "config": (str(get_package_share_path("logic_vla") / "config" / "hsr.yaml"), "Topics, limits, gains and timeouts"),
}


def _processes(context: LaunchContext) -> list[Action]:
    # A process of its own, because ros2 runs on the system's Python, which lacks the virtual environment's libraries.
    arguments = json.dumps(dict(context.launch_configurations), default=str)
    table = subprocess.run([PROGRAMS / "launch_table", arguments], capture_output=True, text=True)
    if table.returncode:
        raise RuntimeError(table.stderr.strip())
    return [_action(**process) for process in json.loads(table.stdout)]


def _action(program: str, arguments: list[str], environment: dict[str, str], namespace: str | None) -> Action:
    options = {"additional_env": environment, "output": "screen", "on_exit": Shutdown(reason=f"{program} ended")}
    if namespace is None:
        return ExecuteProcess(cmd=[str(PROGRAMS / program), *arguments], **options)
    return Node(package="logic_vla", executable=program, namespace=namespace, arguments=arguments, **options)


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_processes)])
