"""Driving by joystick and keyboard, and the table that launches it."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from logic_vla.errors import InputError
from logic_vla.nodes.teleop_table import teleop_table
from logic_vla.runtime.joystick import Joystick
from logic_vla.runtime.keys import Keys
from logic_vla.runtime.teleop import TELEOP_PERIOD_S, Teleop
from logic_vla.runtime.tracker import Limits

PAD, AHEAD = Joystick(), np.array([1.0, 0, 0])
HSR = Path(__file__).parents[2] / "config" / "hsr.yaml"


class Rig:
    def __init__(self, **limits):
        self.teleop, self.time_s = Teleop(PAD, Limits(**limits), ["/stop"], 0.5), 0.0

    def run(self, seconds, sticks=None, joy=True, estop=False):
        """The speeds commanded, with None for silence. `estop=None` is a silent topic."""
        self.commands = []
        for _ in range(round(seconds / TELEOP_PERIOD_S)):
            self.time_s += TELEOP_PERIOD_S
            if estop is not None:
                self.teleop.see_estop("/stop", estop, self.time_s)
            if joy:
                self.teleop.see_joy(*PAD.imitate(sticks, None), self.time_s)
            self.commands.append(self.teleop.tick(self.time_s))
        return [None if command is None else math.hypot(*command[:2]) for command in self.commands]


@pytest.fixture
def driving():
    rig = Rig()
    assert set(rig.run(0.2)) == {None}
    assert rig.run(1, AHEAD)[-1] == pytest.approx(0.33)
    return rig


def test_release_is_zero_at_once_and_then_silence(driving):
    speeds = driving.run(1)
    assert set(speeds[:9]) == {0} and set(speeds[11:]) == {None}


def test_a_silent_joystick_stops_the_base_within_its_timeout(driving):
    speeds = driving.run(1, joy=False)
    assert speeds[0] and not any(speeds[6:]) and "joystick is silent" in driving.teleop.hindrance(driving.time_s)


@pytest.mark.parametrize(("estop", "ticks", "reason"), [(True, 0, "pressed"), (None, 10, "silent")])
def test_after_an_emergency_stop_the_deadman_must_be_pressed_anew(driving, estop, ticks, reason):
    assert not any(driving.run(1, AHEAD, estop=estop)[ticks:]) and reason in driving.teleop.hindrance(driving.time_s)
    assert not any(driving.run(0.2, estop=estop) + driving.run(0.2, AHEAD, estop=estop) + driving.run(1, AHEAD))
    driving.run(0.1)
    assert all(driving.run(1, AHEAD))


def test_a_press_between_two_ticks_counts(driving):
    driving.teleop.see_estop("/stop", True, driving.time_s)
    assert not any(driving.run(1, AHEAD))


def test_a_deadman_that_is_held_from_the_start_moves_nothing():
    assert set(Rig().run(1, AHEAD)) == {None}


@pytest.mark.parametrize("drive", ["holonomic", "differential"])
def test_any_sticks_stay_within_the_limits(drive):
    rig, rng, commands = Rig(drive=drive), np.random.default_rng(0), [np.zeros(4)]
    rig.run(0.1)
    for sticks in rng.choice([-9, -1, 0, 0.4, 1, 9, np.nan, np.inf], (60, 3)):
        rig.run(0.6, sticks)
        commands += rig.commands
    for values, linear, angular in (np.array(commands), 0.33, 1), (np.diff(commands, axis=0) / 0.05, 0.8, 2):
        assert np.linalg.norm(values[:, :3], axis=1).max() == pytest.approx(linear)
        assert np.abs(values[:, 3]).max() == pytest.approx(angular)
    assert np.array(commands)[:, 1].any() == (drive == "holonomic")


def test_a_pad_with_fewer_buttons_says_nothing_and_no_button_has_two_uses():
    assert not (PAD.is_held([1]) or PAD.orders([]) or PAD.sticks([]).any())
    with pytest.raises(ValidationError, match="button 4 has two uses"):
        Joystick(keep_button=4)


def test_a_key_drives_only_while_it_repeats():
    keys = Keys()
    keys.see("9W", 0)
    assert keys.sticks(0.2).tolist() == [1, 0, 0] and keys.sticks(0.4) is None
    for other in " ", "\x1b[A", "\x1bOD", "\n":
        keys.see("w" + other, 1)
        assert keys.sticks(1) is None
    assert keys.order(1) == "keep" and keys.order(2) is None


def table(**arguments):
    rows = teleop_table({"config": str(HSR), "task": " Go\non.", "dataset": "demos", **arguments})
    pairs = (word.split(":=", 1) for word in rows[0].arguments if word.startswith(("topics.", "run.")))
    return {row.program for row in rows}, {name: json.loads(value) for name, value in pairs}


def test_the_table_starts_what_was_asked_for():
    programs, parameters = table()
    assert programs == {"recorder", "teleop"} and parameters["run.task"] == "Go on."
    assert table(drive="false")[0] == {"recorder"}
    programs, parameters = table(keyboard="true")
    assert "keyboard" in programs and parameters["topics.joy"] != "/joy"
    programs, parameters = table(sim="true", scripted="3")
    assert programs == {"recorder", "teleop", "scripted_driver", "simulator"}
    assert parameters["topics.joy"] == "/sim/joy" and parameters["topics.cmd_vel"].startswith("/sim/")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": " "}, "task:="),
        ({"dataset": ""}, "dataset:="),
        ({"scripted": "3"}, "sim:=true"),
        ({"scripted": "many", "sim": "true"}, "scripted"),
        ({"smi": "true"}, "Did you mean 'sim'"),
    ],
)
def test_the_table_names_a_bad_argument(arguments, cause):
    with pytest.raises(InputError, match=cause):
        table(**arguments)
