"""Flies a drone, real or simulated. Read docs/ros.md on what a stop means before you fly a real one."""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription

describe = run_path(str(Path(__file__).with_name("stack.py")))["describe"]  # this folder is not on the import path


def generate_launch_description() -> LaunchDescription:
    layout = "", "With sim:=true, the number of the warehouse; 0 if empty"
    return describe("drone.yaml", "drone_launch_table", layout=layout)
