"""The simulated drone: a rigid body on four lagging thrusters, in one warehouse."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from logic_vla.data.poses import Floats
from logic_vla_sim.barrier import Barrier
from logic_vla_sim.localisation import PoseError
from logic_vla_sim.rendering import mujoco
from logic_vla_sim.warehouse import airframe
from logic_vla_sim.warehouse.camera import depth_camera, view
from logic_vla_sim.warehouse.layout import START_RADIUS_M, Layout, centre, get_layout
from logic_vla_sim.warehouse.props import Lighting, room_slabs

POSE_WANDER = np.array([0.02, 0.02, 0.015, 0.005])
POSE_JITTER = np.array([0.005, 0.005, 0.005, 0.002])

_START_YAW_SPREAD = math.radians(8)
_DEPTH_CAMERA = depth_camera()


def draw_start(layout: Layout, rng: np.random.Generator) -> Floats:
    """A pose drawn evenly from the ball around the hover point, facing +x."""
    direction = rng.standard_normal(3)
    offset = direction / np.linalg.norm(direction) * START_RADIUS_M * rng.random() ** (1 / 3)
    return np.append(layout.hover + offset, rng.uniform(-_START_YAW_SPREAD, _START_YAW_SPREAD))


class Drone(ABC):
    """The `Simulator` in a warehouse, less its physics engine and its renderer."""

    def __init__(self, layout: int) -> None:
        self.layout = get_layout(layout)

    def reset(self, task: str, rng: np.random.Generator) -> None:
        *position, yaw = draw_start(self.layout, rng)
        self._task, self._lighting = task, Lighting.draw(rng)
        self._error = PoseError(POSE_WANDER, POSE_JITTER, rng)
        self._scan_noise = rng.spawn(1)[0]
        self._due_s = self._flown_s = 0.0
        self._barrier: Barrier | None = None
        self._velocity = np.zeros(3)  # over the last step
        self._touching = self._collided = False
        self._hover_at(np.array([*position, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]))

    def step(self, velocity_body: Floats, duration_s: float) -> None:
        command, before = np.asarray(velocity_body, np.float64), self._placement()[:3].copy()
        self._due_s += duration_s
        self._touching = False
        for _ in range(round((self._due_s - self._flown_s) / airframe.CONTROLLER_PERIOD_S)):
            self._touching |= self._fly_one_period(command)
            self._flown_s += airframe.CONTROLLER_PERIOD_S
        self._velocity = (self._placement()[:3] - before) / max(duration_s, airframe.CONTROLLER_PERIOD_S)
        if self._barrier:
            self._touching |= self._barrier.distance_m(self._placement()) < airframe.RADIUS_M
        self._collided |= self._touching
        self._error.advance(duration_s)

    def measured_pose(self) -> Floats:
        return self.true_pose() + self._error.offset

    def image_rgb(self) -> NDArray[np.uint8]:
        return self.image_from(self.true_pose())

    def scan(self) -> Floats:
        return _DEPTH_CAMERA.points(
            *_standing_still(self.layout.number), self.true_pose(), self._scan_noise, self._barrier
        )

    def block_the_way(self) -> None:
        self._barrier = Barrier.ahead(self.true_pose(), self._velocity, airframe.RADIUS_M)

    def bumper_pressed(self) -> bool:
        return self._touching

    def true_pose(self) -> Floats:
        *position, w, x, y, z = self._placement().tolist()
        return np.array([*position, math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))])

    def task_success(self) -> bool:
        return not self._collided and self.layout.has_arrived(self._task, self._placement()[:3])

    @abstractmethod
    def image_from(self, pose: Floats) -> NDArray[np.uint8]:
        """What the camera would see from there, in this episode's light."""

    @abstractmethod
    def _placement(self) -> Floats:
        """The body's position, then its quaternion (w, x, y, z)."""

    @abstractmethod
    def _hover_at(self, placement: Floats) -> None:
        """Puts the body there, at rest, with its rotors carrying its weight."""

    @abstractmethod
    def _fly_one_period(self, command: Floats) -> bool:
        """Runs the flight controller once and the physics for its period. Returns whether the body touched anything."""


class SimulatedDrone(Drone):
    """In MuJoCo."""

    def __init__(self, layout: int, shown_layout: int | None = None) -> None:
        """With a `shown_layout` the camera sees that warehouse instead, to test that a policy needs its eyes."""
        super().__init__(layout)
        self._shown_layout = layout if shown_layout is None else shown_layout
        self._model = _physics(layout)
        self._data = mujoco.MjData(self._model)
        self.reset("", np.random.default_rng(0))

    def image_from(self, pose: Floats) -> NDArray[np.uint8]:
        return view(self._shown_layout, self._lighting, pose)

    def _placement(self) -> Floats:
        return self._data.qpos

    def _hover_at(self, placement: Floats) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:], self._data.act[:] = placement, airframe.HOVER_THRUST_N

    def _fly_one_period(self, command: Floats) -> bool:
        data = self._data
        airframe.set_thrusts(command, data.qpos[3:], data.qvel, data.ctrl)
        mujoco.mj_step(self._model, data)
        return data.ncon > 0


@lru_cache(maxsize=64)
def _standing_still(layout: int) -> tuple[mujoco.MjModel, mujoco.MjData]:
    data = mujoco.MjData(model := _physics(layout))
    mujoco.mj_kinematics(model, data)
    return model, data


@lru_cache(maxsize=64)
def _physics(layout: int) -> mujoco.MjModel:
    """Each solid collides as its whole box."""

    def words(vector: Floats | tuple[float, ...]) -> str:
        return " ".join(map(str, vector))

    solids = [
        f'<geom type="box" pos="{words(centre(box))}" size="{words(box.high - centre(box))}"/>'
        for box in (room_slabs() | get_layout(layout).solids).values()
    ]
    sites = [f'<site name="rotor {x} {y}" pos="{x} {y} 0"/>' for x, y, _ in airframe.ROTORS]
    motors = [
        f'<general site="rotor {x} {y}" gear="0 0 1 0 0 {spin * airframe.DRAG_TORQUE_M}" '
        f'dyntype="filterexact" dynprm="{airframe.MOTOR_LAG_S}"/>'
        for x, y, spin in airframe.ROTORS
    ]
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco model="warehouse">
      <size memory="200K"/>
      <option timestep="{airframe.CONTROLLER_PERIOD_S}" gravity="0 0 {-airframe.GRAVITY_MPS2}" density="1.2"/>
      <default><geom condim="1"/></default>
      <worldbody>
        {"".join(solids)}
        <body name="drone">
          <freejoint/>
          <inertial pos="0 0 0" mass="{airframe.MASS_KG}" diaginertia="{words(airframe.INERTIA_KGM2)}"/>
          <geom type="sphere" size="{airframe.RADIUS_M}"/>
          {"".join(sites)}
        </body>
      </worldbody>
      <actuator>{"".join(motors)}</actuator>
    </mujoco>""")
