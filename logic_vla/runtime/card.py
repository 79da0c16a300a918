"""What a policy says about itself. A checkpoint stores it and the server sends it as its metadata."""

from pydantic import BaseModel, PositiveFloat, PositiveInt


class FormulaExperience(BaseModel, frozen=True, extra="forbid"):
    """What the training formulas held, once in canonical form."""

    operators: tuple[str, ...]
    thresholds: dict[str, tuple[float, float]]  # the span of the numbers that each signal was compared with
    latest_bound_s: float


class PolicyCard(BaseModel, frozen=True, extra="forbid"):
    scene: str
    trained_in_simulation: bool
    instructions: tuple[str, ...]
    frame: str  # says in words where the origin is and where the axes point
    camera: str
    image_size: PositiveInt  # side of the letterboxed image, in pixels
    period_s: PositiveFloat  # between waypoints
    chunk_length: PositiveInt
    lookahead_stride: PositiveInt  # periods between look-ahead waypoints
    duration_s: PositiveFloat  # length of the demos; the policy has never seen a later time
    formulas: FormulaExperience | None = None  # None for an STL-blind policy
