"""`mission` with the shipped agents, and `train-mission` at a tiny size."""

import shutil

import numpy as np
import pytest
import torch
import yaml

from logic_vla import ltl
from logic_vla.data.shipped import MISSION_RECIPES, agent_folder
from logic_vla.policy.missions.formula_encoder import FormulaEncoder
from logic_vla.policy.missions.storage import load_agent
from logic_vla_sim.missions.episodes import Episodes
from logic_vla_sim.missions.gridworld import GridWorld
from logic_vla_sim.missions.play import Play
from logic_vla_sim.missions.tasks import draw_missions

TINY_PPO = {"frames": 1280, "copies": 16, "steps": 40, "epochs": 1, "batch": 320}


@pytest.mark.parametrize(
    ("scene", "formula"),
    [("gridworld", "!lava U (pick & (!lava U (door & (!lava U egg))))"), ("flatworld", "!c U (a & (!c U b))")],
)
def test_the_shipped_agents_do_an_avoidance_mission_with_learned_symbols(logic_vla, scene, formula):
    score = logic_vla("mission", formula, "--scene", scene, "--episodes", 200, "--seed", 5, "--json").json
    assert score["success_rate"] > 0.85 and score["grounder_accuracy"] > 0.95


def test_a_seed_repeats_its_episodes(logic_vla):
    runs = [
        logic_vla("mission", "--tasks", "ordered", "--scene", "gridworld", "--seed", seed).out for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]


def test_an_agent_acts_the_same_whatever_the_true_labels(monkeypatch):
    agent = load_agent(agent_folder("gridworld", "subgoals"), "gridworld", GridWorld.symbols)
    missions, rows = draw_missions("gridworld", "ordered", GridWorld.symbols, 8, 0), np.arange(8)

    def places():
        play, rng = Play(agent, Episodes("gridworld", 8, 4)), np.random.default_rng(0)
        play.begin(rows, missions, rng)
        for _ in range(20):
            play.step(rows, agent.act(play.sites, play.tasks, rng))
        return play.episodes.world.positions

    honest = places()
    monkeypatch.setattr(GridWorld, "true_letters", lambda _, rows: 0 * rows)
    np.testing.assert_array_equal(places(), honest)


def test_the_encoder_tells_the_sides_of_until_apart_and_embeds_a_formula_alike_in_any_batch():
    torch.manual_seed(0)
    encoder, formulas = FormulaEncoder("ab"), [ltl.parse(text) for text in ("a U b", "b U a", "F(a & F b)")]
    together = encoder(formulas)
    torch.testing.assert_close(together, torch.cat([encoder([formula]) for formula in formulas]))
    assert (together[0] - together[1]).abs().max() > 1e-3


@pytest.mark.parametrize(("scene", "method"), [("gridworld", "paper-avoidance"), ("flatworld", "subgoals")])
def test_a_tiny_recipe_trains_an_agent_that_mission_takes(logic_vla, tmp_path, scene, method):
    fields, recipe = yaml.safe_load((MISSION_RECIPES / f"{scene}.yaml").read_text()), tmp_path / "tiny.yaml"
    fields |= {part: fields[part] | TINY_PPO for part in ("subgoals", "bootcamp", "progression")}
    recipe.write_text(yaml.safe_dump(fields | {"grounder": fields["grounder"] | {"batch": 2, "steps": 1}}))
    train = "train-mission", recipe, "--method", method, "--out", tmp_path / "run", "--json"
    agent = logic_vla(*train).json["agent"]
    weights = (tmp_path / "run" / method / "agent" / "weights.safetensors").read_bytes()
    ran = logic_vla("mission", "--tasks", "avoidance", "--scene", scene, "--agent", agent, "--episodes", 4, "--json")
    assert ran.json["episodes"] == 4
    shutil.rmtree(agent)  # as after a kill that followed the last save
    assert logic_vla(*train).status == 0
    assert (tmp_path / "run" / method / "agent" / "weights.safetensors").read_bytes() == weights
    recipe.write_text(yaml.safe_dump(fields | {"seed": 1}))
    assert "other settings" in logic_vla(*train).err


def test_a_damaged_agent_or_one_for_another_scene_is_refused(logic_vla, tmp_path):
    folder = shutil.copytree(agent_folder("gridworld", "subgoals"), tmp_path / "agent")
    assert "trained for the gridworld" in logic_vla("mission", "F a", "--scene", "flatworld", "--agent", folder).err
    (folder / "weights.safetensors").write_bytes(b"")
    assert "damaged" in logic_vla("mission", "F egg", "--scene", "gridworld", "--agent", folder).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["F a", "--scene", "lab"], "has no missions"),
        (["--scene", "gridworld"], "either a formula or --tasks"),
        (["F aple", "--scene", "gridworld"], "Did you mean 'apple'"),
        (["--tasks", "deep", "--scene", "gridworld"], "no task set"),
        (["F a", "--scene", "flatworld", "--layout", 1], "--layout does not apply"),
        (["F a", "--scene", "flatworld", "--agent", "mine"], "neither a folder nor an agent"),
    ],
)
def test_bad_input_is_one_message(logic_vla, arguments, cause):
    ran = logic_vla("mission", *arguments)
    assert ran.status == 2 and cause in ran.err
