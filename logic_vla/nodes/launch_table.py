"""The processes of a launch, as plain data. Needs no ROS."""

import json
import secrets
import socket
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import ValidationError

from logic_vla.data.yaml_files import load_yaml
from logic_vla.errors import InputError, choices_hint, validation_summary
from logic_vla.nodes.config import SIM_PREFIX, RobotConfig, RunOptions
from logic_vla.runtime.settings import Settings
from logic_vla.serving.wire import API_KEY_VARIABLE

NODES = ("camera", "prompt", "policy", "tracker", "monitor")
_ARGUMENTS = (*RunOptions.model_fields, "checkpoint", "config")


@dataclass(frozen=True)
class Process:
    program: str  # in the package's lib folder
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    namespace: str | None = None  # None for a program that is not a ROS node


def launch_table(arguments: dict[str, str]) -> list[Process]:
    options, config = _read(arguments)
    processes, environment = [], {}
    if not options.server:
        # A port and a key of its own: no other launch's server can answer this robot.
        port, environment = _free_port(), {API_KEY_VARIABLE: secrets.token_hex(16)}
        checkpoint = [f"--checkpoint={Path(folder).expanduser()}"] if (folder := arguments.get("checkpoint")) else []
        processes.append(Process("logic-vla", ["serve", f"--port={port}", *checkpoint], environment))
        options = options.model_copy(update={"server": f"ws://127.0.0.1:{port}"})

    nodes, namespace, ros_arguments = list(NODES), "/logic_vla", ["--ros-args"]
    if options.sim:
        nodes, namespace = [*nodes, "simulated_hsr"], SIM_PREFIX + namespace
        config = config.model_copy(update={"topics": config.topics.simulated()})
        for topic in "/rosout", "/parameter_events":
            ros_arguments += ["-r", f"{topic}:={SIM_PREFIX}{topic}"]
    for group, settings in [*config, ("run", options)]:
        if isinstance(settings, Settings):
            ros_arguments += _parameters(group, settings)
    return processes + [Process(node, ros_arguments, environment, namespace) for node in nodes]


def _read(arguments: dict[str, str]) -> tuple[RunOptions, RobotConfig]:
    for name in arguments.keys() - _ARGUMENTS:  # a misspelt spec:= would otherwise drive without the formula
        raise InputError(f"There is no launch argument {name!r}. {choices_hint(name, _ARGUMENTS)}")
    try:
        options = RunOptions.model_validate({k: v for k, v in arguments.items() if k in RunOptions.model_fields})
    except ValidationError as error:
        raise InputError(f"Bad launch argument. {validation_summary(error)}") from error
    if options.spec and not options.task:
        raise InputError("spec:= needs task:=, the instruction that it constrains.")
    if options.server and arguments.get("checkpoint"):
        raise InputError("checkpoint:= is for the local server. With server:=, the server has chosen its checkpoint.")
    return options, load_yaml(Path(arguments["config"]).expanduser(), RobotConfig)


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


def main() -> None:
    """Takes the launch arguments as one JSON object, and prints the table as JSON."""
    try:
        print(json.dumps([asdict(process) for process in launch_table(json.loads(sys.argv[1]))]))
    except InputError as error:
        sys.exit(str(error))
