"""logic-vla check"""

import json
import math
from typing import Annotated

import typer

from logic_vla.cli.formula_options import (
    AsJson,
    DecimalMark,
    FormulaText,
    PlotPath,
    RegionsPath,
    finite_or_none,
    load_formula,
)

_MEANINGS = {
    "finitary": "a run as long as the horizon decides it",
    "guarantee": "it can be satisfied early, but violated only when the run ends",
    "safety": "it can be violated early, but satisfied only when the run ends",
    "other": "it may stay undecided until the run ends",
}


def check(
    text: FormulaText,
    regions: RegionsPath = None,
    period: Annotated[float | None, typer.Option(help="Also check the windows at this many seconds a sample.")] = None,
    decimal: DecimalMark = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Read a formula back in plain English, with its horizon, signals and syntax graph."""
    from logic_vla import stl
    from logic_vla.report.syntax_tree import tree_figure, tree_lines
    from logic_vla.stl.lowering import lower

    formula = load_formula(text, regions, decimal)
    if period is not None:
        lower(formula, period)
    horizon_s = stl.horizon(formula) if period is None else stl.horizon(formula, period)
    kind, names = stl.classify(formula), stl.signal_names(formula)
    if plot:
        tree_figure(formula).savefig(plot)
    if as_json:
        facts = {"formula": str(formula), "english": stl.in_english(formula), "signals": names}
        print(json.dumps({"format_version": 1, "class": kind, "horizon": finite_or_none(horizon_s), **facts}))
        return
    print(f"formula  {formula}")
    print("meaning  " + "\n    and  ".join(map(stl.in_english, stl.clauses(formula))))
    print(f"horizon  {f'{horizon_s:.12g} s' if math.isfinite(horizon_s) else 'unbounded'}")
    print(f"signals  {', '.join(names) or 'none'}")
    print(f"class    {kind}: {_MEANINGS[kind]}\n")
    print("\n".join(tree_lines(formula)))
