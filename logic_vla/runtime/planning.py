"""From an observation to the chunk that will be driven."""

from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.proposal import Observation, Policy


def plan_chunk(policy: Policy, task_id: str, observation: Observation) -> Chunk:
    """One sample, executed as drawn. Raises ChunkError if it is misshapen or not finite."""
    return Chunk(task_id, observation.time_s, policy.card.period_s, policy.propose(observation).candidates[0])
