"""Before the robot moves: does this policy know the instruction, and can it read the formula?"""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import POSE_SIGNALS
from logic_vla.errors import InputError, choices_hint
from logic_vla.runtime.card import FormulaExperience, PolicyCard
from logic_vla.stl.canonical import NoCanonicalForm
from logic_vla.stl.graph import SyntaxGraph, syntax_graph

_FAR_SHARE = 0.25  # of a training range's width: a value beyond the range by more than this draws a warning


def admit(
    card: PolicyCard, task: str, spec: str | None, regions: stl.Regions | None = None, *, conditioned: bool = True
) -> list[str]:
    """Raises InputError for what the policy never learned. Returns warnings of values far from its training.

    With `conditioned=False` the policy will not get the formula, which need only speak of the pose.
    """
    known_instruction(card, task)
    if spec is None:
        return []
    if not conditioned:
        _over_the_pose(spec, regions or {})
        return ["This policy does not read the formula, so it is only monitored."]
    graph = policy_graph(spec, regions)
    asked = formula_experience([graph])
    learned = card.formulas
    if learned is None:
        raise InputError("This policy is STL-blind: it was trained on no formulas. Leave the formula out.")
    for kind, used, known in (
        ("signal", asked.thresholds, learned.thresholds),
        ("operator", asked.operators, learned.operators),
    ):
        if unknown := [name for name in used if name not in known]:
            raise InputError(f"This policy never learned the {kind} {unknown[0]!r}. It knows: {', '.join(known)}.")
    return _warnings(asked, learned) + _region_warnings(graph, learned)


def known_instruction(card: PolicyCard, task: str) -> str:
    """The instruction as it was spelled in training."""
    if (instruction := same_instruction(task, card.instructions)) is not None:
        return instruction
    raise InputError(
        f"This policy does not know the instruction {task[:200]!r}. {choices_hint(task, card.instructions)}"
    )


def same_instruction(task: str, instructions: Iterable[str]) -> str | None:
    """Letter case, spacing and punctuation do not matter."""
    return next((instruction for instruction in instructions if _words(instruction) == _words(task)), None)


def words_of(spec: str) -> set[str]:
    """Among them are the names of its regions."""
    return set(re.findall(r"[\w.∞]+", spec))


def named_regions(spec: str | None, regions: stl.Regions) -> stl.Regions:
    """The regions that the formula names: the only ones that a policy is told of."""
    if spec is None:
        return {}
    stl.parse(spec, regions)  # so that a misspelt name is refused while every region is there to suggest
    words = words_of(spec)  # of the text, since a definition that is not used must still parse
    return {name: region for name, region in regions.items() if name in words}


def policy_graph(spec: str, regions: stl.Regions | None = None) -> SyntaxGraph:
    """The graph of a formula over the robot's pose. Cached, since every chunk of a task asks again."""
    return _policy_graph(spec, tuple((regions or {}).items()))


@lru_cache(maxsize=256)
def _policy_graph(spec: str, regions: tuple[tuple[str, stl.Region], ...]) -> SyntaxGraph:
    try:
        return syntax_graph(_over_the_pose(spec, dict(regions)))
    except NoCanonicalForm as error:
        raise InputError(f"The policy never learned {error}.") from error


def _over_the_pose(spec: str, regions: stl.Regions) -> stl.Formula:
    formula = stl.parse(spec, regions)
    for name in stl.signal_names(formula):
        if name not in POSE_SIGNALS:
            raise InputError(f"The robot has no signal {name!r}. {choices_hint(name, POSE_SIGNALS)}")
    return formula


def formula_experience(graphs: Iterable[SyntaxGraph]) -> FormulaExperience:
    nodes = [node for graph in graphs for node in graph]
    thresholds: dict[str, list[float]] = {}
    for node in nodes:
        if node.signal is not None:
            thresholds.setdefault(node.signal, []).append(node.threshold)
    bounds_s = [bound for node in nodes for bound in node.window_s or () if bound != float("inf")]
    return FormulaExperience(
        operators=tuple(sorted({node.kind.value for node in nodes})),
        thresholds={signal: _span(values) for signal, values in sorted(thresholds.items())},
        latest_bound_s=max(bounds_s, default=0.0),
    )


def _span(values: list[float]) -> tuple[float, float]:
    """Without the farthest thousandth at each end: so few examples teach nothing."""
    ordered, spared = sorted(values), len(values) // 1000
    return ordered[spared], ordered[-1 - spared]


def _is_far(value: float, learned: tuple[float, float]) -> bool:
    low, high = learned
    return not low - _FAR_SHARE * (high - low) <= value <= high + _FAR_SHARE * (high - low)


def _region_warnings(graph: SyntaxGraph, learned: FormulaExperience) -> list[str]:
    warnings = []
    for name, region in {node.measure.name: node.measure.region for node in graph if node.measure}.items():
        centre = region.center if isinstance(region, stl.Ball) else np.add(region.low, region.high) / 2
        spans = map(learned.thresholds.get, region.axes)
        if any(span and _is_far(value, span) for value, span in zip(centre, spans, strict=True)):
            warnings.append(f"The region {name!r} is centred far outside the space that the policy was trained in.")
    return warnings


def _warnings(asked: FormulaExperience, learned: FormulaExperience) -> list[str]:
    warnings = []
    for signal, extremes in asked.thresholds.items():
        low, high = learned.thresholds[signal]
        warnings += [
            f"The threshold {value:g} on {signal} is far outside the policy's training range, {low:g} to {high:g}."
            for value in dict.fromkeys(extremes)
            if _is_far(value, (low, high))
        ]
    if asked.latest_bound_s > (1 + _FAR_SHARE) * learned.latest_bound_s:
        warnings.append(
            f"The time bound {asked.latest_bound_s:g} s is far outside the policy's training range, "
            f"0 to {learned.latest_bound_s:g} s."
        )
    return warnings


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
