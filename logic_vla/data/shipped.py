"""The checkpoints and the mission agents that come with the package."""

from pathlib import Path

from logic_vla.errors import InputError, choices_hint

_CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
_AGENTS = Path(__file__).parents[1] / "agents"


def shipped_checkpoint(scene: str) -> Path:
    scenes = [folder.name for folder in _CHECKPOINTS.glob("*")]
    if scene not in scenes:
        raise InputError(f"No checkpoint ships for the scene {scene!r}. {choices_hint(scene, scenes)}")
    return _CHECKPOINTS / scene


def agent_folder(scene: str, given: str) -> Path:
    """`given` is the name of an agent that ships for the scene, or else a folder."""
    shipped = {folder.name: folder for folder in sorted((_AGENTS / scene).glob("*"))}
    if given not in shipped and not Path(given).is_dir():
        raise InputError(f"{given!r} is neither a folder nor an agent of the {scene}. {choices_hint(given, shipped)}")
    return shipped.get(given, Path(given))
