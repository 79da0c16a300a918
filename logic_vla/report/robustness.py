"""Plots of what the monitor knew, and when."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from logic_vla import stl

VERDICT_COLOURS = {"satisfied": "#1a7f37", "violated": "#cf222e", "pending": "#9a6700"}
_BOUND_COLOURS = {"upper": "#0969da", "lower": "#8250df"}
_MAX_POINTS = 4000
_MOST_DRAWN = 1e100  # matplotlib overflows well before a float does


def draw_bounds(
    axes: Axes, formula: stl.Formula, signals: Mapping[str, ArrayLike], period: float, *, finished: bool = True
) -> None:
    """Draws the bounds on robustness after each sample. Where one is infinite, the band runs off the plot."""
    lower, upper = stl.bounds_over_time(formula, signals, period, finished=finished)
    verdict = stl.judge(formula, signals, period, finished=finished).verdict
    decided = stl.first_decided(formula, signals, period, finished=finished)
    shown = np.unique(np.linspace(0, len(lower) - 1, _MAX_POINTS).round().astype(int))  # bounds only ever tighten
    times_s, bounds = shown * period, {"upper": upper[shown], "lower": lower[shown]}

    finite = np.concatenate([[0.0], *(bound[np.isfinite(bound)] for bound in bounds.values())])
    finite = finite.clip(-_MOST_DRAWN, _MOST_DRAWN)
    margin = 0.15 * (np.ptp(finite) or 1.0)
    limits = finite.min() - margin, finite.max() + margin
    band = bounds["lower"].clip(*limits), bounds["upper"].clip(*limits)
    axes.fill_between(times_s, *band, step="post", color="#d0d7de", alpha=0.6, linewidth=0, label="still possible")
    for name, bound in bounds.items():
        style = {"marker": "o", "markersize": 4, "markevery": [-1], "color": _BOUND_COLOURS[name]}
        drawn = np.where(np.abs(bound) > _MOST_DRAWN, np.nan, bound)
        axes.step(times_s, drawn, where="post", label=f"{name} bound", **style)  # type: ignore[arg-type]
    axes.axhline(0, color="black", linewidth=0.8)
    if decided is not None:
        label = f"{verdict} at {decided * period:.6g} s"
        axes.axvline(decided * period, color=VERDICT_COLOURS[verdict], linestyle="--", label=label)
    axes.set(ylim=limits, xlabel="time (s)", ylabel="robustness")
    axes.legend(loc="best", fontsize="small")


def trace_figure(formula: stl.Formula, signals: Mapping[str, ArrayLike], period: float, *, finished: bool) -> Figure:
    """The signals that the formula reads, above the bounds."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    names = stl.signal_names(formula)
    for name in names:
        values = np.asarray(signals[name], float).clip(-_MOST_DRAWN, _MOST_DRAWN)
        top.plot(np.arange(len(values)) * period, values, marker="." if len(values) <= 200 else "")
    if names:
        top.legend(top.lines, names, loc="upper right", fontsize="small")
    top.set_ylabel("signals")
    top.set_title(textwrap.fill(str(formula), 100, max_lines=3), parse_math=False, fontsize="medium")
    draw_bounds(bottom, formula, signals, period, finished=finished)
    return figure
