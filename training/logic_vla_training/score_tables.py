"""An evaluation's scores for the terminal."""

from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from logic_vla.report.confidence import percent
from logic_vla_training.evaluation import Comparison, SplitScore
from logic_vla_training.tally import Tally

_MOST_FORMULAS_LISTED = 30


def score_tables(scores: Sequence[SplitScore]) -> Iterator[Table]:
    """Each split's summary. A short split also lists its formulas."""
    for score in scores:
        if len(score.formulas) <= _MOST_FORMULAS_LISTED:
            yield _by_formula(score)
        yield _summary(score)


def _tallies(comparison: Comparison) -> dict[str, Tally]:
    named = {"Policy": comparison.policy, "Blind base": comparison.blind_base}
    return {name: tally for name, tally in named.items() if tally}


def _by_formula(score: SplitScore) -> Table:
    columns = [column for name in _tallies(score.total) for column in (name, "Collided")]
    table = Table("Formula", *columns, title=f"{score.split}: satisfied and arrived")
    for label, comparison in [*score.formulas.items(), ("All", score.total)]:
        tallies = _tallies(comparison).values()
        table.add_row(Text(label), *(cell for t in tallies for cell in (f"{t.passed}/{t.trials}", str(t.collided))))
    return table


def _summary(score: SplitScore) -> Table:
    tallies = _tallies(score.total)
    trials = next(iter(tallies.values())).trials
    table = Table("", *tallies, title=f"{score.split}: {trials} trials, 95% intervals")
    for label, count in {
        "Satisfied": "satisfied",
        "Task done": "arrived",
        "Both": "passed",
        "Collided": "collided",
    }.items():
        table.add_row(label, *(_share(tally, count) for tally in tallies.values()))
    table.add_row("Certified rate", *(f"at least {percent(tally.lower_bound)}" for tally in tallies.values()))
    repaired = (tally.plans.get("repaired", 0) / max(1, sum(tally.plans.values())) for tally in tallies.values())
    table.add_row("Chunks repaired", *(f"{share:.1%}" for share in repaired))
    table.add_row("Mean robustness", *map(_mean, tallies.values()))
    table.add_row("Least robustness", *(f"{tally.robustness.least:+.2f}" for tally in tallies.values()))
    return table


def _share(tally: Tally, count: str) -> str:
    low, high = tally.intervals[count]
    return f"{getattr(tally, count) / tally.trials:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def _mean(tally: Tally) -> str:
    interval = tally.intervals.get("robustness")
    return f"{tally.robustness.mean:+.2f}" + (f" ({interval[0]:+.2f} to {interval[1]:+.2f})" if interval else "")
