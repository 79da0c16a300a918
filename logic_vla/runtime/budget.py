"""Fits the number of candidates to the time that there is."""

from logic_vla.runtime.card import PolicyCard

# A chunk must outlast its own latency and the next one's, so each may take just under half of it.
_LATENCY_SHARE = 0.35
_LEAST_TO_CHOOSE_FROM = 2


class CandidateBudget:
    def __init__(self, most: int) -> None:
        self.candidates = self._most = most

    def took(self, seconds: float, card: PolicyCard) -> None:
        """After each request for `candidates`, answered or not. The count settles where a request takes its share."""
        fitting = self.candidates * _LATENCY_SHARE * card.chunk_length * card.period_s / max(seconds, 1e-3)
        self.candidates = min(self._most, max(_LEAST_TO_CHOOSE_FROM, int(fitting)))
