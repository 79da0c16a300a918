"""The processes of a launch that runs a policy, as plain data. Needs no ROS."""

import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from logic_vla.data.regions import as_json
from logic_vla.data.shipped import checkpoint_folder
from logic_vla.errors import InputError
from logic_vla.nodes.config import RobotConfig, read_config
from logic_vla.nodes.processes import Process, check_names, node_processes, print_table, validated_arguments
from logic_vla.nodes.run_options import RegionSources, RunOptions, World
from logic_vla.serving.wire import API_KEY_VARIABLE
from logic_vla.stl import Regions

NODES = ("camera", "prompt", "policy", "tracker", "monitor")
_ARGUMENTS = (*RunOptions.model_fields, "checkpoint", "config", "regions")


@dataclass(frozen=True)
class Robot:
    scene: str  # names its simulation and its shipped checkpoint
    layout_regions: Callable[[int], Regions] | None = None  # for a scene with layouts; only the sim package knows them


HSR = Robot("lab")


def launch_table(arguments: dict[str, str], robot: Robot = HSR) -> list[Process]:
    options, config = _read(arguments, robot)
    world = validated_arguments(World, {"scene": robot.scene, "layout": arguments.get("layout") or "0"})
    regions = _regions(arguments.get("regions", ""), robot, options, world)
    processes, environment = [], {}
    if not options.server:
        # A port and a key of its own: no other launch's server can answer this robot.
        port, environment = _free_port(), {API_KEY_VARIABLE: secrets.token_hex(16)}
        checkpoint = checkpoint_folder(arguments.get("checkpoint"), robot.scene)
        processes.append(Process("logic-vla", ["serve", f"--port={port}", f"--checkpoint={checkpoint}"], environment))
        options = options.model_copy(update={"server": f"ws://127.0.0.1:{port}"})
    groups = {"run": options, "regions": regions, "world": world}
    return processes + node_processes(NODES, config, groups, environment, sim=options.sim)


def _read(arguments: dict[str, str], robot: Robot) -> tuple[RunOptions, RobotConfig]:
    check_names(arguments, (*_ARGUMENTS, "layout") if robot.layout_regions else _ARGUMENTS)
    options = validated_arguments(RunOptions, arguments)
    if arguments.get("layout") and not options.sim:  # whoever forgot sim:=true expects no real robot to listen
        raise InputError("layout:= picks a simulated warehouse, so it needs sim:=true.")
    if options.spec and not options.task:
        raise InputError("spec:= needs task:=, the instruction that it constrains.")
    if options.server and arguments.get("checkpoint"):
        raise InputError("checkpoint:= is for the local server. With server:=, the server has chosen its checkpoint.")
    config = read_config(Path(arguments["config"]))
    if config.openpi.model_fields_set and not (options.server and config.openpi.instructions):
        raise InputError("The config's `openpi` section needs its `instructions`, and server:=ws://HOST:PORT.")
    return options, config


def _regions(file: str, robot: Robot, options: RunOptions, world: World) -> RegionSources:
    layout: Regions = {}
    # With origin:=start the formula's frame is not the layout's, so these would be measured in the wrong place.
    if robot.layout_regions and options.sim and options.origin == "frame":
        layout = robot.layout_regions(world.layout)
    sources = RegionSources(file=file, layout_json=as_json(layout))
    sources.read()  # a bad file stops the launch before any process starts
    return sources


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def main(robot: Robot = HSR) -> None:
    print_table(lambda arguments: launch_table(arguments, robot))
