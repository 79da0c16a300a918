"""What a set of trials adds up to, with 95% confidence intervals."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy import stats

from logic_vla.data.runs import EpisodeResult
from logic_vla.report.certificates import was_aborted
from logic_vla.report.confidence import CONFIDENCE, lower_bound

Interval = tuple[float, float]


class Robustness(BaseModel, frozen=True):
    mean: float
    deviation: float
    least: float


class Tally(BaseModel, frozen=True):
    trials: int
    passed: int  # satisfied and arrived, without a collision
    satisfied: int
    arrived: int
    collided: int
    plans: dict[str, int]  # how many of the chunks driven were sampled, continued, repaired and waited
    robustness: Robustness
    # Clopper-Pearson's for each count's share, and Student's for the mean robustness. The entries are fixed, so these
    # cover other starts and noise, not other formulas.
    intervals: dict[str, Interval]
    lower_bound: float  # one-sided, on the rate satisfied, with aborted trials as failures

    @staticmethod
    def of(results: Sequence[EpisodeResult]) -> "Tally | None":
        if not (trials := len(results)):
            return None
        counts = {
            "passed": sum(result.passed for result in results),
            "satisfied": sum(result.verdict == "satisfied" for result in results),
            "arrived": sum(result.task_success for result in results),
            "collided": sum(result.collided for result in results),
        }
        intervals = {name: stats.binomtest(count, trials).proportion_ci(CONFIDENCE) for name, count in counts.items()}
        margins = np.array([result.lower for result in results], np.float64)
        if trials > 1:
            reach = stats.t.ppf((1 + CONFIDENCE) / 2, trials - 1) * stats.sem(margins)
            intervals["robustness"] = margins.mean() - reach, margins.mean() + reach
        robustness = Robustness(mean=margins.mean(), deviation=margins.std(), least=margins.min())
        plans = Counter(plan.source for result in results for plan in result.plans)
        bound = lower_bound(
            sum(result.verdict == "satisfied" and not was_aborted(result) for result in results), trials
        )
        return Tally(
            trials=trials, plans=plans, robustness=robustness, intervals=intervals, lower_bound=bound, **counts
        )
