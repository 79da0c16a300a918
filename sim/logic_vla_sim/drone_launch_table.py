"""The drone's launch table. It is in this package for the warehouse's regions, which only sim:=true loads."""

from logic_vla.nodes import launch_table
from logic_vla_sim.scenes import get_scene

DRONE = launch_table.Robot("warehouse", layout_regions=lambda layout: get_scene("warehouse", layout).regions)


def main() -> None:
    launch_table.main(DRONE)
