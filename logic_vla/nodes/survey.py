"""What was seen and heard of the robot's topics, as plain data. Needs no ROS."""

from dataclasses import dataclass, field

from logic_vla.data.poses import Floats
from logic_vla.nodes.config import Topics


@dataclass(frozen=True)
class Wanted:
    role: str  # its key in the config's `topics`
    name: str
    kind: str  # such as Odometry

    @property
    def periodic(self) -> bool:
        return self.role in ("pose", "image", "scan", "estops")


def wanted_topics(topics: Topics) -> list[Wanted]:
    typed = [
        Wanted(role, getattr(topics, role), getattr(topics, f"{role}_type"))
        for role in ("pose", "image", "scan", "cmd_vel")
    ]
    switches = [Wanted(role, name, "Bool") for role in ("estops", "bumpers") for name in getattr(topics, role)]
    return [wanted for wanted in (*typed, *switches, Wanted("joy", topics.joy, "Joy")) if wanted.name]


@dataclass(frozen=True)
class Peer:
    """A topic's publisher or, for the base's command, its subscriber."""

    node: str
    kind: str
    reliable: bool = True
    transient_local: bool = False


@dataclass
class Heard:
    wanted: Wanted
    peers: list[Peer] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)  # on the survey's monotonic clock
    stamps_s: list[float] = field(default_factory=list)
    ages_s: list[float] = field(default_factory=list)  # of each stamp on arrival, by this machine's clock
    frames: set[str] = field(default_factory=set)
    child_frame: str = ""  # of odometry
    pressed: bool = False
    # Of the last message:
    problem: str = ""  # why it cannot be read
    content: str = ""  # in a few words
    pose: Floats | None = None
    points: int | None = None  # that the config's `scanner` keeps of a scan


@dataclass(frozen=True)
class Survey:
    topics: list[Heard]
    graph: dict[str, list[str]]  # every topic on the network, with its types
    ended_s: float
