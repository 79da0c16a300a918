from pathlib import Path

import pytest
import yaml

RECIPES = Path(__file__).parents[2] / "training" / "recipes"
STAGE = {"steps": 4, "batch": 4}
TINY = {
    "lab": {
        "demos": {"count": 12, "frame_share": 0.03},
        "bank": {"size": 20, "least_demos": 1},
        "base": STAGE,
        "encoder": STAGE | {"demos_per_step": 4},
        "sft": STAGE,
    },
    "warehouse": {
        "model": {"width": 32, "layers": 2, "vision_width": 32, "vision_layers": 1},
        "demos": {"count": 60, "frame_share": 0.02, "other_layouts": 4, "count_per_other_layout": 30},
        "rollouts": {"count": 3},
        "bank": {"size": 60},
        **dict.fromkeys(["base", "encoder", "sft", "preference", "smooth"], STAGE),
    },
}


@pytest.fixture(scope="session")
def tiny_recipe():
    """Writes a shipped recipe at a size that runs in seconds, and returns the file."""

    def write(scene, folder, **changes):
        fields = yaml.safe_load((RECIPES / f"{scene}.yaml").read_text())
        for part, values in [*TINY[scene].items(), *changes.items()]:
            fields[part] = {name: value for name, value in (fields[part] | values).items() if value is not None}
        (folder / "recipe.yaml").write_text(yaml.safe_dump(fields))
        return folder / "recipe.yaml"

    return write
