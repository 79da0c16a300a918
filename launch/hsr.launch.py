"""Drives an HSR, real or simulated."""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription

describe = run_path(str(Path(__file__).with_name("stack.py")))["describe"]  # this folder is not on the import path


def generate_launch_description() -> LaunchDescription:
    return describe("hsr.yaml", "launch_table")
