"""logic-vla learnability"""

import json
from itertools import product
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import AsJson, PlotPath
from logic_vla.errors import InputError, choices_hint

if TYPE_CHECKING:
    from collections.abc import Collection


def learnability(
    world: Annotated[str, typer.Option(help="twins or grid")] = "twins",
    scheme: Annotated[
        list[str] | None, typer.Option(help="bozkurt (the default), hahn, sadigh or all. May be repeated.")
    ] = None,
    learner: Annotated[
        list[str] | None, typer.Option(help="q-learning (the default), double-q, sarsa or all. May be repeated.")
    ] = None,
    standard_error: Annotated[float, typer.Option(help="Of each estimate, from 0.001 to 0.25.")] = 0.01,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Measure how many samples it takes to learn `F h`, and its finitary form, as a step grows rare."""
    from logic_vla.ltl.learnability.sweep import EXPERIMENTS, PAC_LEARNER, Method, curve
    from logic_vla.ltl.learnability.temporal_difference import LEARNERS, SCHEMES
    from logic_vla.report.learnability import sweep_figure, sweep_report, sweep_table
    from logic_vla.report.progress import progress_bar

    experiment = EXPERIMENTS[_known("world", world, EXPERIMENTS)]
    pairs = list(product(_chosen("learner", learner, LEARNERS), _chosen("scheme", scheme, SCHEMES)))
    if not 0.001 <= standard_error <= 0.25:
        raise InputError(f"--standard-error must be from 0.001 to 0.25, not {standard_error:g}.")
    if plot and not plot.parent.is_dir():
        raise InputError(f"--plot: there is no folder {plot.parent}.")
    unbounded, finitary = experiment.formulas
    methods = [Method(unbounded, *pair) for pair in pairs]
    methods += [Method(finitary, PAC_LEARNER, None), Method(finitary, *pairs[0])]
    cases = list(product(methods, experiment.chances))
    with progress_bar("sweep", len(cases) * len(experiment.samples)) as advance:
        curves = [curve(experiment, method, p, standard_error, seed, advance) for method, p in cases]
    if as_json:
        print(json.dumps(sweep_report(curves)))
    else:
        from rich.console import Console

        Console().print(sweep_table(experiment, curves))
    if plot:
        sweep_figure(experiment, curves).savefig(plot)


def _chosen(kind: str, given: list[str] | None, known: "Collection[str]") -> list[str]:
    names = [_known(kind, name, [*known, "all"]) for name in given or list(known)[:1]]
    return [name for name in known if name in names or "all" in names]


def _known(kind: str, name: str, known: "Collection[str]") -> str:
    if name.lower() not in known:
        raise InputError(f"There is no {kind} {name!r}. {choices_hint(name, known)}")
    return name.lower()
