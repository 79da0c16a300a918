"""A request's fields on the wire, and their checks."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator

from logic_vla.data.regions import Shapes, as_shapes, from_shapes
from logic_vla.errors import InputError, validation_summary
from logic_vla.runtime.admission import named_regions
from logic_vla.runtime.proposal import MAX_CANDIDATES, Observation

MAX_REGIONS = 256
MAX_REQUEST_BYTES = 16 * 2**20  # a raw 2560x1440 frame fits
_MAX_TEXT_LENGTH = 10_000
_MAX_COMMITTED = 1000  # the policy refuses more than its chunk holds

_Plain = BeforeValidator(lambda value: value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
_Pose = Annotated[list[float], Field(min_length=4, max_length=4), _Plain]


class _Request(BaseModel, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True):
    """Unknown fields are errors: a misspelt `spec` would otherwise drive without the formula."""

    image: np.ndarray
    state: _Pose
    time: Annotated[float, Field(ge=0), _Plain]
    prompt: Annotated[str, Field(max_length=_MAX_TEXT_LENGTH), _Plain]
    spec: Annotated[str | None, Field(max_length=_MAX_TEXT_LENGTH), _Plain] = None
    candidates: Annotated[int, Field(ge=1, le=MAX_CANDIDATES), _Plain] = 1
    regions: Shapes | None = None
    committed: Annotated[list[_Pose] | None, Field(max_length=_MAX_COMMITTED), _Plain] = None

    @field_validator("image")
    @classmethod
    def _is_rgb(cls, image: np.ndarray) -> np.ndarray:
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
            raise ValueError(f"must be uint8 of shape (height, width, 3), not {image.dtype} of shape {image.shape}")
        return image

    @field_validator("regions", mode="before")
    @classmethod
    def _is_small(cls, regions: Any) -> Any:
        """Before any shape is read, which for a full frame of them would hold up every other robot."""
        if isinstance(regions, dict):
            if len(regions) > MAX_REGIONS:
                raise ValueError(f"at most {MAX_REGIONS} are allowed, not {len(regions)}")
            if any(len(name) > _MAX_TEXT_LENGTH for name in regions):
                raise ValueError(f"a name holds at most {_MAX_TEXT_LENGTH} characters")
        return regions


def write_request(observation: Observation, candidates: int) -> dict[str, Any]:
    return {
        "image": observation.image_rgb,
        "state": observation.pose,
        "time": observation.time_s,
        "prompt": observation.task,
        "spec": observation.spec,
        "candidates": candidates,
        **({"regions": as_shapes(observation.regions)} if observation.regions else {}),
        **({"committed": observation.committed} if len(observation.committed) else {}),
    }


def read_request(message: dict[str, Any]) -> tuple[Observation, int]:
    try:
        request = _Request.model_validate(message)
    except ValidationError as error:
        raise InputError(f"Bad request. {validation_summary(error)}") from error
    spec = request.spec or None
    regions = named_regions(spec, from_shapes(request.regions)) if request.regions else {}
    pose, committed = np.array(request.state), np.reshape(request.committed or [], (-1, 4))
    return Observation(request.image, pose, request.time, request.prompt, spec, regions, committed), request.candidates
