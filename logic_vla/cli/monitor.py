"""logic-vla monitor"""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logic_vla.cli.options import (
    AsJson,
    DecimalMark,
    FormulaText,
    PlotPath,
    PoseTopic,
    RegionsPath,
    finite_or_none,
    load_formula,
)

if TYPE_CHECKING:
    from logic_vla import stl
    from logic_vla.data.traces import Trace

_EXIT_STATUS = {"satisfied": 0, "violated": 1, "pending": 3}


def monitor(
    text: FormulaText,
    trace_path: Annotated[Path, typer.Argument(metavar="TRACE", help="A CSV file with a time column, or a ROS 2 bag.")],
    regions: RegionsPath = None,
    period: Annotated[float | None, typer.Option(help="Seconds a sample. Default: the trace's own rate.")] = None,
    time_column: Annotated[str | None, typer.Option(help="Default: one named time, t, timestamp or the like.")] = None,
    decimal: DecimalMark = None,
    pose_topic: PoseTopic = None,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="The run goes on after the trace ends.")] = False,
    cross_check: Annotated[bool, typer.Option("--cross-check", help="Add offline rtamt's robustness.")] = False,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Judge a recorded trace. Exits with 0 if it is satisfied, 1 if violated and 3 if pending."""
    import numpy as np

    from logic_vla import stl
    from logic_vla.data.traces import read_trace

    formula = load_formula(text, regions, decimal)
    trace = read_trace(
        trace_path,
        stl.signal_names(formula),
        period_s=period,
        time_column=time_column,
        decimal=decimal,
        pose_topic=pose_topic,
    )
    run = formula, trace.signals or {"time": np.zeros(trace.samples)}, trace.period_s
    status = stl.judge(*run, finished=not unfinished)
    clauses = stl.judge_clauses(*run, finished=not unfinished)
    decided = stl.first_decided(*run, finished=not unfinished)
    report = {
        "format_version": 1,
        **_bounds(status),
        "decided_at": None if decided is None else round(decided * trace.period_s, 9),
        "time_left": finite_or_none(max(entry.time_left_s for entry in clauses)),
        "critical_clause": str(stl.critical_clause(clauses).clause),
        "clauses": [{"formula": str(entry.clause), **_bounds(entry.status)} for entry in clauses],
        "period": trace.period_s,
        "samples": trace.samples,
        "unknown_samples": trace.unknown,
    }
    if cross_check:
        report["cross_check"] = _second_opinion(run, status)
    if plot:
        from logic_vla.report.robustness import trace_figure

        trace_figure(*run, finished=not unfinished).savefig(plot)
    print(json.dumps(report) if as_json else "\n".join(_lines(report, status, clauses, trace)))
    raise typer.Exit(_EXIT_STATUS[status.verdict])


def _bounds(status: "stl.Status") -> dict[str, Any]:
    return {"verdict": status.verdict, "lower": finite_or_none(status.lower), "upper": finite_or_none(status.upper)}


def _second_opinion(run: tuple[Any, Any, float], status: "stl.Status") -> dict[str, Any]:
    from logic_vla.stl.cross_check import NotComparable, rtamt_robustness

    try:
        value = rtamt_robustness(*run)
    except NotComparable as reason:
        return {"rtamt": None, "agrees": None, "note": f"skipped: {reason}"}
    agrees = math.isclose(value, min(max(value, status.lower), status.upper), rel_tol=1e-9, abs_tol=1e-9)
    return {
        "rtamt": finite_or_none(value),
        "agrees": agrees,
        "note": f"{value:.6g}, which {'agrees' if agrees else 'DISAGREES'}",
    }


def _lines(
    report: dict[str, Any], status: "stl.Status", clauses: "list[stl.ClauseStatus]", trace: "Trace"
) -> list[str]:
    lines = [
        f"verdict     {status.verdict}" + ("" if report["decided_at"] is None else f" at {report['decided_at']:.9g} s")
    ]
    lines.append(f"robustness  {_range(status)}")
    rate = f", {trace.period_s:.6g} s apart" if trace.samples > 1 else ""
    lines.append(f"samples     {trace.samples}{rate}" + (f", {trace.unknown} of them unknown" if trace.unknown else ""))
    if trace.crowded:
        lines.append(f"            the stamps are irregular: rows that disagree fell on {trace.crowded} of the samples")
    if report["time_left"]:
        lines.append(f"time left   {report['time_left']:.9g} s: the trace ends before the formula's horizon")
    elif status.verdict == "pending" and report["time_left"] == 0 and not trace.unknown:
        lines.append("            a window reaches past the end of the trace, or some arithmetic is undefined")
    if len(clauses) > 1:
        lines.append(f"{'failing' if status.verdict == 'violated' else 'closest':<12}{report['critical_clause']}")
        for title, entry in zip(["clauses"] + [""] * len(clauses), clauses, strict=False):
            lines.append(f"{title:<12}{entry.status.verdict:<11}{_range(entry.status):<24} {entry.clause}")
    if "cross_check" in report:
        lines.append(f"rtamt       {report['cross_check']['note']}")
    return lines


def _range(status: "stl.Status") -> str:
    return f"{status.lower:.6g}" if status.lower == status.upper else f"{status.lower:.6g} to {status.upper:.6g}"
