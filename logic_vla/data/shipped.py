"""The checkpoints, mission agents, configs and recipes that come with the package."""

from pathlib import Path

from logic_vla.errors import InputError, choices_hint

_PACKAGE = Path(__file__).parents[1]
_CHECKPOINTS, _AGENTS = _PACKAGE / "checkpoints", _PACKAGE / "agents"

# In the source tree these two stand where ROS's users look for them. Installing copies them into the package.
_IS_SOURCE = not (_PACKAGE / "config").is_dir()
CONFIGS = (_PACKAGE.parent if _IS_SOURCE else _PACKAGE) / "config"
RECIPES = (_PACKAGE.parent / "training" if _IS_SOURCE else _PACKAGE) / "recipes"
MISSION_RECIPES = RECIPES / "missions"


def shipped_checkpoint(scene: str) -> Path:
    scenes = [folder.name for folder in _CHECKPOINTS.glob("*")]
    if scene not in scenes:
        raise InputError(f"No checkpoint ships for the scene {scene!r}. {choices_hint(scene, scenes)}")
    return _CHECKPOINTS / scene


def checkpoint_folder(given: Path | str | None, scene: str) -> Path:
    """`given` is a folder, or `shipped/` and a scene's name. Without it, the one that ships for `scene`."""
    folder = Path(given or f"shipped/{scene}").expanduser()
    is_shipped = folder.parent == Path("shipped") and not (given and folder.is_dir())
    return shipped_checkpoint(folder.name) if is_shipped else folder


def agent_folder(scene: str, given: str) -> Path:
    """`given` is the name of an agent that ships for the scene, or else a folder."""
    shipped = {folder.name: folder for folder in sorted((_AGENTS / scene).glob("*"))}
    if given not in shipped and not Path(given).is_dir():
        raise InputError(f"{given!r} is neither a folder nor an agent of the {scene}. {choices_hint(given, shipped)}")
    return shipped.get(given, Path(given))


def shipped_settings(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def own_or_shipped(given: Path, folder: Path, beside: Path = Path()) -> Path:
    """The user's file, from `beside`. A bare name that is no file there stands for the one that ships in `folder`."""
    own, shipped = beside / given.expanduser(), shipped_settings(folder)
    if own.is_file() or given.suffix or str(given) != given.name:
        return own
    if given.name not in shipped:
        raise InputError(f"{given} is neither a file nor one that ships. {choices_hint(given.name, shipped)}")
    return shipped[given.name]
