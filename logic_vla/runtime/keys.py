"""Keys as sticks and buttons. A terminal tells of no release, so a key counts as held while it keeps repeating."""

import math
import re

import numpy as np

from logic_vla.data.poses import Floats
from logic_vla.runtime.joystick import Order

HELP = """Hold a key to drive; any other key stops.
    q w e    ahead, and slanting     j l    turn         1 to 9    speed
    a s d    left, back, right       u o    curve ahead
r starts a demo, Enter keeps it, v voids it. Ctrl-C ends."""

HELD_S = 0.3  # far longer than between repeats; the first repeat comes later still, so the base starts with a pause

_MOVES = {
    **{"q": (1, 1, 0), "w": (1, 0, 0), "e": (1, -1, 0), "a": (0, 1, 0), "s": (-1, 0, 0), "d": (0, -1, 0)},
    **{"j": (0, 0, 1), "l": (0, 0, -1), "u": (1, 0, 0.5), "o": (1, 0, -0.5)},
}
_ORDERS: dict[str, Order] = {"r": "start", "\n": "keep", "\r": "keep", "v": "discard"}  # away from the moves
_SPECIAL_KEY = re.compile(r"\x1b(\[[\d;]*|O)?.?", re.DOTALL)  # the up arrow ends in A, which is not the key a


class Keys:
    """All times are monotonic."""

    def __init__(self) -> None:
        self._key, self._typed_s, self._speed = "", -math.inf, 5 / 9

    def see(self, typed: str, typed_s: float) -> None:
        for key in _SPECIAL_KEY.sub(" ", typed).lower():
            self._key, self._typed_s = key, typed_s
            if key in "123456789":
                self._speed = int(key) / 9

    def sticks(self, now_s: float) -> Floats | None:
        if (move := _MOVES.get(self._held(now_s))) is None:
            return None
        return self._speed * np.array(move, np.float64) / max(1, math.hypot(*move[:2]))

    def order(self, now_s: float) -> Order | None:
        return _ORDERS.get(self._held(now_s))

    def _held(self, now_s: float) -> str:
        return self._key if now_s - self._typed_s <= HELD_S else ""
