"""A robot's configuration file, which reaches the nodes as ROS parameters."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from logic_vla.data.shipped import CONFIGS, own_or_shipped
from logic_vla.data.yaml_files import FirstVersion, in_any_case, load_yaml
from logic_vla.runtime.joystick import Joystick
from logic_vla.runtime.scanner import Scanner
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.settings import Settings
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.runtime.watchdog import Timeouts
from logic_vla.serving.stock import StockPolicy

SIM_PREFIX = "/sim"


def stack_namespace(sim: bool) -> str:
    return (SIM_PREFIX if sim else "") + "/logic_vla"


def global_remaps(sim: bool) -> list[str]:
    """ROS arguments for the topics that no namespace moves."""
    topics = ("/rosout", "/parameter_events") if sim else ()
    return [word for topic in topics for word in ("-r", f"{topic}:={SIM_PREFIX}{topic}")]


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS topic name")
    return name


Topic = Annotated[str, AfterValidator(_topic_name)]
OptionalTopic = Annotated[str, AfterValidator(lambda name: name and _topic_name(name))]
ImageType = Literal["Image", "CompressedImage"]
CommandType = Literal["Twist", "TwistStamped"]
PoseType = Literal["Odometry", "PoseStamped", "PoseWithCovarianceStamped"]
ScanType = Literal["LaserScan", "PointCloud2"]


class Topics(Settings, frozen=True):
    """The defaults are relative names, so that a node started bare touches no real robot."""

    image: Topic = Field(default="image", description="The camera, reliable")
    image_type: Annotated[ImageType, in_any_case(ImageType)] = Field(
        default="Image", description="Image or CompressedImage"
    )
    pose: Topic = Field(default="pose", description="The robot's pose, at 20 Hz or more")
    pose_type: Annotated[PoseType, in_any_case(PoseType)] = Field(
        default="Odometry", description="Odometry, PoseStamped or PoseWithCovarianceStamped"
    )
    scan: OptionalTopic = Field(
        default="", description="A laser scanner or a depth camera; without one, plans are not checked for collisions"
    )
    scan_type: Annotated[ScanType, in_any_case(ScanType)] = Field(
        default="LaserScan", description="LaserScan or PointCloud2"
    )
    cmd_vel: Topic = Field(default="cmd_vel", description="The base's velocity command")
    cmd_vel_type: Annotated[CommandType, in_any_case(CommandType)] = Field(
        default="Twist", description="Twist or TwistStamped"
    )
    base_frame: str = Field(default="base_link", description="The frame_id of a TwistStamped")
    joy: OptionalTopic = Field(default="", description="A joystick, by which a person takes over: sensor_msgs/Joy")
    estops: tuple[Topic, ...] = Field(
        default=("estop",), min_length=1, description="Emergency stops: periodic std_msgs/Bool, true when pressed"
    )
    bumpers: tuple[Topic, ...] = Field(default=(), description="Bumpers: std_msgs/Bool, true when pressed")

    def simulated(self) -> "Topics":
        """The same names under /sim. Relative ones get there by the nodes' namespace."""

        def moved(name: str) -> str:
            return SIM_PREFIX + name if name.startswith("/") else name

        ones = {name: moved(getattr(self, name)) for name in ("image", "pose", "scan", "cmd_vel", "joy")}
        lists = {name: tuple(map(moved, getattr(self, name))) for name in ("estops", "bumpers")}
        return self.model_copy(update=ones | lists)


class RobotConfig(Settings, frozen=True):
    format_version: FirstVersion = 1
    topics: Topics
    limits: Limits = Limits()
    gains: Gains = Gains()
    joystick: Joystick = Joystick()
    scanner: Scanner = Scanner()
    selection: Selection = Selection()
    timeouts: Timeouts = Timeouts()
    openpi: StockPolicy = StockPolicy()


def read_config(given: Path) -> RobotConfig:
    """A file, or a shipped config's name."""
    return load_yaml(own_or_shipped(given, CONFIGS), RobotConfig)
