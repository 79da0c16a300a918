"""What the robots' launch files share. logic_vla.nodes.launch_table decides which processes a launch takes."""

import json
import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix, get_package_share_path
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

PROGRAMS = Path(get_package_prefix("logic_vla"), "lib", "logic_vla")

ARGUMENTS = {
    "sim": ("false", "Drive a simulated robot, with every name under /sim"),
    "task": ("", "An instruction to run once the robot is armed"),
    "spec": ("", "The STL formula for that task"),
    "regions": ("", "A file of the regions that dist(name) and inside(name) may name"),
    "on_violation": ("stop", "stop or continue, for that task"),
    "origin": ("frame", "frame: the pose topic's own origin; start: the pose at which each task starts"),
    "checkpoint": ("", "The local policy server's checkpoint folder; the one shipped for this robot if empty"),
    "server": ("", "ws://HOST:PORT of a running policy server; a local one starts if empty"),
    "allow_sim_checkpoint": ("false", "Let a real robot arm with a checkpoint trained only in simulation"),
}


def describe(
    config: str, table_program: str, arguments: dict[str, tuple[str, str]] = ARGUMENTS, **more: tuple[str, str]
) -> LaunchDescription:
    """`config` is a file in the package's config folder. Each argument is a default and a description."""
    config_argument = str(get_package_share_path("logic_vla") / "config" / config), "Topics, limits, gains and timeouts"
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in {**arguments, "config": config_argument, **more}.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_processes, args=[table_program])])


def _processes(context: LaunchContext, table_program: str) -> list[Action]:
    # A process of its own, because ros2 runs on the system's Python, which lacks the virtual environment's libraries.
    arguments = json.dumps(dict(context.launch_configurations), default=str)
    table = subprocess.run([PROGRAMS / table_program, arguments], capture_output=True, text=True)
    if table.returncode:
        raise RuntimeError(table.stderr.strip())
    return [_action(**process) for process in json.loads(table.stdout)]


def _action(program: str, arguments: list[str], environment: dict[str, str], namespace: str | None) -> Action:
    options = {"additional_env": environment, "output": "screen", "on_exit": Shutdown(reason=f"{program} ended")}
    if namespace is None:
        return ExecuteProcess(cmd=[str(PROGRAMS / program), *arguments], **options)
    return Node(package="logic_vla", executable=program, namespace=namespace, arguments=arguments, **options)
