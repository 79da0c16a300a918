"""Writes a stage to a file, once OpenUSD's validators have passed it."""

import shutil
import tempfile
from pathlib import Path

from pxr import Usd, UsdValidation

from logic_vla.data.atomic import replacing
from logic_vla.errors import InputError

_SUFFIXES = (".usda", ".usdc", ".usd")


def export_stage(stage: Usd.Stage, path: Path) -> None:
    if path.suffix not in _SUFFIXES:
        raise InputError(f"The name of a USD file ends in one of {', '.join(_SUFFIXES)}, and {path} does not.")
    with tempfile.TemporaryDirectory() as folder:
        written = str(Path(folder, f"stage{path.suffix}"))  # USD picks the format by the suffix, which a draft lacks
        stage.GetRootLayer().Export(written)
        if complaints := _complaints(Usd.Stage.Open(written)):
            raise InputError(f"The stage is not valid USD, so {path} was not written. {complaints[0]}")
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists. Remove it, or choose another name.")
        with replacing(path) as draft:
            shutil.copyfile(written, draft)


def _complaints(stage: Usd.Stage) -> list[str]:
    """The errors and warnings of every validator that this build of OpenUSD has."""
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    found = UsdValidation.ValidationContext(validators).Validate(stage)
    return [error.GetMessage() for error in found if error.GetType() != UsdValidation.ValidationErrorType.Info]
