"""A campaign's standings, for the terminal and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from logic_vla.data.trial_folder import TrialResult
from logic_vla.report.confidence import percent
from logic_vla.report.standings import Bound, Count, Standings


def trial_line(index: int, result: TrialResult) -> str:
    words = [result.verdict, result.outcome]
    if result.online_verdict not in (None, result.verdict):
        words.append(f"the monitor node said {result.online_verdict}")
    if result.task_success is not None:
        words.append("task done" if result.task_success else "task not done")
    if result.excluded is not None:
        words.append(f"excluded: {result.excluded}")
    return f"Trial {index}, formula {result.entry + 1}: {', '.join(words)}"


def trial_tables(standings: Standings, *, simulated: bool) -> Iterator[Table | Text]:
    campaign, retained, everything = standings.campaign, standings.retained, standings.with_excluded
    several_tasks = len({entry.task for entry in campaign.formulas}) > 1
    labels = [f"{entry.task}\n{entry.formula}" if several_tasks else entry.formula for entry in campaign.formulas]
    titles = ["Satisfied", "With\nexcluded", *["Task\ndone"] * bool(everything.total.task_judged)]
    table = Table(
        "",
        Column("Formula", overflow="fold"),
        *(Column(title, justify="right", no_wrap=True) for title in titles),
        title=f"{retained.total.trials} of {standings.planned} trials, {'simulated' if simulated else 'on the robot'}",
    )

    def add_row(number: str, label: str, kept: Count, every: Count) -> None:
        shares = (kept.satisfied, kept.trials), (every.satisfied, every.trials), (kept.task_done, kept.task_judged)
        table.add_row(number, Text(label), *(f"{some}/{of}" for some, of in shares[: len(titles)]))

    for number, row in enumerate(zip(labels, retained.formulas, everything.formulas, strict=True), 1):
        add_row(str(number), *row)
    table.add_section()
    add_row("", "All", retained.total, everything.total)
    yield table

    for index, result in enumerate(standings.results):
        if result.excluded is not None or not result.satisfied:
            yield Text(trial_line(index, result))
    yield Text(f"Certified: {_certificate(everything.bound, campaign.confidence)}")
    if retained.total != everything.total:
        yield Text(f"If the excluded trials are ignored: {_certificate(retained.bound, campaign.confidence)}")
    if campaign.claim is not None:
        yield Text(f"The claim of a rate above {percent(campaign.claim)} is {standings.decision}.")


def _certificate(bound: Bound, confidence: float) -> str:
    if not bound.trials:
        return "nothing, until every formula has had a trial."
    kind = "anytime-valid" if bound.anytime_valid else "exact"
    return (
        f"a mean rate of at least {percent(bound.lower_bound)} at {100 * confidence:.12g}% confidence "
        f"({kind}), from {bound.satisfied} of {bound.trials} in whole rounds."
    )


def trial_report(standings: Standings, *, simulated: bool) -> dict[str, Any]:
    campaign, tallies = standings.campaign, {"retained": standings.retained, "with_excluded": standings.with_excluded}
    return {
        "format_version": 1,
        "simulated": simulated,
        "planned": standings.planned,
        "finished": standings.next_entry is None,
        "confidence": campaign.confidence,
        "claim": campaign.claim,
        "decision": None if campaign.claim is None else standings.decision,
        "lower_bound": standings.with_excluded.bound.lower_bound,
        **{name: asdict(tally.total) | {"bound": asdict(tally.bound)} for name, tally in tallies.items()},
        "formulas": [
            {"task": entry.task, "spec": entry.formula}
            | {name: asdict(tally.formulas[place]) for name, tally in tallies.items()}
            for place, entry in enumerate(campaign.formulas)
        ],
        "trials": [result.model_dump(mode="json") for result in standings.results],
    }
