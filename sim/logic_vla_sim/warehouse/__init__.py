"""The paper's simulation experiment: a quadcopter flies to one of six targets in a procedural warehouse."""

from functools import partial

from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.runtime.watchdog import Timeouts
from logic_vla_sim.scenes import Scene
from logic_vla_sim.warehouse import airframe
from logic_vla_sim.warehouse.camera import FIELD_OF_VIEW_DEG, TILT_DOWN_DEG
from logic_vla_sim.warehouse.demonstration import record_demo
from logic_vla_sim.warehouse.drone import SimulatedDrone
from logic_vla_sim.warehouse.expert import DURATION_S
from logic_vla_sim.warehouse.layout import BENCHMARK_LAYOUTS, TARGET_OF_TASK, get_layout


def warehouse(number: int) -> Scene:
    return Scene(
        name="warehouse",
        layout=number,
        benchmark_layouts=BENCHMARK_LAYOUTS,
        tasks=tuple(TARGET_OF_TASK),
        duration_s=DURATION_S,
        frame="origin on the floor near the hover points, +x into the warehouse, +y to the left, +z up",
        camera=f"on a level gimbal, square, {FIELD_OF_VIEW_DEG:g} degrees wide, tilted {TILT_DOWN_DEG:g} degrees down",
        limits=Limits(
            max_speed_mps=airframe.MAX_SPEED_MPS,
            max_climb_mps=2.0,
            max_yaw_rate_radps=airframe.MAX_YAW_RATE_RADPS,
            max_acceleration_mps2=6.0,
            max_yaw_acceleration_radps2=4.0,
            braking_s=0.25,
        ),
        gains=Gains(preview_s=0.4),
        selection=Selection(margin_m=0.25, radius_m=0.3, clearance_m=0.5, agreement_m=0.25, bend_m=1.2, memory_s=6.0),
        regions=get_layout(number).regions,
        solids=tuple(get_layout(number).solids.values()),
        floor_plan=get_layout(number).floor_plan,
        make_simulator=partial(SimulatedDrone, number),
        record_demo=partial(record_demo, number),
        timeouts=Timeouts(pose_s=0.2),
    )
