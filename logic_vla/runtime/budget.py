"""Fits the number of candidates to the time that there is."""

from logic_vla.runtime.card import PolicyCard

# A chunk must outlast its own latency and the next one's, so each may take just under half of it.
_LATENCY_SHARE = 0.4
_LEAST_TO_CHOOSE_FROM = 2
_NO_GAIN = 0.1


class CandidateBudget:
    def __init__(self, most: int) -> None:
        self.candidates = self._most = most
        self._before = 0, 0.0  # the count and the time of the request before the last

    def took(self, seconds: float, card: PolicyCard) -> None:
        """After each request for `candidates`, answered or not. The count settles where a request takes its share."""
        (count, before_s), self._before = self._before, (self.candidates, seconds)
        fitting = int(self.candidates * _LATENCY_SHARE * card.chunk_length * card.period_s / max(seconds, 1e-3))
        if count > self.candidates and abs(seconds - before_s) < _NO_GAIN * before_s:
            fitting = max(fitting, count)  # the time goes elsewhere, such as on the network
        self.candidates = min(self._most, max(_LEAST_TO_CHOOSE_FROM, fitting))
