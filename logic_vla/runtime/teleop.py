"""Turns a joystick into the base's velocity, for as long as a person holds its deadman."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.joystick import Joystick
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.tracker import Limits
from logic_vla.runtime.watchdog import Watchdog

TELEOP_PERIOD_S = 0.05

_ZEROS_S = 0.5  # one zero could be lost
_PLANE_AND_TURN = slice(0, 2), slice(2, 3)


def full_scale(limits: Limits) -> Floats:
    """The velocity that each stick stands for at its end: forward, left and turn."""
    sideways_mps = limits.max_speed_mps if limits.drive == "holonomic" else 0.0
    return np.array([limits.max_speed_mps, sideways_mps, limits.max_yaw_rate_radps])


class Teleop:
    """All times are monotonic. After an emergency stop, and at first, the deadman counts only once it was let go."""

    def __init__(self, joystick: Joystick, limits: Limits, estops: Iterable[str], estop_timeout_s: float) -> None:
        self._joystick, self._limits = joystick, limits
        self._joy_watchdog = Watchdog(joystick.timeout_s)
        self._estops = {name: Watchdog(estop_timeout_s) for name in estops}
        self._pressed: set[str] = set()
        self._held, self._locked = False, True
        self._sticks, self._velocity = np.zeros(3), np.zeros(3)
        self._drove_s = -math.inf

    def see_joy(self, axes: Sequence[float], buttons: Sequence[int], heard_s: float) -> None:
        self._joy_watchdog.feed(heard_s)
        self._sticks, self._held = self._joystick.sticks(axes), self._joystick.is_held(buttons)
        self._locked &= self._held

    def see_estop(self, name: str, pressed: bool, heard_s: float) -> None:
        self._estops[name].feed(heard_s)
        self._pressed = self._pressed | {name} if pressed else self._pressed - {name}
        self._locked |= pressed  # at once: a press may be over by the next tick

    def hindrance(self, now_s: float) -> str:
        """Why holding the deadman would not move the base; empty if it would."""
        if stops := self._stops(now_s):
            return str(stops[0])
        if self._joy_watchdog.expired(now_s):
            return "the joystick is silent, or stamps by another clock"
        return "the deadman must be let go and pressed again" if self._locked and self._held else ""

    def is_driving(self, now_s: float) -> bool:
        return self._held and not self.hindrance(now_s)

    def tick(self, now_s: float) -> Floats | None:
        """The body velocity for the next period, or None to say nothing. A stop ignores the acceleration limit."""
        self._locked |= bool(self._stops(now_s))
        if not self.is_driving(now_s):
            self._velocity = np.zeros(3)
            return np.zeros(4) if now_s - self._drove_s <= _ZEROS_S else None
        limits, self._drove_s = self._limits, now_s
        wanted = _capped(self._sticks, 1, 1) * full_scale(limits)
        most = limits.max_acceleration_mps2 * TELEOP_PERIOD_S, limits.max_yaw_acceleration_radps2 * TELEOP_PERIOD_S
        self._velocity = self._velocity + _capped(wanted - self._velocity, *most)
        return np.insert(self._velocity, 2, 0.0)

    def _stops(self, now_s: float) -> list[Stop]:
        silent = [name for name, watchdog in self._estops.items() if watchdog.expired(now_s)]
        return [Stop(Reason.ESTOP, name) for name in sorted(self._pressed)] + [
            Stop(Reason.ESTOP_SILENT, name) for name in silent
        ]


def _capped(motion: Floats, *longest: float) -> Floats:
    parts = zip((motion[part] for part in _PLANE_AND_TURN), longest, strict=True)
    return np.concatenate([part * most / max(most, math.hypot(*part)) for part, most in parts])
