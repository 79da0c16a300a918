"""From launch arguments to a table of processes: what every launch shares. Needs no ROS."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TypeVar

from pydantic import ValidationError

from logic_vla.errors import InputError, choices_hint, validation_summary
from logic_vla.nodes.config import RobotConfig, global_remaps, stack_namespace
from logic_vla.runtime.settings import Settings

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Process:
    program: str  # in the package's lib folder
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    namespace: str | None = None  # None for a program that is not a ROS node


def node_processes(
    nodes: Sequence[str],
    config: RobotConfig,
    groups: Mapping[str, Settings],
    environment: dict[str, str] | None = None,
    *,
    sim: bool,
) -> list[Process]:
    """Each gets the config and `groups` as parameters. `sim` adds the simulator, and moves every name under /sim."""
    ros_arguments = ["--ros-args", *global_remaps(sim)]
    if sim:
        nodes = [*nodes, "simulator"]
        config = config.model_copy(update={"topics": config.topics.simulated()})
    for group, settings in [*config, *groups.items()]:
        if isinstance(settings, Settings):
            ros_arguments += _parameters(group, settings)
    return [Process(node, ros_arguments, environment or {}, stack_namespace(sim)) for node in nodes]


def check_names(arguments: dict[str, str], known: Sequence[str]) -> None:
    for name in arguments.keys() - known:  # a misspelt spec:= would otherwise drive without the formula
        raise InputError(f"There is no launch argument {name!r}. {choices_hint(name, known)}")


def validated_arguments(kind: type[S], arguments: dict[str, str]) -> S:
    try:
        return kind.model_validate({name: value for name, value in arguments.items() if name in kind.model_fields})
    except ValidationError as error:
        raise InputError(f"Bad launch argument. {validation_summary(error)}") from error


def _parameters(group: str, settings: Settings) -> list[str]:
    """ROS reads each value as YAML, where a JSON string stays that very text."""
    return [
        word
        for name, value in settings.model_dump(exclude_defaults=True).items()
        for word in ("-p", f"{group}.{name}:={json.dumps(value, ensure_ascii=False)}")
    ]


def print_table(table: Callable[[dict[str, str]], list[Process]]) -> None:
    """Takes the launch arguments as one JSON object, and prints the table as JSON."""
    try:
        print(json.dumps([asdict(process) for process in table(json.loads(sys.argv[1]))]))
    except InputError as error:
        sys.exit(str(error))
