"""The options of a launch that records demos."""

from pydantic import Field

from logic_vla.runtime.settings import Settings


class TeleopOptions(Settings, frozen=True):
    sim: bool = Field(default=False, description="Return the simulated robot to its start after each demo")
    task: str = Field(default="", description="The instruction that the demos show")
    dataset: str = Field(default="", description="The dataset's folder: a new one, or one to add to")
    drive: bool = Field(default=True, description="Command the base; false if something else does")
    keyboard: bool = Field(default=False, description="Take the terminal's keys in place of the joystick")
    scripted: int = Field(default=0, ge=0, description="A script drives, until the dataset holds this many demos")
