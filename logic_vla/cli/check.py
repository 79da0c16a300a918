"""logic-vla check"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logic_vla.cli.options import (
    AsJson,
    DecimalMark,
    FormulaText,
    PlotPath,
    RegionsPath,
    finite_or_none,
    load_formula,
    ltl_source,
)
from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla import stl

_MEANINGS = {
    "finitary": "a run as long as the horizon decides it",
    "guarantee": "it can be satisfied early, but violated only when the run ends",
    "safety": "it can be violated early, but satisfied only when the run ends",
    "other": "it may stay undecided until the run ends",
}
_WITHIN_STEPS = 10


@dataclass(frozen=True)
class _Reading:
    """What is said of a formula in either logic."""

    tree: "stl.Formula"
    spell: Callable[[Any], str]
    found: "stl.Classification"
    unit: str
    bounded: str
    lines: dict[str, str]
    facts: dict[str, Any]


def check(
    text: FormulaText,
    is_ltl: Annotated[bool, typer.Option("--ltl", help="Read it as LTL, over symbols and steps.")] = False,
    within: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="How far a bounded form looks ahead. Default: 30 s, or 10 steps."),
    ] = None,
    regions: RegionsPath = None,
    period: Annotated[float | None, typer.Option(help="Also check the windows at this many seconds a sample.")] = None,
    decimal: DecimalMark = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Read a formula back, with its horizon, its class and what can be promised of it."""
    from logic_vla import stl
    from logic_vla.report.syntax_tree import tree_figure, tree_lines
    from logic_vla.stl.bounding import WHY_BOUND, WITHIN_S

    if is_ltl and (regions or period is not None):
        raise InputError("--regions and --period are for STL. An LTL formula has symbols and steps.")
    if is_ltl:
        reading = _ltl_reading(text, within or _WITHIN_STEPS)
    else:
        reading = _stl_reading(load_formula(text, regions, decimal), within or WITHIN_S, period)
    kind, horizon, is_exact = reading.found
    needs_bound = math.isinf(horizon if is_ltl else stl.horizon(reading.tree))
    if plot:
        tree_figure(reading.tree, reading.spell).savefig(plot)
    if as_json:
        found = {"class": kind, "horizon": finite_or_none(horizon), "exact": is_exact}
        advice = {"explanation": WHY_BOUND[kind], "bounded_form": reading.bounded}
        advised = advice if needs_bound else dict.fromkeys(advice)
        print(json.dumps({"format_version": 1, **found, **advised, **reading.facts}))
        return
    doubt = "" if is_exact or kind == "finitary" else " (a narrower class is not ruled out)"
    lines = reading.lines | {
        "horizon": f"{horizon:.12g} {reading.unit}" if math.isfinite(horizon) else "unbounded",
        "class": f"{kind}: {_MEANINGS[kind]}{doubt}",
    }
    if needs_bound:
        lines |= {"limit": WHY_BOUND[kind], "bounded": reading.bounded}
    for title, line in lines.items():
        print(f"{title:<9}{line}")
    print("", *tree_lines(reading.tree, reading.spell), sep="\n")


def _stl_reading(formula: "stl.Formula", within_s: int, period: float | None) -> _Reading:
    from logic_vla import stl
    from logic_vla.stl.lowering import lower

    if period is not None:
        lower(formula, period)
    rate, names = {} if period is None else {"period": period}, stl.signal_names(formula)
    meaning = "\n    and  ".join(map(stl.in_english, stl.clauses(formula)))
    return _Reading(
        tree=formula,
        spell=str,
        found=stl.classification(formula, **rate),
        unit="s",
        bounded=str(stl.bounded_form(formula, within_s, **rate)),
        lines={"formula": str(formula), "meaning": meaning, "signals": ", ".join(names) or "none"},
        facts={"formula": str(formula), "english": stl.in_english(formula), "signals": names},
    )


def _ltl_reading(text: str, within_steps: int) -> _Reading:
    from logic_vla import ltl
    from logic_vla.ltl.classes import bounded_form, classification, ltl_text
    from logic_vla.ltl.parser import MAX_STEPS, as_written

    if within_steps > MAX_STEPS:
        raise InputError(f"With --ltl, --within may be at most {MAX_STEPS} steps.")
    source = ltl_source(text)
    formula, tree = ltl.parse(source), as_written(source)
    found, names = classification(formula), ltl.symbols_of(formula)
    return _Reading(
        tree=tree,
        spell=ltl_text,
        found=found._replace(horizon=int(found.horizon)) if found.kind == "finitary" else found,
        unit="step" if found.horizon == 1 else "steps",
        bounded=bounded_form(tree, within_steps),
        lines={"formula": ltl_text(tree), "symbols": ", ".join(names) or "none"},
        facts={"formula": ltl_text(tree), "symbols": names},
    )
