"""A user's own formulas: read from a file, and checked for whether a policy could be taught them."""

from collections.abc import Iterable
from pathlib import Path

from logic_vla import stl
from logic_vla.data.campaigns import read_campaign
from logic_vla.data.shipped import CONFIGS, own_or_shipped
from logic_vla.data.take import LONGEST_S
from logic_vla.data.text import read_text
from logic_vla.data.yaml_files import MAX_BYTES
from logic_vla.errors import InputError
from logic_vla.runtime.admission import policy_graph


def read_formula_list(path: Path) -> list[str]:
    """A campaign's file, or text with a formula on each line."""
    path = own_or_shipped(path, CONFIGS)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return [entry.formula for entry in read_campaign(path).formulas]
    lines = (line.partition("#")[0].strip() for line in read_text(path, MAX_BYTES).split("\n"))
    if not (texts := [line for line in lines if line]):
        raise InputError(f"{path} holds no formula.")
    return texts


def teachable(texts: Iterable[str], regions: stl.Regions, duration_s: float, period_s: float) -> list[stl.Formula]:
    """Without repeats. Raises InputError for one that no demos could teach; `duration_s` is for the advice."""
    formulas = {}
    for text in texts:
        try:
            formula = stl.parse(text, regions)
            stl.require_bounded(formula, period_s, within_s=duration_s)
            policy_graph(text, regions)
            if stl.horizon(formula) > LONGEST_S:
                raise InputError(f"it looks past the longest demo that training takes, {LONGEST_S} s.")
        except InputError as error:
            raise InputError(f"Cannot teach {text[:200]!r}: {error}") from error
        formulas[str(formula)] = formula
    return list(formulas.values())


def longest_horizon_s(formulas: Iterable[stl.Formula]) -> float:
    return max(map(stl.horizon, formulas), default=0.0)
