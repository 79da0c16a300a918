"""What `satisfied` of `trials` independent trials says of the true satisfaction rate (docs/guarantees.md).

`lower_bound` needs the number of trials to be fixed beforehand. A campaign that may stop early decides by
`sequential_test` and quotes `anytime_lower_bound`, even when it happens to run to its end.
"""

import math
from bisect import bisect_left
from typing import Literal

import numpy as np
from scipy import special

from logic_vla.errors import InputError

CONFIDENCE = 0.95
MOST_TRIALS = 10**9

Decision = Literal["proven", "refuted", "undecided"]


def lower_bound(satisfied: int, trials: int, confidence: float = CONFIDENCE) -> float:
    """Clopper and Pearson's exact one-sided bound: the rate at which so good a count has chance 1 - confidence."""
    _check(satisfied, trials, confidence)
    return float(special.betaincinv(satisfied, trials - satisfied + 1, 1 - confidence)) if satisfied else 0.0


def trials_needed(claim: float, confidence: float = CONFIDENCE, failures: int = 0, *, anytime: bool = False) -> int:
    """The fewest trials whose bound reaches the rate `claim` when `failures` of them fail."""
    _check_claim(claim)
    bound = anytime_lower_bound if anytime else lower_bound
    sizes = range(failures + 1, MOST_TRIALS + 1)
    index = bisect_left(sizes, claim, key=lambda trials: bound(trials - failures, trials, confidence))
    if index == len(sizes):
        raise InputError(f"A claim of {claim} needs more than {MOST_TRIALS:,} trials.")
    return sizes[index]


def anytime_lower_bound(satisfied: int, trials: int, confidence: float = CONFIDENCE) -> float:
    """A bound that holds after every trial at once, so wherever and for whatever reason the campaign stops."""
    _check(satisfied, trials, confidence)
    proven, unproven = 0.0, satisfied / max(trials, 1)
    for _ in range(50 if satisfied else 0):
        claim = (proven + unproven) / 2
        proven, unproven = (claim, unproven) if _proves(satisfied, trials, claim, confidence) else (proven, claim)
    return proven


def sequential_test(satisfied: int, trials: int, claim: float, confidence: float = CONFIDENCE) -> Decision:
    """Whether the rate is above `claim` (proven) or below it (refuted). It may be asked after every trial.

    The chance that it ever proves a false claim is at most 1 - confidence, and so is that of refuting a true one.
    """
    _check(satisfied, trials, confidence)
    _check_claim(claim)
    if _proves(satisfied, trials, claim, confidence):
        return "proven"
    return "refuted" if _proves(trials - satisfied, trials, 1 - claim, confidence) else "undecided"


def percent(rate: float) -> str:
    """One decimal, or as many more as keep a rate from reading as certainty, or as the whole percent above it."""
    decimals = max(1, -1 - math.floor(math.log10(1 - rate))) if rate < 1 else 1
    while (shown := round(100 * rate, decimals)) > 100 * rate + 1e-9 and shown % 1 == 0:
        decimals += 1
    return f"{rate:.{decimals}%}"


def _proves(satisfied: int, trials: int, claim: float, confidence: float) -> bool:
    """Whether the likelihood ratio of better rates against `claim` has reached 1 / (1 - confidence).

    If the rate is at most `claim` the ratio is a supermartingale, and by Ville's inequality it ever gets there with
    chance at most 1 - confidence. Half of the better rates' weight is spread evenly, and half is on never failing.
    """
    failed = trials - satisfied
    if satisfied <= claim * trials:
        return False
    mass_above = special.betainc(failed + 1, satisfied + 1, 1 - claim)
    log_spread = special.betaln(satisfied + 1, failed + 1) + math.log(mass_above) - math.log1p(-claim)
    log_better = np.logaddexp(log_spread, -math.inf if failed else 0.0) - math.log(2)
    log_claimed = satisfied * math.log(claim) + special.xlog1py(failed, -claim)
    return bool(log_better - log_claimed >= -math.log1p(-confidence))


def _check(satisfied: int, trials: int, confidence: float) -> None:
    if not 0 <= trials <= MOST_TRIALS:
        raise InputError(f"The number of trials must be from 0 to {MOST_TRIALS:,}, not {trials}.")
    if not 0 <= satisfied <= trials:
        raise InputError(f"The number satisfied must be from 0 to the number of trials, {trials}, not {satisfied}.")
    if not 0.5 <= confidence < 1:
        raise InputError(f"The confidence must be at least 0.5 and below 1, such as 0.95, not {confidence:g}.")


def _check_claim(claim: float) -> None:
    if not 0 < claim < 1:
        raise InputError(f"The claim must be a rate above 0 and below 1, such as 0.9, not {claim:g}.")
