"""An agent or a grounder is a folder of one JSON file and one of safetensors. Loading is strict."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from safetensors.torch import load, save

from logic_vla.data.atomic import replacing
from logic_vla.data.yaml_files import FirstVersion
from logic_vla.errors import InputError, validation_summary
from logic_vla.policy.missions.agent import Agent, AgentCard
from logic_vla.policy.missions.grounders import CameraCard, CameraGrounder

_MANIFEST, _WEIGHTS = "agent.json", "weights.safetensors"


class _Manifest(BaseModel, extra="forbid"):
    format_version: FirstVersion
    card: AgentCard | CameraCard = Field(discriminator="scene")
    recipe: dict[str, Any]
    sha256: str


def save_agent(model: Agent | CameraGrounder, recipe: dict[str, Any], folder: Path) -> None:
    weights = save({name: weight.contiguous() for name, weight in model.state_dict().items()})
    manifest = _Manifest(format_version=1, card=model.card, recipe=recipe, sha256=hashlib.sha256(weights).hexdigest())
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / _MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


def load_agent(folder: Path, scene: str, symbols: tuple[str, ...]) -> Any:
    """An Agent for a flat scene, and a CameraGrounder for the warehouse."""

    def refusal(problem: str) -> InputError:
        return InputError(f"Cannot load the agent {folder}: {problem}")

    for name in _MANIFEST, _WEIGHTS:
        if not (folder / name).is_file():
            raise refusal(f"it has no {name}.")
    try:
        manifest = _Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
    except ValidationError as error:
        raise refusal(f"{_MANIFEST}: {validation_summary(error)}.") from None
    card, weights = manifest.card, (folder / _WEIGHTS).read_bytes()
    if (card.scene, card.symbols) != (scene, symbols):
        raise refusal(f"it was trained for the {card.scene}, with the symbols {', '.join(card.symbols)}.")
    if hashlib.sha256(weights).hexdigest() != manifest.sha256:
        raise refusal(f"{_WEIGHTS} is damaged or from another agent: its SHA-256 is not the one in {_MANIFEST}.")
    model = Agent(card) if isinstance(card, AgentCard) else CameraGrounder(card)
    try:
        model.load_state_dict(load(weights))
    except RuntimeError:
        raise refusal(f"{_WEIGHTS} does not fit the card in {_MANIFEST}.") from None
    return model.requires_grad_(False)
