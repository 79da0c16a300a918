"""logic-vla certify"""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logic_vla.cli.options import AsJson
from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla.report.certificates import Certificate, RunCertificate


def certify(
    run: Annotated[Path | None, typer.Argument(help="A folder that `rollout` or `trials` wrote.")] = None,
    satisfied: Annotated[int | None, typer.Option(min=0, help="Without a folder: how many trials were.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Without a folder: how many were begun.")] = None,
    confidence: Annotated[float, typer.Option(help="From 0.5 to below 1.")] = 0.95,
    claim: Annotated[float | None, typer.Option(help="A wanted rate, such as 0.9: the trials that it needs.")] = None,
    failures: Annotated[
        int | None, typer.Option(min=0, help="To allow for, with --claim. Default: those seen.")
    ] = None,
    sequential: Annotated[
        bool, typer.Option("--sequential", help="The number of trials was not fixed before their results were seen.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give a lower bound on the satisfaction rate, or the trials that a claim needs."""
    _check_options(run, satisfied, trials, claim, failures)
    from logic_vla.report.certificates import SATISFIED, Certificate, certify_run
    from logic_vla.report.confidence import percent, trials_needed

    facts: dict[str, Any] = {"format_version": 1, "lower_bound": None, "confidence": confidence}
    lines, found, level = [], None, f"{100 * confidence:.12g}% confidence"
    if run is not None:
        whole = certify_run(run, confidence, sequential)
        found, lines = whole.weakest, _run_lines(whole, level)
        facts["formulas"] = [{"task": task, "spec": spec} | asdict(each) for task, spec, each in whole.formulas]
        facts["mean"] = whole.mean and asdict(whole.mean)
    elif satisfied is not None and trials is not None:
        found = Certificate.of(Counter({SATISFIED: satisfied, "failed": trials - satisfied}), confidence, sequential)
        lines = [f"{_counts(found)}. The rate is {_bound(found, level)}."]
    if found:
        facts |= asdict(found)
    if claim is not None:
        if failures is None:
            failures = found.trials - found.satisfied if found else 0
        needed = trials_needed(claim, confidence, failures, anytime=sequential)
        facts |= {"claim": claim, "proven": found and found.lower_bound >= claim, "trials_needed": needed}
        if found:
            lines.append(f"That {'proves' if facts['proven'] else 'does not prove'} a rate of {percent(claim)}.")
        lines.append(
            f"To claim {percent(claim)} at {level}, a new {'sequential ' * sequential}campaign needs {needed:,} "
            f"trials of a formula, of which {f'at most {failures:,}' if failures else 'none'} may fail."
        )
    print(json.dumps(facts) if as_json else "\n".join(lines))


def _check_options(
    run: Path | None, satisfied: int | None, trials: int | None, claim: float | None, failures: int | None
) -> None:
    if (satisfied is None) != (trials is None):
        raise InputError("--satisfied and --trials go together.")
    if run is not None and trials is not None:
        raise InputError("Give a run's folder or its counts, not both.")
    if failures is not None and claim is None:
        raise InputError("--failures goes with --claim.")
    if run is None and trials is None and claim is None:
        raise InputError("Give a run's folder, or --satisfied and --trials, or a --claim to plan for.")


def _run_lines(whole: "RunCertificate", level: str) -> list[str]:
    from logic_vla.report.confidence import percent

    several_tasks, lines = len({task for task, _, _ in whole.formulas}) > 1, []
    for task, spec, each in whole.formulas:
        lines += [" ".join(f"{task if several_tasks else ''} {spec}".split())]
        lines += [f"  {_counts(each)}. The rate is {_bound(each, level)}."]
    if len(whole.formulas) > 1:
        lines.append(f"Every one of these formulas has a rate of at least {percent(whole.weakest.lower_bound)}.")
    if whole.mean:
        lines.append(f"In whole rounds, {_counts(whole.mean)}. The mean of their rates is {_bound(whole.mean, level)}.")
    return lines


def _counts(found: "Certificate") -> str:
    causes = "".join(f", {count:,} {cause}" for cause, count in found.failures.items())
    return f"{found.satisfied:,} of {found.trials:,} satisfied{causes}"


def _bound(found: "Certificate", level: str) -> str:
    from logic_vla.report.confidence import percent

    return f"at least {percent(found.lower_bound)} at {level} ({'anytime-valid' if found.anytime_valid else 'exact'})"
