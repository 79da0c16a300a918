"""From an observation to the chunk that will be driven."""

from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.proposal import Observation, Policy, Proposal


def plan_chunk(policy: Policy, task_id: str, observation: Observation) -> Chunk:
    return chosen_chunk(policy.card, task_id, observation, policy.propose(observation))


def chosen_chunk(card: PolicyCard, task_id: str, observation: Observation, proposal: Proposal) -> Chunk:
    """One sample, executed as drawn. Raises ChunkError if it is misshapen or not finite."""
    return Chunk(task_id, observation.time_s, card.period_s, proposal.candidates[0])
