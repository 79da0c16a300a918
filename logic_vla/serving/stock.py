"""A stock openpi server whose policy returns waypoints. It describes nothing of itself, so the robot's config does."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from logic_vla.data.poses import POSE_SIGNALS, PoseSignal
from logic_vla.data.yaml_files import in_any_case
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.runtime.settings import Settings

_Columns = tuple[Annotated[PoseSignal, in_any_case(PoseSignal)], ...]


class StockPolicy(Settings, frozen=True):
    """It gets no formula, and gives one sample without a look-ahead."""

    instructions: tuple[str, ...] = Field(default=(), description="Those it knows. Any at all mark the server as stock")
    trained_in_simulation: bool = Field(default=True, description="Whether it knows nothing but simulation")
    image_key: str = Field(default="observation/image", description="The request's field for the image")
    image_size: int = Field(default=224, gt=0, le=2048, description="Side of the letterboxed image, pixels")
    state_key: str = Field(default="observation/state", description="The request's field for the pose")
    state: _Columns = Field(default=("x", "y", "z", "yaw"), description="What the state holds, in order")
    actions: _Columns = Field(default=("x", "y", "z", "yaw"), min_length=1, description="A waypoint's first columns")
    relative: bool = Field(default=False, description="Whether waypoints are offsets from the state, along its axes")
    period_s: float = Field(default=0.1, ge=0.01, description="Between waypoints, s")
    chunk_length: int = Field(default=30, ge=2, description="Waypoints that are used of each reply")
    duration_s: float = Field(default=30.0, gt=0, description="How long a task drives, s")

    def card(self, metadata: dict[str, Any]) -> PolicyCard:
        if "card" in metadata:
            raise ValueError("it is a Logic-VLA server, so leave the `openpi` section out of the config")
        shared = self.model_dump(include=set(PolicyCard.model_fields))
        return PolicyCard(scene="openpi", frame="the pose topic's", camera=self.image_key, lookahead_stride=1, **shared)

    def request(self, observation: Observation, candidates: int) -> dict[str, Any]:
        state = observation.pose[list(map(POSE_SIGNALS.index, self.state))].astype(np.float32)
        return {self.image_key: observation.image_rgb, self.state_key: state, "prompt": observation.task}

    def proposal(self, reply: dict[str, Any], observation: Observation, shape: tuple[int, ...]) -> Proposal:
        """A signal that the actions leave out keeps the pose's value."""
        actions, wanted = np.asarray(reply["actions"], np.float64), (self.chunk_length, len(self.actions))
        if actions.ndim != 2 or np.less(actions.shape, wanted).any():
            raise ValueError(f"actions of shape {actions.shape}, where the config needs at least {wanted}")
        waypoints, columns = np.tile(observation.pose, (wanted[0], 1)), list(map(POSE_SIGNALS.index, self.actions))
        waypoints[:, columns] = actions[: wanted[0], : wanted[1]] + self.relative * waypoints[:, columns]
        return Proposal(waypoints[None], waypoints[None])
