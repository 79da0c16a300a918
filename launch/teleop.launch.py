"""Records demos of a real or a simulated HSR, driven by a joystick or the keyboard."""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription

stack = run_path(str(Path(__file__).with_name("stack.py")))  # this folder is not on the import path

ARGUMENTS = {
    "sim": stack["ARGUMENTS"]["sim"],
    "task": ("", "The instruction that the demos show"),
    "dataset": ("", "The dataset's folder: a new one, or one to add to"),
    "drive": ("true", "Command the base from the joystick; false if something else drives"),
    "keyboard": ("false", "Take this terminal's keys in place of the joystick"),
    "scripted": ("0", "With sim:=true, a script drives until the dataset holds this many demos"),
}


def generate_launch_description() -> LaunchDescription:
    return stack["describe"]("hsr.yaml", "teleop_table", ARGUMENTS)
