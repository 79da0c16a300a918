import pytest
import yaml

from logic_vla import ltl
from logic_vla.data.shipped import MISSION_RECIPES
from logic_vla.ltl.table import MachineTable
from logic_vla_sim.missions.legs import PLACES, next_leg


def flown(logic_vla, *arguments):
    return logic_vla("mission", *arguments, "--scene", "warehouse", "--json").json


@pytest.mark.parametrize(
    ("has_region", "spec"),
    [(True, "F[0,16](dist(boxes) < 1) and G[0,16](dist(sign) > 1.2)"), (False, "G[0,16](dist(sign) > 1.2)")],
)
def test_a_leg_is_an_instruction_with_a_requirement(has_region, spec):
    left = ltl.parse("!sign U (boxes & F table)")
    leg = next_leg(MachineTable(PLACES), left, goal_has_region=has_region, also=None)
    assert leg == ("Fly to the cardboard boxes.", spec)


@pytest.mark.parametrize("progress", ["regions", "grounder"])
def test_the_drone_flies_the_legs_in_order(logic_vla, progress):
    score = flown(logic_vla, "F(forklift & F boxes)", "--progress", progress, "--spec", "G[0,16](z < 3.5)")
    legs = score["flights"][0]["legs"]
    assert score["success_rate"] == 1 and {leg["verdict"] for leg in legs} == {"satisfied"}
    assert [leg["task"] for leg in legs] == ["Fly to the forklift.", "Fly to the cardboard boxes."]


def test_a_grounder_that_knows_nothing_cannot_make_a_mission_count_as_done(logic_vla, tmp_path):
    fields = yaml.safe_load((MISSION_RECIPES / "warehouse-grounder.yaml").read_text())
    fields |= {"layouts": 1, "flights_per_target": 1, "episodes": 20, "grounder": fields["grounder"] | {"steps": 2}}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(fields))
    agent = logic_vla("train-mission", tmp_path / "tiny.yaml", "--out", tmp_path / "run", "--json").json["agent"]
    score = flown(logic_vla, "F(forklift & F boxes)", "--progress", "grounder", "--agent", agent)
    assert score["success_rate"] == 0 and {leg["task"] for leg in score["flights"][0]["legs"]} == {
        "Fly to the forklift."
    }
