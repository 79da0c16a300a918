"""YAML files that people write, read into pydantic models."""

from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from logic_vla.data.text import read_text
from logic_vla.errors import InputError, validation_summary

MAX_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)


def _is_readable(version: int) -> int:
    if version != 1:
        raise ValueError(f"this release reads version 1, not {version}")
    return version


FirstVersion = Annotated[int, AfterValidator(_is_readable)]


def in_any_case(choices: Any) -> BeforeValidator:
    """Lets a field of the Literal type `choices` be written in any letter case."""
    spellings = {choice.lower(): choice for choice in get_args(choices)}
    return BeforeValidator(lambda value: spellings.get(str(value).lower(), value))


class _TextLoader(yaml.BaseLoader):
    """Leaves scalars as text for pydantic, so that 1e-1 is a number and `on` is a name. A repeated key is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def load_yaml(path: Path, model: type[Model]) -> Model:
    """JSON is YAML too. Tabs and no-break spaces count as spaces."""
    text = read_text(path, MAX_BYTES).expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
    try:
        return validated(yaml.load(text, _TextLoader) or {}, model, path)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML or JSON that can be read.") from None


def validated(data: Any, model: type[Model], source: Path) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{source}: {validation_summary(error)}.") from None
