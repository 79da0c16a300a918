"""The guides that need no ROS, typed into a shell in an empty folder. tests/ros has the others."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from logic_vla.data.lerobot_writer import writing_dataset
from logic_vla.nodes.config import RobotConfig

ROOT = Path(__file__).parents[1]
SMALL_RECIPE = """\
base: {steps: 2, batch: 2}
encoder: {steps: 2, batch: 2}
sft: {steps: 2, batch: 2}
bank: {size: 60}
END"""


@pytest.fixture
def shell(tmp_path):
    def run(command):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "LOKY_MAX_CPU_COUNT": "1", "COLUMNS": "200"}
        ran = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, f"{command}\n{ran.stderr}"
        return ran.stdout

    return run


def test_roll_out_the_drone(guide, shell, tmp_path):
    flown, judged, certified, mission = map(shell, guide("drone", {"--episodes 10": "--episodes 2"}))
    assert flown.count("satisfied") == 2 and "satisfied at 16 s" in judged
    assert "2 of 2 satisfied" in certified and "1 of 1 succeeded" in mission
    assert (tmp_path / "runs" / "forklift" / "report.html").is_file()


def test_fine_tune_offline(guide, shell, tmp_path):
    x = np.linspace(0, 5, 101)
    with writing_dataset(tmp_path / "datasets" / "hsr") as dataset:
        for number, swing_m in enumerate(np.linspace(-1.2, 1.2, 10)):
            poses = np.column_stack([x, swing_m * np.sin(x * np.pi / 5), 0 * x, 0 * x])
            frames = ((np.zeros((16, 16, 3), np.uint8), pose) for pose in poses)
            dataset.add("Navigate to the cabinets.", frames, str(number))
    smaller = {"\nEND": f"\n{SMALL_RECIPE}", "--trials 15": "--trials 1 --candidates 1 --no-base --json"}
    _, trained, scored = map(shell, guide("fine-tune", smaller))
    assert "runs/hsr/checkpoint" in trained and json.loads(scored)[0]["split"] == "paper"


def test_every_parameter_is_in_the_manual():
    manual = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in ("parameters", "selection", "server"))
    sections = [field.annotation for name, field in RobotConfig.model_fields.items() if name != "format_version"]
    assert [name for section in sections for name in section.model_fields if f"`{name}`" not in manual] == []


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
