"""The paper's robot experiment: an HSR passes a table and a box on its way to the cabinets."""

from logic_vla.errors import InputError
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.stl import Box
from logic_vla_sim.lab.demonstration import record_demo
from logic_vla_sim.lab.hsr import SimulatedHsr
from logic_vla_sim.lab.layout import FLOOR_PLAN, MAX_ACCELERATION_MPS2, MAX_SPEED_MPS, MAX_YAW_RATE_RADPS
from logic_vla_sim.scenes import Scene

_TALL_M = 10.0  # the HSR passes over nothing


def lab(number: int) -> Scene:
    if number:
        raise InputError(f"The lab has only layout 0, not {number}.")
    return Scene(
        name="lab",
        layout=0,
        benchmark_layouts=1,
        tasks=("Navigate to the cabinets.",),
        duration_s=30.0,
        frame="origin at the nominal start, +x towards the cabinets, +y to the left",
        camera="head camera, 4:3, 1.0 m above the floor, tilted 25 degrees down",
        limits=Limits(
            max_speed_mps=MAX_SPEED_MPS,
            max_yaw_rate_radps=MAX_YAW_RATE_RADPS,
            max_acceleration_mps2=MAX_ACCELERATION_MPS2,
        ),
        gains=Gains(),
        selection=Selection(),
        regions={},
        solids=tuple(Box((part.x[0], part.y[0], 0), (part.x[1], part.y[1], _TALL_M)) for part in FLOOR_PLAN.obstacles),
        floor_plan=lambda task: FLOOR_PLAN,
        make_simulator=SimulatedHsr,
        record_demo=record_demo,
    )
