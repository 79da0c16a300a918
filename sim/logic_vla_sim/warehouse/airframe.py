"""A 1 kg quadcopter's measurements, and the flight controller that turns a velocity command into four thrusts."""

import math

import numba
import numpy as np

from logic_vla.data.poses import Floats

MASS_KG = 1.0
INERTIA_KGM2 = (0.008, 0.008, 0.014)
RADIUS_M = 0.2  # of the sphere that holds its propeller guards
MAX_THRUST_N = 6.0
MOTOR_LAG_S = 0.02
DRAG_TORQUE_M = 0.02  # a rotor's torque about its axis, for each newton of thrust
ROTORS = ((0.1, 0.1, 1.0), (-0.1, 0.1, -1.0), (-0.1, -0.1, 1.0), (0.1, -0.1, -1.0))  # x, y and the torque's sign
GRAVITY_MPS2 = 9.81
HOVER_THRUST_N = MASS_KG * GRAVITY_MPS2 / len(ROTORS)

CONTROLLER_PERIOD_S = 0.02
MAX_SPEED_MPS = 2.5
MAX_YAW_RATE_RADPS = 1.5

_VELOCITY_GAIN_PER_S = 3.0
_MAX_ACCELERATION_MPS2 = 6.0
_TILT_GAIN_PER_S2, _TILT_DAMPING_PER_S = 200.0, 20.0
_YAW_RATE_GAIN_PER_S = 6.0
_TILT_LAG_S = 0.15
_GOVERNED_MPS = 2.37
_GOVERNOR_GAINS_PER_S = np.array([4.0, 4.0, 15.0])

# From each rotor's thrust to the total thrust and the three torques, and back.
WRENCH_OF_THRUSTS = np.transpose([(1, y, -x, spin * DRAG_TORQUE_M) for x, y, spin in ROTORS])
_MIXER = np.linalg.inv(WRENCH_OF_THRUSTS)


@numba.njit(cache=True)
def set_thrusts(command: Floats, quaternion: Floats, velocity: Floats, thrusts_n: Floats) -> None:
    """A cascade: the velocity's error asks for a force, and the body tilts towards that force.

    `command` is (forward, left, up, yaw rate) in the level frame of the heading. `quaternion` is (w, x, y, z).
    `velocity` is linear in the world's axes, then angular in the body's.
    """
    w, x, y, z = quaternion
    forward = (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y))
    left = (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x))
    up = (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
    yaw = math.atan2(forward[1], forward[0])
    cos, sin = math.cos(yaw), math.sin(yaw)
    wanted = np.array([cos * command[0] - sin * command[1], sin * command[0] + cos * command[1], command[2]])
    error = _within(wanted, MAX_SPEED_MPS) - velocity[:3]
    # The tilt lags, so with the command alone capped, a turn at full speed would overshoot the limit.
    coming = velocity[:3] + _TILT_LAG_S * GRAVITY_MPS2 * np.array([up[0], up[1], 0.0])
    braking = _GOVERNOR_GAINS_PER_S * (coming - _within(coming, _GOVERNED_MPS))
    force = MASS_KG * _within(_VELOCITY_GAIN_PER_S * error - braking, _MAX_ACCELERATION_MPS2)
    force[2] += MASS_KG * GRAVITY_MPS2

    ahead, aside, along = [axis[0] * force[0] + axis[1] * force[1] + axis[2] * force[2] for axis in (forward, left, up)]
    yaw_rate = min(max(command[3], -MAX_YAW_RATE_RADPS), MAX_YAW_RATE_RADPS)
    wrench = (
        force[2] / max(up[2], 0.5),  # holds the height while the tilt catches up
        INERTIA_KGM2[0] * (-_TILT_GAIN_PER_S2 * math.atan2(aside, along) - _TILT_DAMPING_PER_S * velocity[3]),
        INERTIA_KGM2[1] * (_TILT_GAIN_PER_S2 * math.atan2(ahead, along) - _TILT_DAMPING_PER_S * velocity[4]),
        INERTIA_KGM2[2] * _YAW_RATE_GAIN_PER_S * (yaw_rate - velocity[5]),
    )
    for rotor in range(4):
        thrust_n = 0.0
        for part in range(4):
            thrust_n += _MIXER[rotor, part] * wrench[part]
        thrusts_n[rotor] = min(max(thrust_n, 0.0), MAX_THRUST_N)


@numba.njit(cache=True)
def _within(vector: Floats, longest: float) -> Floats:
    return vector * (longest / max(math.sqrt((vector * vector).sum()), longest))
