"""The checkpoints that come with the package."""

from pathlib import Path

from logic_vla.errors import InputError, choices_hint

_CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"


def shipped_checkpoint(scene: str) -> Path:
    scenes = [folder.name for folder in _CHECKPOINTS.glob("*")]
    if scene not in scenes:
        raise InputError(f"No checkpoint ships for the scene {scene!r}. {choices_hint(scene, scenes)}")
    return _CHECKPOINTS / scene
