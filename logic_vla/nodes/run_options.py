"""The options of one launch, which reach the nodes as ROS parameters."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from logic_vla.data.regions import from_json, read_regions
from logic_vla.runtime.settings import Settings
from logic_vla.stl import Regions


class RunOptions(Settings, frozen=True):
    sim: bool = Field(default=False, description="Arm at start; refused unless the base's topic is under /sim")
    task: str = Field(default="", description="An instruction to run once the robot is armed")
    spec: str = Field(default="", description="The STL formula for that task")
    on_violation: Literal["stop", "continue"] = Field(default="stop", description="stop or continue, for that task")
    origin: Literal["frame", "start"] = Field(default="frame", description="frame, or start: each task's first pose")
    server: str = Field(default="", description="The policy server, as ws://HOST:PORT")
    allow_sim_checkpoint: bool = Field(default=False, description="Arm with a checkpoint trained only in simulation")


class RegionSources(Settings, frozen=True):
    """What `dist` and `inside` may name, in the formula's frame."""

    file: str = Field(default="", description="A regions file: YAML, JSON or a table")
    layout_json: str = Field(default="", description="The simulated layout's regions; the file's replace namesakes")

    def read(self) -> Regions:
        return from_json(self.layout_json) | (read_regions(Path(self.file).expanduser()) if self.file else {})


class World(Settings, frozen=True):
    """What the simulator node simulates."""

    scene: str = Field(default="lab", description="lab, with an HSR, or warehouse, with a drone")
    layout: int = Field(default=0, ge=0, lt=2**31, description="Which of the scene's layouts")
    seed: int = Field(default=0, ge=0, description="Seeds the starting poses, the looks and the sensor noise")
