"""The learnability sweep as a table, as JSON and as a figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Column, Table
from rich.text import Text

from logic_vla.ltl.learnability.sweep import EPSILON, PAC_LEARNER, WANTED, Curve, Experiment, Method

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def sweep_table(experiment: Experiment, curves: Sequence[Curve]) -> Table:
    columns = (Column(f"{p:.2g}", justify="right") for p in experiment.chances)
    title = f"Samples until {WANTED:.0%} of runs end within {EPSILON:g} of the best policy, for each p"
    table = Table("Formula", "Learner", *columns, title=title, box=None)
    for method, row in _by_method(curves).items():
        table.add_row(Text(method.formula), _learner(method), *map(_needed, row))
    if experiment.floor:
        table.add_row(
            experiment.formulas[0], "any, at least", *(f"{experiment.floor(p):,.0f}" for p in experiment.chances)
        )
    return table


def sweep_report(curves: Sequence[Curve]) -> dict[str, Any]:
    rows = [
        curve.method._asdict()
        | {"p": curve.p, "samples_needed": curve.samples_needed}
        | {"estimates": [estimate._asdict() for estimate in curve.estimates]}
        for curve in curves
    ]
    return {"format_version": 1, "epsilon": EPSILON, "wanted": WANTED, "curves": rows}


def sweep_figure(experiment: Experiment, curves: Sequence[Curve]) -> "Figure":
    """The first learner's curves and the PAC learner's, and where every learner's cross the wanted probability."""
    from matplotlib.figure import Figure

    figure, rows = Figure(figsize=(14, 4), layout="constrained"), _by_method(curves)
    left, middle, right = figure.subplots(1, 3)
    _draw_probabilities(left, rows[curves[0].method])
    _draw_probabilities(middle, next(row for method, row in rows.items() if method.learner == PAC_LEARNER))
    rarities = [1 / p for p in experiment.chances]
    for index, (method, row) in enumerate(rows.items()):
        style = "o-" if method.formula == experiment.formulas[0] else "s--"
        needed = [curve.samples_needed or float("nan") for curve in row]
        label = f"{method.formula}: {_learner(method)}"
        right.loglog(rarities, needed, style, markersize=4, color=f"C{index}", label=label)
    if experiment.floor:
        floor = list(map(experiment.floor, experiment.chances))
        right.loglog(rarities, floor, "k:", label=f"{experiment.formulas[0]}: least for any learner")
    right.set(xlabel="1 / p", ylabel="samples", title=f"Samples needed for a probability of {WANTED:g}")
    right.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return figure


def _draw_probabilities(axes: "Axes", row: Sequence[Curve]) -> None:
    from matplotlib import colormaps

    for index, curve in enumerate(row):
        samples, probabilities, *_ = zip(*curve.estimates, strict=True)
        colour = colormaps["viridis"](index / len(row))
        axes.semilogx(samples, probabilities, ".-", color=colour, label=f"p = {curve.p:.2g}")
    axes.axhline(WANTED, color="#57606a", linewidth=0.8)
    title = f"{row[0].method.formula}: {_learner(row[0].method)}"
    axes.set(xlabel="samples", ylabel="PAC probability", ylim=(-0.03, 1.03), title=title)
    axes.legend(loc="lower right", fontsize="small")


def _by_method(curves: Sequence[Curve]) -> dict[Method, list[Curve]]:
    return {method: [curve for curve in curves if curve.method == method] for method in (c.method for c in curves)}


def _learner(method: Method) -> str:
    return f"{method.learner}, {method.scheme}" if method.scheme else "PAC learner"


def _needed(curve: Curve) -> str:
    needed, first, last = curve.samples_needed, curve.estimates[0].samples, curve.estimates[-1].samples
    return f">{last:,}" if needed is None else f"<={first:,}" if needed == first else f"{float(f'{needed:.2g}'):,.0f}"
