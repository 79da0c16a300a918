import json
from pathlib import Path

import pytest

from logic_vla import stl
from logic_vla.data.yaml_files import load_yaml
from logic_vla.errors import InputError
from logic_vla.nodes.config import RobotConfig
from logic_vla.nodes.launch_table import NODES, launch_table
from logic_vla.nodes.run_options import RegionSources
from logic_vla_sim.drone_launch_table import DRONE
from logic_vla_sim.scenes import get_scene

HSR = Path(__file__).parents[2] / "config" / "hsr.yaml"
DRONE_CONFIG = HSR.with_name("drone.yaml")


def table(**arguments):
    return {process.program: process for process in launch_table({"config": str(HSR), **arguments})}


def drone_table(**arguments):
    arguments = {"config": str(DRONE_CONFIG), "checkpoint": "mine", **arguments}
    return {process.program: process for process in launch_table(arguments, DRONE)}


def parameters(process, group):
    pairs = [word.split(":=", 1) for word in process.arguments if word.startswith(f"{group}.")]
    return {name.removeprefix(f"{group}."): json.loads(value) for name, value in pairs}


def regions(processes):
    return RegionSources(**parameters(processes["prompt"], "regions")).read()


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
        ({"regions": "nowhere.yaml"}, "nowhere.yaml"),
        ({"sim": "true", "layout": "1"}, "no launch argument 'layout'"),
    ],
)
def test_names_a_bad_argument(arguments, cause):
    with pytest.raises(InputError, match=cause):
        table(**arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"layout": "0"}, "needs sim:=true"),
        ({"sim": "true", "layout": "-1"}, "layout: .* 0"),
        ({"sim": "true", "layout": "1.5"}, "layout: .* integer"),
        ({"sim": "true", "layuot": "1"}, "Did you mean 'layout'"),
    ],
)
def test_names_a_bad_layout(arguments, cause):
    with pytest.raises(InputError, match=cause):
        drone_table(**arguments)


def test_each_robot_gets_its_own_shipped_checkpoint():
    assert table()["logic-vla"].arguments[-1].endswith("checkpoints/lab")
    for processes in drone_table(checkpoint=""), table(checkpoint="shipped/warehouse"):
        assert processes["logic-vla"].arguments[-1].endswith("checkpoints/warehouse")


def test_a_real_drone_does_not_arm_itself_and_knows_no_simulated_regions():
    processes = drone_table(layout="")
    assert set(processes) == {"logic-vla", *NODES} and regions(processes) == {}
    assert set(parameters(processes["tracker"], "run")) == {"server"}


def test_the_simulated_drone_stays_under_sim_in_the_layout_asked_for():
    processes = drone_table(sim="true", layout="3")
    assert set(processes) == {"logic-vla", "simulator", *NODES}
    assert parameters(processes["simulator"], "world") == {"scene": "warehouse", "layout": 3}
    assert parameters(processes["tracker"], "topics")["cmd_vel"] == "/sim/drone/cmd_vel"
    assert regions(processes) == get_scene("warehouse", 3).regions != regions(drone_table(sim="true"))


def test_a_regions_file_adds_to_the_layouts_and_replaces_namesakes(tmp_path):
    file = tmp_path / "regions.yaml"
    file.write_text("forklift: {center: [1, 2], radius: 3}\nno fly: {min: [0, 0], max: [1, 1]}")
    own = {"forklift": stl.Ball((1, 2), 3), "no_fly": stl.Box((0, 0), (1, 1))}
    assert regions(table(regions=str(file))) == own
    assert regions(drone_table(sim="true", regions=str(file))) == get_scene("warehouse").regions | own
    assert regions(drone_table(sim="true", regions=str(file), origin="start")) == own, "the layout's are elsewhere"


@pytest.mark.parametrize(("path", "name"), [(HSR, "lab"), (DRONE_CONFIG, "warehouse")])
def test_a_config_has_its_scenes_limits_gains_and_selection(path, name):
    config, scene = load_yaml(path, RobotConfig), get_scene(name)
    assert (config.limits, config.gains, config.selection) == (scene.limits, scene.gains, scene.selection)


def test_a_stock_openpi_policy_needs_a_server(tmp_path):
    (tmp_path / "robot.yaml").write_text(HSR.read_text() + "openpi: {instructions: ['Go, then: stop']}")
    with pytest.raises(InputError, match="server:="):
        table(config=str(tmp_path / "robot.yaml"))
    processes = table(config=str(tmp_path / "robot.yaml"), server="ws://127.0.0.1:8000")
    assert parameters(processes["policy"], "openpi") == {"instructions": ["Go, then: stop"]}


def test_letter_case_and_pasted_spaces_change_nothing(tmp_path):
    (tmp_path / "robot.yaml").write_text(HSR.read_text().replace(": Odometry", ":\N{NO-BREAK SPACE}odometry"))
    assert load_yaml(tmp_path / "robot.yaml", RobotConfig) == load_yaml(HSR, RobotConfig)


def test_the_hsr_config_spells_out_the_defaults():
    config = load_yaml(HSR, RobotConfig)
    assert config == RobotConfig(topics=config.topics, scanner=config.scanner)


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
