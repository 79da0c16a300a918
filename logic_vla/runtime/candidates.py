"""A proposal's candidates as whole paths, and what they agree on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from logic_vla.data.poses import Floats, resampled
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.proposal import Observation, Proposal

_SMOOTHED_SAMPLES = 5
_AGREEING_SHARE = 1 / 3


def consistent(proposal: Proposal, stride: int, agreement_m: float) -> Proposal:
    """Without the candidates whose chunk and look-ahead part, unless that is true of all: then the nearest stays."""
    is_finite = np.isfinite(proposal.candidates).all(axis=(1, 2)) & np.isfinite(proposal.lookahead).all(axis=(1, 2))
    if not is_finite.any():
        raise ChunkError("Every candidate holds a value that is not finite.")
    chunks, lookahead = proposal.candidates[is_finite], proposal.lookahead[is_finite]
    shared = chunks[:, stride - 1 :: stride, :3]
    gaps_m = np.linalg.norm(shared - lookahead[:, : shared.shape[1], :3], axis=-1).max(axis=1, initial=0)
    kept = gaps_m <= max(2 * agreement_m, gaps_m.min())
    return Proposal(chunks[kept], lookahead[kept])


def whole_paths(
    card: PolicyCard, observation: Observation, proposal: Proposal, times_s: NDArray[np.floating]
) -> Floats:
    """(candidates, times, 4): each chunk, then its look-ahead, with the sampler's jitter averaged away."""
    count, length, _ = proposal.candidates.shape
    lookahead_steps = card.lookahead_stride * np.arange(1, length + 1)
    later = lookahead_steps > length
    steps = np.append(np.arange(length + 1), lookahead_steps[later])
    start = np.broadcast_to(observation.pose, (count, 1, 4))
    knots = np.concatenate([start, proposal.candidates, proposal.lookahead[:, later]], axis=1)
    knots[..., 3] = np.unwrap(knots[..., 3])
    reach = _SMOOTHED_SAMPLES // 2
    wanted = (times_s[0] - observation.time_s) / card.period_s + np.arange(-reach, len(times_s) + reach)
    paths = resampled(knots, np.interp(wanted, steps, np.arange(len(steps))))
    return uniform_filter1d(paths, _SMOOTHED_SAMPLES, axis=1)[:, reach:-reach]


@dataclass(frozen=True)
class Destination:
    """Where the policy believes that the task ends: wherever many of its candidates come to rest."""

    ends: Floats  # (ends, 3)
    agreement_m: float

    @staticmethod
    def agreed(proposal: Proposal, agreement_m: float) -> "Destination":
        """Keeps the half of the ends that lie thickest, each averaged with those that agree with it."""
        ends = proposal.lookahead[:, -1, :3]
        apart_m = np.linalg.norm(ends[:, None] - ends, axis=-1)
        spread_m = np.sort(apart_m)[:, : max(2, round(_AGREEING_SHARE * len(ends)))][:, -1]
        agree = apart_m[spread_m <= max(agreement_m, np.median(spread_m))] <= agreement_m
        return Destination(agree @ ends / agree.sum(axis=1, keepdims=True), agreement_m)

    def way_from(self, positions: Floats) -> Floats:
        """From each of (positions, 3) to the nearest end."""
        ways = self.ends - positions[:, None]
        return ways[np.arange(len(ways)), np.linalg.norm(ways, axis=-1).argmin(axis=1)]

    def missed_by_m(self, paths: Floats) -> Floats:
        return np.maximum(np.linalg.norm(self.way_from(paths[:, -1, :3]), axis=-1) - self.agreement_m, 0)

    def aimed(self, paths: Floats, reach_m: float) -> Floats:
        """Each path that ends within reach of the destination, led over to it in step with the distance covered."""
        covered_m = (np.linalg.norm(np.diff(paths[..., :3], axis=1), axis=-1) + 1e-6).cumsum(axis=1)
        aimed, ways = paths.copy(), self.way_from(paths[:, -1, :3])
        ways *= np.linalg.norm(ways, axis=1, keepdims=True) <= reach_m
        aimed[:, 1:, :3] += (covered_m / covered_m[:, -1:])[..., None] * ways[:, None]
        return aimed
