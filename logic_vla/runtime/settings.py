"""The base of every group of settings: unknown names, NaN and infinity are errors, and nothing changes later."""

from pydantic import BaseModel


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Each field has a default, and a description that ROS shows as its parameter's."""
