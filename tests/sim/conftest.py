"""A fake of the part of Isaac Sim 6.0.1 that the adapter calls, with its signatures, frames and preconditions.

MuJoCo moves the body, among the colliders that the opened stage holds. A picture is a flat grey that tells the gimbal's
height, three frames late.
"""

import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdPhysics

from logic_vla_sim.rendering import mujoco

ADAPTER = "logic_vla_sim.isaac.drone"


def warp_array(values, dtype=np.float32):
    copy = np.array(values, dtype)
    return SimpleNamespace(numpy=lambda: copy)


def to_world(prim):
    return np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(Usd.TimeCode.Default()))


class FakeIsaac:
    def __init__(self):
        self.camera_works, self._has_contact_view, self._tracks_contacts = True, False, False
        self._frames = [None] * 3

    def open_stage(self, usd_path):
        self.stage = Usd.Stage.Open(usd_path)
        return True, self.stage

    def setup_simulation(self, dt=None, device=None):
        self._dt = dt

    def play(self, *, commit=True):
        cubes = [prim for prim in self.stage.Traverse() if prim.IsA(UsdGeom.Cube)]
        boxes = [to_world(prim) for prim in cubes if prim.HasAPI(UsdPhysics.CollisionAPI)]
        geoms = ['<geom type="box" pos="{} {} {}" size="{} {} {}"/>'.format(*m[3, :3], *m.diagonal()) for m in boxes]
        mass, inertia = (self._body.GetAttribute(f"physics:{name}").Get() for name in ("mass", "diagonalInertia"))
        radius = self._body.GetChild("collider").GetAttribute("radius").Get()
        self._model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <option timestep="{self._dt}" density="1.2"/>
          <default><geom condim="1"/></default>
          <worldbody>
            {"".join(geoms)}
            <body>
              <freejoint/><geom size="{radius}"/>
              <inertial pos="0 0 0" mass="{mass}" diaginertia="{" ".join(map(str, inertia))}"/>
            </body>
          </worldbody>
        </mujoco>""")
        self._data = mujoco.MjData(self._model)

    def step(self, *, steps=1):
        mujoco.mj_step(self._model, self._data, steps)
        self._data.xfrc_applied[:] = 0  # a force lasts one step

    def rigid_prim(self, paths, *, contact_filter_paths=None, max_contact_count=0):
        self._body = self.stage.GetPrimAtPath(paths)
        self._has_contact_view = bool(contact_filter_paths and self.stage.GetPrimAtPath(contact_filter_paths))
        return self

    def set_enabled_contact_tracking(self, enabled):
        (self._tracks_contacts,) = enabled

    def get_net_contact_forces(self):
        assert self._has_contact_view
        return warp_array([self._data.qfrc_constraint[:3] * self._tracks_contacts])

    def set_world_poses(self, positions=None, orientations=None):
        (self._data.qpos[:3],), (self._data.qpos[3:],) = positions, orientations

    def get_world_poses(self):
        return warp_array([self._data.qpos[:3]]), warp_array([self._data.qpos[3:]])

    def set_velocities(self, linear_velocities=None, angular_velocities=None):
        self._data.qvel[:] = *linear_velocities[0], *self._axes().T @ angular_velocities[0]

    def get_velocities(self):
        return warp_array([self._data.qvel[:3]]), warp_array([self._axes() @ self._data.qvel[3:]])

    def apply_forces_and_torques_at_pos(self, forces=None, torques=None, *, local_frame=False):
        axes = self._axes() if local_frame else np.eye(3)
        self._data.xfrc_applied[1] = *axes @ forces[0], *axes @ torques[0]

    def rtx_camera(self, path, *, tick_rate=None):
        prim = self.stage.GetPrimAtPath(path)
        assert prim.IsA(UsdGeom.Camera) and "OmniSensorAPI" in prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        return prim

    def camera_sensor(self, path, *, resolution, annotators=None):
        self._camera, self._resolution, self._annotators = path, resolution, annotators
        return self

    def render(self):
        grey = round(50 * to_world(self._camera)[3, 2])
        self._frames = [*self._frames[1:], warp_array(np.full((*self._resolution, 3), grey), np.uint8)]

    def get_data(self, annotator):
        assert annotator in self._annotators
        return self._frames[0] if self.camera_works else None, {}

    def _axes(self):
        matrix = np.empty(9)
        mujoco.mju_quat2Mat(matrix, self._data.qpos[3:])
        return matrix.reshape(3, 3)


@pytest.fixture
def isaac(monkeypatch):
    """The fake, installed. Its `adapter` is the adapter's module, imported against it."""
    fake = FakeIsaac()
    contents = {
        "core.experimental.utils.app": {"play": fake.play, "update_app": lambda: None},
        "core.experimental.utils.stage": {"open_stage": fake.open_stage, "is_stage_loading": lambda: False},
        "core.experimental.prims": {"RigidPrim": fake.rigid_prim},
        "core.rendering_manager": {"RenderingManager": fake},
        "core.simulation_manager": {"SimulationManager": fake},
        "sensors.experimental.rtx": {"RtxCamera": fake.rtx_camera, "CameraSensor": fake.camera_sensor},
    }
    modules = {"isaacsim": SimpleNamespace()}
    for path, names in contents.items():
        name = "isaacsim"
        for part in path.split("."):
            module = vars(modules[name]).setdefault(part, SimpleNamespace())
            modules[name := f"{name}.{part}"] = module
        vars(module).update(names)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    fake.adapter = importlib.import_module(ADAPTER)
    yield fake
    del sys.modules[ADAPTER]
