"""The paper's robot experiment: an HSR passes a table and a box on its way to the cabinets."""

from logic_vla_sim.lab import layout
from logic_vla_sim.lab.expert import LabExpert
from logic_vla_sim.lab.hsr import SimulatedHsr
from logic_vla_sim.scenes import Scene

LAB = Scene(
    name="lab",
    tasks=("Navigate to the cabinets.",),
    duration_s=30.0,
    frame="origin at the nominal start, +x towards the cabinets, +y to the left",
    camera="head camera, 4:3, 1.0 m above the floor, tilted 25 degrees down",
    max_speed_mps=layout.MAX_SPEED_MPS,
    max_yaw_rate_radps=layout.MAX_YAW_RATE_RADPS,
    max_acceleration_mps2=layout.MAX_ACCELERATION_MPS2,
    floor_plan=layout.FLOOR_PLAN,
    make_simulator=SimulatedHsr,
    make_expert=LabExpert,
)
