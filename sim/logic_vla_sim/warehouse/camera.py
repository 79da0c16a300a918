"""The drone's camera. A gimbal keeps it level, so a picture depends on the pose alone."""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla_sim.ranging import Ranger
from logic_vla_sim.rendering import Camera, mujoco
from logic_vla_sim.warehouse.layout import get_layout
from logic_vla_sim.warehouse.props import Lighting, props

IMAGE_PIXELS = 128
FIELD_OF_VIEW_DEG = 100.0
TILT_DOWN_DEG = 20.0

_MOST_PROPS = 90
_AMBIENT, _SUNLIGHT = 0.6, 0.45
_DEPTH_PIXELS = 40


def depth_camera() -> Ranger:
    """Shares the colour camera's view."""
    across = math.tan(math.radians(FIELD_OF_VIEW_DEG / 2)) * np.linspace(-1, 1, _DEPTH_PIXELS)
    left, up = (grid.ravel() for grid in np.meshgrid(across, across))
    cos, sin = math.cos(math.radians(TILT_DOWN_DEG)), math.sin(math.radians(TILT_DOWN_DEG))
    rays = np.column_stack([cos + sin * up, left, cos * up - sin])
    return Ranger(rays / np.linalg.norm(rays, axis=1, keepdims=True), reach_m=10.0, noise_m=0.02)


def view(layout: int, lighting: Lighting, pose: Floats) -> NDArray[np.uint8]:
    """One model and one OpenGL context serve every layout, since making a context takes as long as 100 pictures."""
    model, data, camera = _stage()
    for field, values in _geom_fields(layout).items():
        getattr(model, field)[:] = values
    model.light_dir[0] = lighting.direction / np.linalg.norm(lighting.direction)
    model.light_ambient[0], model.light_diffuse[0] = _AMBIENT * lighting.rgb, _SUNLIGHT * lighting.rgb
    data.mocap_pos[0], data.mocap_quat[0] = pose[:3], (math.cos(pose[3] / 2), 0, 0, math.sin(pose[3] / 2))
    mujoco.mj_fwdKinematics(model, data)
    data.geom_xpos[:] = model.geom_pos
    return camera.image_rgb(data)


@cache
def _stage() -> tuple[mujoco.MjModel, mujoco.MjData, Camera]:
    tilt = math.radians(TILT_DOWN_DEG)
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco model="warehouse view">
      <statistic extent="10"/>
      <visual>
        <quality shadowsize="0" offsamples="0" numslices="8" numstacks="4" numquads="1"/>
        <headlight active="0"/>
      </visual>
      <worldbody>
        <light directional="true" specular="0 0 0" castshadow="false"/>
        {'<geom type="box" size="1 1 1" contype="0" conaffinity="0"/>' * _MOST_PROPS}
        <body mocap="true">
          <camera name="gimbal" xyaxes="0 -1 0 {math.sin(tilt)} 0 {math.cos(tilt)}" fovy="{FIELD_OF_VIEW_DEG}"/>
        </body>
      </worldbody>
    </mujoco>""")
    return model, mujoco.MjData(model), Camera(model, "gimbal", IMAGE_PIXELS, IMAGE_PIXELS)


@lru_cache(maxsize=256)
def _geom_fields(layout: int) -> dict[str, NDArray[np.generic]]:
    """The geoms that a layout does not need stay transparent."""
    types = np.full(_MOST_PROPS, int(mujoco.mjtGeom.mjGEOM_BOX))
    centres, sizes, colours = np.zeros((_MOST_PROPS, 3)), np.ones((_MOST_PROPS, 3)), np.zeros((_MOST_PROPS, 4))
    for index, prop in enumerate(props(get_layout(layout))):
        types[index] = int(getattr(mujoco.mjtGeom, f"mjGEOM_{prop.shape.upper()}"))
        sizes[index] = prop.half_size[[0, 2, 2]] if prop.shape == "cylinder" else prop.half_size  # radius, then height
        centres[index], colours[index] = prop.centre, (*prop.rgb, 1)
    return {"geom_type": types, "geom_pos": centres, "geom_size": sizes, "geom_rgba": colours}
