"""The warehouse's drone in Isaac Sim. Written against the source of 6.0.1, and never yet run in it.

Isaac Sim's modules, and its own build of `pxr`, can be imported only once `isaacsim.SimulationApp` has started.
"""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from logic_vla.data.poses import Floats
from logic_vla.errors import InputError

try:
    import isaacsim.core.experimental.utils.app as app_utils
    import isaacsim.core.experimental.utils.stage as stage_utils
    from isaacsim.core.experimental.prims import RigidPrim
    from isaacsim.core.rendering_manager import RenderingManager
    from isaacsim.core.simulation_manager import SimulationManager
    from isaacsim.sensors.experimental.rtx import CameraSensor, RtxCamera
except ImportError as error:
    raise InputError(f"Start isaacsim.SimulationApp, of Isaac Sim 6.0, before importing this ({error}).") from error

from pxr import Usd

from logic_vla_sim.isaac.stage import (
    BODY,
    CAMERA,
    CEILING_LIGHT,
    FLOOR,
    LAYOUT_KEY,
    SUN,
    WORLD,
    set_gimbal,
    set_lighting,
)
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_sim.warehouse import airframe
from logic_vla_sim.warehouse.camera import IMAGE_PIXELS
from logic_vla_sim.warehouse.drone import Drone

_SETTLING_FRAMES = 8  # the renderer runs a few frames behind the stage, and blends each with those before it
_MOST_FRAMES = 200
_MOST_CONTACTS = 16
_THRUST_KEPT = math.exp(-airframe.CONTROLLER_PERIOD_S / airframe.MOTOR_LAG_S)


def isaac_scene(stage_file: Path) -> Scene:
    """Opens a stage that `logic-vla export-usd` wrote, and gives its scene with Isaac Sim as the simulator."""
    world = _World(stage_file)
    return replace(get_scene("warehouse", world.layout), make_simulator=partial(IsaacDrone, world))


class _World:
    """The one stage that Isaac Sim has open, playing."""

    def __init__(self, stage_file: Path) -> None:
        self.stage = _open(stage_file)
        self.layout = int(self.stage.GetPrimAtPath(WORLD).GetCustomDataByKey(LAYOUT_KEY))
        self.flying: IsaacDrone | None = None
        SimulationManager.setup_simulation(dt=airframe.CONTROLLER_PERIOD_S, device="cpu")
        # Contacts are reported only if some filter is named. The net force counts them all, whatever the filter.
        self.body = RigidPrim(BODY, contact_filter_paths=FLOOR, max_contact_count=_MOST_CONTACTS)
        self.body.set_enabled_contact_tracking([True])
        self.stage.GetPrimAtPath(CAMERA).AddAppliedSchema("OmniSensorAPI")  # RtxCamera refuses a camera without it
        every_frame = RtxCamera(CAMERA, tick_rate=0.0)
        self.camera = CameraSensor(every_frame, resolution=(IMAGE_PIXELS, IMAGE_PIXELS), annotators=["rgb"])
        app_utils.play()
        app_utils.update_app()


class IsaacDrone(Drone):
    """One episode's use of the stage's drone. The latest to be reset has it."""

    def __init__(self, world: _World) -> None:
        super().__init__(world.layout)
        self._shared_world = world

    @property
    def _world(self) -> _World:
        if self._shared_world.flying is not self:
            raise InputError("Isaac Sim flies one episode at a time, from its reset. Give Rollouts batch_episodes=1.")
        return self._shared_world

    def image_from(self, pose: Floats) -> NDArray[np.uint8]:
        set_gimbal(self._world.stage, pose)
        for frames in range(1, _MOST_FRAMES + 1):
            RenderingManager.render()  # the physics stands still
            if frames >= _SETTLING_FRAMES and (image := self._world.camera.get_data("rgb")[0]) is not None:
                return np.array(image.numpy())
        raise InputError(f"Isaac Sim's camera gave no picture in {_MOST_FRAMES} frames. It needs an RTX GPU.")

    def _placement(self) -> Floats:
        return np.concatenate([part.numpy()[0] for part in self._world.body.get_world_poses()], dtype=np.float64)

    def _hover_at(self, placement: Floats) -> None:
        self._shared_world.flying = self
        self._thrusts_n = np.full(len(airframe.ROTORS), airframe.HOVER_THRUST_N)
        self._world.body.set_world_poses(placement[None, :3], placement[None, 3:])
        self._world.body.set_velocities(np.zeros((1, 3)), np.zeros((1, 3)))
        set_lighting(self._world.stage, self._lighting)

    def _fly_one_period(self, command: Floats) -> bool:
        body, quaternion = self._world.body, self._placement()[3:]
        linear, angular_world = (part.numpy()[0].astype(np.float64) for part in body.get_velocities())
        angular_body = Rotation.from_quat(np.roll(quaternion, -1)).inv().apply(angular_world)
        wanted_n = np.empty_like(self._thrusts_n)
        airframe.set_thrusts(command, quaternion, np.concatenate([linear, angular_body]), wanted_n)

        # As in MuJoCo, the rotors give the thrust that they had when the period began.
        lift_n, *torque_nm = airframe.WRENCH_OF_THRUSTS @ self._thrusts_n
        body.apply_forces_and_torques_at_pos(np.array([[0, 0, lift_n]]), np.array([torque_nm]), local_frame=True)
        SimulationManager.step()
        self._thrusts_n = wanted_n + _THRUST_KEPT * (self._thrusts_n - wanted_n)
        return bool(body.get_net_contact_forces().numpy().any())


def _open(stage_file: Path) -> Usd.Stage:
    if not stage_file.is_file() or not Usd.Stage.IsSupportedFile(str(stage_file)):
        raise InputError(f"There is no USD file {stage_file}. logic-vla export-usd writes one.")
    is_open, stage = stage_utils.open_stage(str(stage_file.resolve()))
    if not is_open:
        raise InputError(f"Isaac Sim cannot open {stage_file}.")
    while stage_utils.is_stage_loading():
        app_utils.update_app()
    is_whole = all(stage.GetPrimAtPath(path) for path in (BODY, CAMERA, FLOOR, SUN, CEILING_LIGHT))
    if not is_whole or stage.GetPrimAtPath(WORLD).GetCustomDataByKey(LAYOUT_KEY) is None:
        raise InputError(
            f"{stage_file} lacks the drone, floor, lights or layout number that logic-vla export-usd writes."
        )
    return stage
