"""The lab and the HSR as a MuJoCo model, built from primitives."""

import numpy as np

from logic_vla.data.floor_plan import Footprint
from logic_vla_sim.lab import layout
from logic_vla_sim.rendering import mujoco

_MASS_KG = 37.0
_YAW_INERTIA_KGM2 = 0.9
_TIMESTEP_S = 0.01


def build_model() -> mujoco.MjModel:
    """The base slides and turns in the plane. A velocity servo of gain inertia / lag gives a first-order lag."""
    lag_s = layout.VELOCITY_LAG_S
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco model="lab">
      <option timestep="{_TIMESTEP_S}" gravity="0 0 0"/>
      <visual>
        <quality shadowsize="0" offsamples="0" numslices="8" numstacks="4" numquads="1"/>
        <headlight ambient="0.45 0.45 0.45" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
      </visual>
      <default><geom condim="1"/></default>
      <worldbody>
        <light directional="true" dir="0.4 0.3 -1" diffuse="0.45 0.45 0.45" specular="0 0 0" castshadow="false"/>
        {"".join(_room())}
        {"".join(_furniture())}
        <body name="hsr">
          <inertial pos="0 0 0.3" mass="{_MASS_KG}" diaginertia="3 3 {_YAW_INERTIA_KGM2}"/>
          <joint name="x" type="slide" axis="1 0 0"/>
          <joint name="y" type="slide" axis="0 1 0"/>
          <joint name="yaw" type="hinge" axis="0 0 1"/>
          <geom type="cylinder" size="{layout.ROBOT_RADIUS_M} 0.4" pos="0 0 0.42" group="3"/>
          <camera name="head" pos="0.06 0 1.0" xyaxes="0 -1 0 0.4226 0 0.9063" fovy="48"/>
        </body>
      </worldbody>
      <actuator>
        <velocity joint="x" kv="{_MASS_KG / lag_s}"/>
        <velocity joint="y" kv="{_MASS_KG / lag_s}"/>
        <velocity joint="yaw" kv="{_YAW_INERTIA_KGM2 / lag_s}"/>
      </actuator>
    </mujoco>""")


def _room() -> list[str]:
    (back, front), (right, left) = layout.FLOOR.x, layout.FLOOR.y
    goal_x = layout.GOAL.x[0]
    return [
        _block(layout.FLOOR, (-0.1, 0.0), "0.55 0.56 0.58"),
        _block(Footprint("goal line", (goal_x - 0.03, goal_x + 0.03), (right, left)), (0, 0.005), "0.9 0.8 0.1"),
        _block(Footprint("left wall", (back, front), (left, left + 0.1)), (0, 2.4), "0.88 0.86 0.78"),
        _block(Footprint("right wall", (back, front), (right - 0.1, right)), (0, 2.4), "0.72 0.8 0.86"),
        _block(Footprint("back wall", (back - 0.1, back), (right, left)), (0, 2.4), "0.8 0.8 0.8"),
        _block(Footprint("front wall", (front, front + 0.1), (right, left)), (0, 2.4), "0.8 0.8 0.8"),
    ]


def _furniture() -> list[str]:
    table, cabinets = layout.TABLE, layout.CABINETS
    legs = [
        Footprint(f"leg {x} {y}", (x, x + 0.05), (y, y + 0.05))
        for x in (table.x[0], table.x[1] - 0.05)
        for y in (table.y[0], table.y[1] - 0.05)
    ]
    doors = [
        Footprint(f"door {y}", (cabinets.x[0] - 0.005, cabinets.x[0]), (y + 0.04, y + 0.76))
        for y in np.arange(*cabinets.y, 0.8)
    ]
    return [
        _block(table, (0.62, 0.68), "0.5 0.28 0.14"),
        *(_block(leg, (0, 0.62), "0.2 0.2 0.2") for leg in legs),
        _block(layout.BOX, (0, 0.45), "0.78 0.6 0.36"),
        _block(cabinets, (0, 1.2), "0.15 0.2 0.3"),
        *(_block(door, (0.08, 1.14), "0.25 0.42 0.68") for door in doors),
    ]


def _block(footprint: Footprint, z: tuple[float, float], rgb: str) -> str:
    low, high = np.transpose([footprint.x, footprint.y, z])
    centre, half = (" ".join(map(str, vector)) for vector in ((low + high) / 2, (high - low) / 2))
    return f'<geom name="{footprint.name}" type="box" pos="{centre}" size="{half}" rgba="{rgb} 1"/>'
