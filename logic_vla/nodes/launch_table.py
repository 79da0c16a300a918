"""The processes of a launch, as plain data. Needs no ROS."""

import json
import secrets
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from logic_vla.data.regions import as_json
from logic_vla.data.shipped import checkpoint_folder
from logic_vla.errors import InputError, choices_hint, validation_summary
from logic_vla.nodes.config import SIM_PREFIX, RegionSources, RobotConfig, RunOptions, World, read_config
from logic_vla.runtime.settings import Settings
from logic_vla.serving.wire import API_KEY_VARIABLE
from logic_vla.stl import Regions

NODES = ("camera", "prompt", "policy", "tracker", "monitor")
_ARGUMENTS = (*RunOptions.model_fields, "checkpoint", "config", "regions")

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Robot:
    scene: str  # names its simulation and its shipped checkpoint
    layout_regions: Callable[[int], Regions] | None = None  # for a scene with layouts; only the sim package knows them


HSR = Robot("lab")


@dataclass(frozen=True)
class Process:
    program: str  # in the package's lib folder
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    namespace: str | None = None  # None for a program that is not a ROS node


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


def node_processes(
    nodes: Sequence[str],
    config: RobotConfig,
    groups: Mapping[str, Settings],
    environment: dict[str, str] | None = None,
    *,
    sim: bool,
) -> list[Process]:
    """Each gets the config and `groups` as parameters. `sim` adds the simulator, and moves every name under /sim."""
    namespace, ros_arguments = "/logic_vla", ["--ros-args"]
    if sim:
        nodes, namespace = [*nodes, "simulator"], SIM_PREFIX + namespace
        config = config.model_copy(update={"topics": config.topics.simulated()})
        for topic in "/rosout", "/parameter_events":
            ros_arguments += ["-r", f"{topic}:={SIM_PREFIX}{topic}"]
    for group, settings in [*config, *groups.items()]:
        if isinstance(settings, Settings):
            ros_arguments += _parameters(group, settings)
    return [Process(node, ros_arguments, environment or {}, namespace) for node in nodes]


def check_names(arguments: dict[str, str], known: Sequence[str]) -> None:
    for name in arguments.keys() - known:  # a misspelt spec:= would otherwise drive without the formula
        raise InputError(f"There is no launch argument {name!r}. {choices_hint(name, known)}")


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


def validated_arguments(kind: type[S], arguments: dict[str, str]) -> S:
    try:
        return kind.model_validate({name: value for name, value in arguments.items() if name in kind.model_fields})
    except ValidationError as error:
        raise InputError(f"Bad launch argument. {validation_summary(error)}") from error


def _regions(file: str, robot: Robot, options: RunOptions, world: World) -> RegionSources:
    layout: Regions = {}
    # With origin:=start the formula's frame is not the layout's, so these would be measured in the wrong place.
    if robot.layout_regions and options.sim and options.origin == "frame":
        layout = robot.layout_regions(world.layout)
    sources = RegionSources(file=file, layout_json=as_json(layout))
    sources.read()  # a bad file stops the launch before any process starts
    return sources


def _parameters(group: str, settings: Settings) -> list[str]:
    """ROS reads each value as YAML, where a JSON string stays that very text."""
    return [
        word
        for name, value in settings.model_dump(exclude_defaults=True).items()
        for word in ("-p", f"{group}.{name}:={json.dumps(value, ensure_ascii=False)}")
    ]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def print_table(table: Callable[[dict[str, str]], list[Process]]) -> None:
    """Takes the launch arguments as one JSON object, and prints the table as JSON."""
    try:
        print(json.dumps([asdict(process) for process in table(json.loads(sys.argv[1]))]))
    except InputError as error:
        sys.exit(str(error))


def main(robot: Robot = HSR) -> None:
    print_table(lambda arguments: launch_table(arguments, robot))
