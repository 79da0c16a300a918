"""What sourcing ROS and the workspace provides, and the cause where it is missing. Needs no ROS."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logic_vla.errors import InputError

_BUILD_REMEDY = "In your workspace, run: colcon build --packages-select logic_vla && source install/setup.bash"


class NoRos(InputError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause, self.remedy = cause, remedy


@contextmanager
def needs_ros() -> Iterator[None]:
    """Wraps the imports that reach ROS."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").startswith(("logic_vla.msg", "logic_vla.action")):
            raise NoRos("This package's ROS messages are not built, or not sourced.", _BUILD_REMEDY) from error
        if not os.environ.get("AMENT_PREFIX_PATH"):
            remedy = "Run: source /opt/ros/jazzy/setup.bash (or your distribution's), then source install/setup.bash"
            raise NoRos("ROS 2 is not sourced.", remedy) from error
        raise NoRos(
            f"ROS 2 is sourced, but this Python cannot import it: {str(error).splitlines()[0]}.",
            "Make the virtual environment with ROS's own: /usr/bin/python3 -m venv --system-site-packages",
        ) from error


def installed_programs() -> Path:
    """The folder of the nodes that colcon installed."""
    with needs_ros():
        from ament_index_python import get_package_prefix

        import logic_vla.msg  # noqa: F401  (which is there only if the workspace is sourced)

    return Path(get_package_prefix("logic_vla"), "lib", "logic_vla")
