"""The processes of a launch that records demos, as plain data. Needs no ROS."""

from pathlib import Path

from logic_vla.errors import InputError
from logic_vla.nodes.config import read_config
from logic_vla.nodes.processes import Process, check_names, node_processes, print_table, validated_arguments
from logic_vla.nodes.teleop_options import TeleopOptions

# Not the robot's own topic, where a real joystick's messages would mix with the keys', and its own node obey both.
_KEYBOARD_TOPIC = "keyboard_joy"


def teleop_table(arguments: dict[str, str]) -> list[Process]:
    check_names(arguments, (*TeleopOptions.model_fields, "config"))
    options = validated_arguments(TeleopOptions, arguments)
    config = read_config(Path(arguments["config"]))
    if not (task := " ".join(options.task.split())):
        raise InputError("task:= must give the instruction that the demos show.")
    if not options.dataset:
        raise InputError("dataset:= must name the dataset's folder: a new one, or one to add to.")
    if options.scripted and (options.keyboard or not (options.sim and options.drive)):
        raise InputError(
            "scripted:= drives the simulated robot, so it needs sim:=true, no keyboard and no drive:=false."
        )
    if options.keyboard:
        config = config.model_copy(update={"topics": config.topics.model_copy(update={"joy": _KEYBOARD_TOPIC})})
    if options.drive and not config.topics.joy:
        raise InputError("The config has no topics.joy. Give one, or keyboard:=true, or drive:=false.")
    options = options.model_copy(update={"task": task, "dataset": str(Path(options.dataset).expanduser().absolute())})
    wanted = {
        "recorder": True,
        "teleop": options.drive,
        "keyboard": options.keyboard,
        "scripted_driver": options.scripted,
    }
    return node_processes([node for node in wanted if wanted[node]], config, {"run": options}, sim=options.sim)


def main() -> None:
    print_table(teleop_table)
