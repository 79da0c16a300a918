"""A gamepad's buttons and sticks, by their places in sensor_msgs/Joy."""

from collections.abc import Sequence

from pydantic import Field, NonNegativeInt

from logic_vla.runtime.settings import Settings


class Joystick(Settings, frozen=True):
    deadman_buttons: tuple[NonNegativeInt, ...] = Field(
        default=(9, 10), min_length=1, description="While any of these is held, a person drives"
    )

    def is_held(self, buttons: Sequence[int]) -> bool:
        return any(buttons[place] for place in self.deadman_buttons if place < len(buttons))
