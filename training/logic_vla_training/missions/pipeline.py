"""The stages of a mission recipe, each in a folder of its own that it resumes from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from logic_vla.data.atomic import replacing
from logic_vla.errors import InputError, choices_hint
from logic_vla.policy.missions.agent import Agent, AgentCard
from logic_vla.policy.missions.storage import save_agent
from logic_vla_sim.missions.episodes import WORLDS
from logic_vla_sim.missions.tasks import TASK_SETS, TaskPool
from logic_vla_training.missions.bootcamp import pretrain
from logic_vla_training.missions.joint import train_jointly
from logic_vla_training.missions.recipe import METHODS, AgentRecipe, GrounderRecipe, Method


def trained(recipe: AgentRecipe | GrounderRecipe, method: str | None, run: Path) -> Path:
    """The folder of the finished agent or grounder."""
    names = list(METHODS) if isinstance(recipe, AgentRecipe) else ["grounder"]
    if (name := method or names[0]) not in names:
        raise InputError(f"The {recipe.scene} has no method {name!r}. {choices_hint(name, names)}")
    torch.set_num_threads(1)  # the networks are too small to share out
    torch.manual_seed(recipe.seed)
    settings, folder = _settings(recipe, name), run / name
    with _stage(folder, settings):
        if not (folder / "agent").exists():
            if isinstance(recipe, AgentRecipe):
                save_agent(_agent(recipe, METHODS[name], folder), settings, folder / "agent")
            else:
                from logic_vla_training.missions.camera_grounding import camera_grounder  # which starts MuJoCo

                save_agent(camera_grounder(recipe, folder), settings, folder / "agent")
    return folder / "agent"


def _agent(recipe: AgentRecipe, method: Method, folder: Path) -> Agent:
    symbols, sets = WORLDS[recipe.scene].symbols, TASK_SETS[recipe.scene]
    is_papers, rng = method.conditioning == "progression", np.random.default_rng(recipe.seed)
    card = AgentCard(
        scene=recipe.scene,
        symbols=symbols,
        conditioning=method.conditioning,
        known_labels=method.known_labels,
        confidence=0.0 if is_papers else recipe.confidence,
        size=recipe.size,
    )
    agent = Agent(card)
    if agent.encoder:
        with _stage(bootcamp := folder.with_name("bootcamp"), _settings(recipe, "bootcamp")):
            both = TaskPool([sets["ordered"], sets["avoidance"]], symbols, rng.random())
            pretrain(agent.encoder, symbols, both, recipe.bootcamp, bootcamp)
    tasks = TaskPool([sets[grammar] for grammar in method.grammars], symbols, rng.random())
    train_jointly(agent, tasks, recipe.progression if is_papers else recipe.subgoals, recipe.grounder, rng, folder)
    return agent


def _settings(recipe: AgentRecipe | GrounderRecipe, stage: str) -> dict[str, Any]:
    """The parts of the recipe that a stage depends on."""
    if stage == "bootcamp":
        return recipe.model_dump(mode="json", include={"format_version", "scene", "seed", "bootcamp"})
    unused = {"subgoals": {"bootcamp", "progression"}, "grounder": set()}.get(stage, {"subgoals", "confidence"})
    return recipe.model_dump(mode="json", exclude=unused) | {"method": stage}


@contextmanager
def _stage(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Holds the folder, unless it has work that these settings would not have made."""
    record, text = folder / "settings.json", json.dumps(settings, indent=1).encode()
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists() and any(folder.glob("[!.]*")) and not (record.is_file() and record.read_bytes() == text):
            raise InputError(f"{folder} was started with other settings. Choose another --out, or remove it.")
        with replacing(record) as draft:
            draft.write_bytes(text)
        yield
