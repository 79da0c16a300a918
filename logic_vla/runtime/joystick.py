"""A gamepad's buttons and sticks, by their places in sensor_msgs/Joy."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from logic_vla.data.poses import Floats
from logic_vla.runtime.settings import Settings

Order = Literal["start", "keep", "discard"]


class Joystick(Settings, frozen=True):
    """The defaults are a DualShock 4's under Linux, which the HSR's own joystick node drives with."""

    deadman_buttons: tuple[NonNegativeInt, ...] = Field(
        default=(4,), min_length=1, description="While any of these is held, a person drives"
    )
    forward_axis: NonNegativeInt = Field(default=1, description="The axis that is +1 for full speed ahead")
    left_axis: NonNegativeInt = Field(default=0, description="The axis that is +1 for full speed to the left")
    turn_axis: NonNegativeInt = Field(default=3, description="The axis that is +1 for the fastest turn to the left")
    start_button: NonNegativeInt = Field(default=2, description="Starts recording a demo")
    keep_button: NonNegativeInt = Field(default=0, description="Ends the demo, and saves it")
    discard_button: NonNegativeInt = Field(default=1, description="Ends the demo, and drops it")
    timeout_s: float = Field(default=0.3, gt=0, description="Age of the joystick's message at which teleop stops, s")

    @model_validator(mode="after")
    def _one_use_each(self) -> "Joystick":
        for kind, places in ("axis", self._axes), ("button", [*set(self.deadman_buttons), *self._orders.values()]):
            if twice := [place for place in places if places.count(place) > 1]:
                raise ValueError(f"{kind} {twice[0]} has two uses")
        return self

    @property
    def _axes(self) -> list[int]:
        return [self.forward_axis, self.left_axis, self.turn_axis]

    @property
    def _orders(self) -> dict[Order, int]:
        return {"start": self.start_button, "keep": self.keep_button, "discard": self.discard_button}

    def is_held(self, buttons: Sequence[int]) -> bool:
        return any(buttons[place] for place in self.deadman_buttons if place < len(buttons))

    def orders(self, buttons: Sequence[int]) -> set[Order]:
        return {order for order, place in self._orders.items() if place < len(buttons) and buttons[place]}

    def sticks(self, axes: Sequence[float]) -> Floats:
        """Forward, left and turn, from -1 to 1. All are 0 if one is not a number."""
        sticks = np.array([axes[place] if place < len(axes) else 0.0 for place in self._axes], np.float64)
        return np.clip(sticks, -1, 1) if np.isfinite(sticks).all() else np.zeros(3)

    def imitate(self, sticks: Floats | None, order: Order | None) -> tuple[list[float], list[int]]:
        """The axes and buttons that say this. Without `sticks`, the deadman is released."""
        axes = np.zeros(max(self._axes) + 1)
        buttons = [0] * (max(*self.deadman_buttons, *self._orders.values()) + 1)
        if sticks is not None:
            axes[self._axes], buttons[self.deadman_buttons[0]] = sticks, 1
        if order:
            buttons[self._orders[order]] = 1
        return axes.tolist(), buttons
