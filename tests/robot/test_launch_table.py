from pathlib import Path

import pytest

from logic_vla.data.yaml_files import load_yaml
from logic_vla.errors import InputError
from logic_vla.nodes.config import RobotConfig
from logic_vla.nodes.launch_table import NODES, launch_table

HSR = Path(__file__).parents[2] / "config" / "hsr.yaml"


def table(**arguments):
    return {process.program: process for process in launch_table({"config": str(HSR), **arguments})}


def test_each_launch_gets_a_server_that_only_its_own_nodes_can_use():
    first, second = table(), table()
    assert set(first) == {"logic-vla", *NODES}
    assert first["policy"].environment == first["logic-vla"].environment != second["logic-vla"].environment
    port = first["logic-vla"].arguments[1].removeprefix("--port=")
    assert f'run.server:="ws://127.0.0.1:{port}"' in first["policy"].arguments
    assert not any("sim" in word for word in first["tracker"].arguments)


def test_a_given_server_replaces_the_local_one():
    processes = table(server="ws://127.0.0.1:8000")
    assert set(processes) == set(NODES) and processes["policy"].environment == {}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"spce": "x > 0"}, "Did you mean 'spec'"),
        ({"spec": "x > 0"}, "needs task"),
        ({"sim": "ture"}, "sim"),
        ({"origin": "map"}, "'frame' or 'start'"),
        ({"server": "ws://127.0.0.1:8000", "checkpoint": "mine"}, "local server"),
        ({"config": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_names_a_bad_argument(arguments, cause):
    with pytest.raises(InputError, match=cause):
        table(**arguments)


def test_letter_case_and_pasted_spaces_change_nothing(tmp_path):
    (tmp_path / "robot.yaml").write_text(HSR.read_text().replace(": Odometry", ":\N{NO-BREAK SPACE}odometry"))
    assert load_yaml(tmp_path / "robot.yaml", RobotConfig) == load_yaml(HSR, RobotConfig)


def test_the_hsr_config_spells_out_the_defaults():
    config = load_yaml(HSR, RobotConfig)
    assert config == RobotConfig(topics=config.topics)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_speed_mps", "max_sped_mps", "max_sped_mps"),
        ("0.33", "yes", "max_speed_mps"),
        ("0.33", "0,33", "max_speed_mps"),
        ("0.33", "inf", "finite"),
        ("0.33", "0.1\n  max_speed_mps: 3", "twice"),
        ("[/runstop_button]", "[]", "estops"),
        ("/omni_base_controller/cmd_vel", "/omni base", "topic name"),
        ("limits:", "limits: [", "line"),
    ],
)
def test_names_a_fault_in_the_config(tmp_path, old, new, cause):
    (tmp_path / "robot.yaml").write_text(HSR.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_yaml(tmp_path / "robot.yaml", RobotConfig)
