"""Where a campaign stands: its counts, what they certify, and whose turn is next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from logic_vla.data.campaigns import Campaign
from logic_vla.data.trial_folder import TrialResult
from logic_vla.report.confidence import Decision, anytime_lower_bound, lower_bound, sequential_test


class Rounds(NamedTuple):
    by_formula: list[list[TrialResult]]
    in_whole_rounds: list[TrialResult]
    is_sequential: bool  # whether results may have had a say in the number of trials


def rounds(campaign: Campaign, results: Sequence[TrialResult]) -> Rounds:
    groups: list[list[TrialResult]] = [[] for _ in campaign.formulas]
    for result in results:
        groups[result.entry].append(result)
    is_sequential = campaign.claim is not None or any(len(group) != campaign.trials for group in groups)
    return Rounds(groups, [one for turn in zip(*groups, strict=False) for one in turn], is_sequential)


@dataclass(frozen=True)
class Count:
    trials: int
    satisfied: int
    task_judged: int
    task_done: int

    @staticmethod
    def of(results: Sequence[TrialResult]) -> "Count":
        judged = [result.task_success for result in results if result.task_success is not None]
        return Count(len(results), sum(result.satisfied for result in results), len(judged), sum(judged))


@dataclass(frozen=True)
class Bound:
    """On the mean of the formulas' rates. It takes only whole rounds, and counts an excluded trial as a failure."""

    satisfied: int
    trials: int
    anytime_valid: bool  # unless the trials are just those that were planned, whatever their results
    lower_bound: float


@dataclass(frozen=True)
class Tally:
    formulas: list[Count]
    total: Count
    bound: Bound

    @staticmethod
    def of(campaign: Campaign, results: Sequence[TrialResult]) -> "Tally":
        groups, in_whole_rounds, anytime = rounds(campaign, results)
        passes = [one.satisfied and one.excluded is None for one in in_whole_rounds]
        lowest = (anytime_lower_bound if anytime else lower_bound)(sum(passes), len(passes), campaign.confidence)
        return Tally(list(map(Count.of, groups)), Count.of(results), Bound(sum(passes), len(passes), anytime, lowest))


class Standings:
    def __init__(self, campaign: Campaign, results: Sequence[TrialResult]) -> None:
        self.campaign, self.results = campaign, list(results)
        self.planned = campaign.trials * len(campaign.formulas)
        self.retained = Tally.of(campaign, [result for result in results if result.excluded is None])
        self.with_excluded = Tally.of(campaign, results)

    @property
    def decision(self) -> Decision:
        """Only if exclusions do not sway it."""
        claim, confidence = self.campaign.claim, self.campaign.confidence
        if claim is None:
            return "undecided"
        first, second = (
            sequential_test(tally.bound.satisfied, tally.bound.trials, claim, confidence)
            for tally in (self.retained, self.with_excluded)
        )
        return first if first == second else "undecided"

    @property
    def next_entry(self) -> int | None:
        """The first formula with the fewest retained trials, so that drift in the lab falls on all alike."""
        counts = [count.trials for count in self.retained.formulas]
        finished = min(counts) >= self.campaign.trials or self.decision != "undecided"
        return None if finished else counts.index(min(counts))
