"""Signal Temporal Logic: formulas, their robustness on traces, and the online monitor. See docs/formulas.md."""

from logic_vla.stl.bounding import bounded_form, require_bounded
from logic_vla.stl.classes import Classification, classification, classify
from logic_vla.stl.english import in_english
from logic_vla.stl.errors import FormulaError, FormulaSyntaxError, SignalError
from logic_vla.stl.formula import Formula, clauses, horizon, signal_names, walk
from logic_vla.stl.monitor import Monitor, bounds_over_time
from logic_vla.stl.offline import first_decided, judge, judge_clauses, robustness, robustness_bounds, robustness_signal
from logic_vla.stl.parser import parse
from logic_vla.stl.regions import Ball, Box, Region, Regions
from logic_vla.stl.status import ClauseStatus, Status, Verdict, critical_clause

__all__ = [
    "Ball",
    "Box",
    "Classification",
    "ClauseStatus",
    "Formula",
    "FormulaError",
    "FormulaSyntaxError",
    "Monitor",
    "Region",
    "Regions",
    "SignalError",
    "Status",
    "Verdict",
    "bounded_form",
    "bounds_over_time",
    "classification",
    "classify",
    "clauses",
    "critical_clause",
    "first_decided",
    "horizon",
    "in_english",
    "judge",
    "judge_clauses",
    "parse",
    "require_bounded",
    "robustness",
    "robustness_bounds",
    "robustness_signal",
    "signal_names",
    "walk",
]
