"""Fills a structural template with windows, and with thresholds that tell some demos from others.

A template is a formula without numbers, such as `FG(p) and G(d or p)`. Each `p` becomes a comparison of x, y or z,
each `d` one of `dist` and each `i` one of `inside`. In `G(s -> ...)`, `s` becomes a stretch of the way, such as
`1.3 < x < 1.9`, and the window is all the time there is. Any other predicate stays as it is written.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from logic_vla import stl
from logic_vla.data.poses import Floats, pose_signals
from logic_vla.errors import InputError
from logic_vla.stl import formula as f

THRESHOLD_STEP_M = 0.1
_LEAST_SPREAD_M = 0.7  # between the demos' deciles; their starts alone differ by nearly this much
_SLACK_SHARE = 0.1  # of thresholds are met by every demo, as people's often are
_TRIES_PER_CLAUSE = 40
_SHARP = 1e9  # scales a trigger, so that it counts as true or false and its margin does not
_FAR_M = 50.0
_STRETCH_M = (0.3, 1.1)
_CROSSING_SHARE = 0.9  # of the demos pass through a stretch

_Surround = Callable[[f.Formula], f.Formula]  # puts a part inside the operators that are above it


class _Uninformative(Exception):
    """The demos are all alike under these windows."""


@dataclass(frozen=True)
class Filler:
    """For the demos of one layout and task. Every formula's horizon fits in them."""

    poses: Floats
    period_s: float
    regions: stl.Regions
    offset_m: float = 0.0  # of the thresholds from their grid

    def fill(self, template: str, rng: np.random.Generator) -> f.Formula | None:
        """None if the demos differ too little for this template."""
        try:
            return self._clauses(_parsed(template, tuple(self.regions.items())), rng)
        except _Uninformative:
            return None

    def robustness(self, formulas: f.Formula | list[f.Formula]) -> Floats:
        return stl.robustness(formulas, self._signals, self.period_s)

    @cached_property
    def _signals(self) -> dict[str, Floats]:
        return {name: np.ascontiguousarray(values) for name, values in pose_signals(self.poses).items()}

    def _clauses(self, part: f.Formula, rng: np.random.Generator) -> f.Formula:
        if isinstance(part, f.Junction):
            return type(part)(tuple(self._clauses(operand, rng) for operand in part.operands))
        for _ in range(_TRIES_PER_CLAUSE):
            try:
                return self._part(part, lambda inner: inner, None, rng)
            except _Uninformative:
                continue
        raise _Uninformative

    def _part(self, part: f.Formula, surround: _Surround, left_s: float | None, rng: np.random.Generator) -> f.Formula:
        """`left_s` is the time that the enclosing windows leave, and None if there are none."""
        match part:
            case f.TimedUnary() | f.TimedBinary() if part.end_s < np.inf:
                raise InputError(f"A template's windows are drawn, so leave out the one in {part}.")
            case f.Predicate(f.Signal("p" | "d" | "i" as slot)):
                return self._predicate(slot, surround, rng)
            case f.Always(f.Implies(f.Predicate(f.Signal("s")), effect)) if left_s is None:
                return self._along_stretch(effect, rng)
            case f.Predicate(f.Signal("s")):
                raise InputError("A template's s stands only in G(s -> ...), under no other F, G or U.")
            case f.Always(operand) | f.Eventually(operand):
                start_s, end_s, left_s = self._window(left_s, rng)
                timed = replace(part, start_s=start_s, end_s=end_s)
                inner = self._part(operand, lambda x: surround(replace(timed, operand=x)), left_s, rng)
                return replace(timed, operand=inner)
            case f.Until(held, goal):
                start_s, end_s, left_s = self._window(left_s, rng)
                held = self._part(held, lambda x: surround(f.Always(x, 0.0, (start_s + end_s) // 2)), left_s, rng)
                goal = self._part(goal, lambda x: surround(f.Eventually(x, start_s, end_s)), left_s, rng)
                return f.Until(held, goal, start_s, end_s)
            case f.Implies(f.Predicate() as cause, effect):
                trigger = self._trigger(cause, rng)
                sharp = _sharp(trigger)
                return f.Implies(trigger, self._part(effect, lambda x: surround(f.Implies(sharp, x)), left_s, rng))
            case f.Junction(operands):
                return type(part)(tuple(self._part(operand, surround, left_s, rng) for operand in operands))
            case f.Predicate():
                return part
        raise InputError(f"A template has only F, G, U, and, or, and -> after a predicate, not {part}.")

    def _along_stretch(self, effect: f.Formula, rng: np.random.Generator) -> f.Formula:
        """One that nearly all demos pass through, but neither start nor end in."""
        axis, length_m = rng.integers(2), rng.uniform(*_STRETCH_M)
        values, signal = self.poses[..., axis], f.Signal("xy"[axis])
        middle = rng.uniform(values.min(), values.max())
        low, high = self._on_grid(middle - length_m / 2), self._on_grid(middle + length_m / 2)
        is_in = (low < values) & (values < high)
        if (is_in.any(axis=1) & ~is_in[:, 0] & ~is_in[:, -1]).mean() < _CROSSING_SHARE:
            raise _Uninformative
        ends = f.Predicate(f.Constant(low), "<", signal), f.Predicate(signal, "<", f.Constant(high))
        sharp = f.And(tuple(map(_sharp, ends)))

        def during(stretch: f.Formula, inner: f.Formula) -> f.Formula:
            return f.Always(f.Implies(stretch, inner), 0.0, float(self._whole_s))

        if isinstance(effect, f.Predicate) and effect.left in [*map(f.Signal, "pdi")]:
            # Routes fall into a few bundles, and people put a threshold in the gap between them, where no quantile is.
            filled = self._predicate(str(effect.left), partial(during, sharp), rng, evenly=rng.random() < 0.5)
            return during(f.And(ends), filled)
        return during(f.And(ends), self._part(effect, partial(during, sharp), 0.0, rng))

    @property
    def _whole_s(self) -> int:
        return int((self.poses.shape[1] - 1) * self.period_s + 1e-6)

    def _window(self, left_s: float | None, rng: np.random.Generator) -> tuple[float, float, float]:
        """Whole seconds, and the time that is left after them. An inner window is short, and starts soon."""
        if left_s is None:
            left_s = whole_s = self._whole_s
            start_s = max(0, int(rng.integers(-whole_s // 5, 3 * whole_s // 4)))
            end_s = start_s + min(rng.integers(1, whole_s + 1, 2)) + 1
        else:
            start_s = rng.choice([0, 0, 0, 1, 2])
            end_s = start_s + rng.integers(1, 4)
        if end_s > left_s:
            raise _Uninformative
        return float(start_s), float(end_s), float(left_s - end_s)

    def _predicate(self, slot: str, surround: _Surround, rng: np.random.Generator, evenly: bool = False) -> f.Predicate:
        """Moving a threshold moves the robustness by as much, so one evaluation places it among the demos."""
        at_zero = self._at_zero(slot, rng)
        margins = self.robustness(surround(at_zero))
        margins = np.sort(margins[np.abs(margins) < _FAR_M])
        decile = len(margins) // 10
        if len(margins) < 2 or margins[-1 - decile] - margins[decile] < _LEAST_SPREAD_M:
            raise _Uninformative
        if evenly:
            return self._tightened(at_zero, rng.uniform(margins[decile], margins[-1 - decile]))
        if rng.random() < _SLACK_SHARE:
            return self._tightened(at_zero, margins[0] - rng.uniform(0, 2))
        return self._tightened(at_zero, np.interp(rng.uniform(0.05, 0.92), np.linspace(0, 1, len(margins)), margins))

    def _trigger(self, cause: f.Predicate, rng: np.random.Generator) -> f.Predicate:
        """Its threshold is a value that some demo has on its way."""
        if not (isinstance(cause.left, f.Signal) and cause.left.name in ("p", "d", "i")):
            return cause
        at_zero = self._at_zero(cause.left.name, rng)
        pose = self.poses[rng.integers(len(self.poses)), int(rng.uniform(0.15, 0.6) * self.poses.shape[1])]
        return self._tightened(at_zero, float(stl.robustness(at_zero, pose_signals(pose[None]), self.period_s)))

    def _at_zero(self, slot: str, rng: np.random.Generator) -> f.Predicate:
        term: f.Term = f.Signal("xyz"[rng.integers(3)])
        if slot != "p":
            if not self.regions:
                raise InputError(f"A template's {slot} needs regions, and this scene has none.")
            name = list(self.regions)[rng.integers(len(self.regions))]
            term = f.RegionMeasure("dist" if slot == "d" else "inside", name, self.regions[name])
        return f.Predicate(term, ">" if rng.integers(2) else "<", f.Constant(0.0))

    def _tightened(self, at_zero: f.Predicate, by_m: float) -> f.Predicate:
        threshold = self._on_grid(by_m if at_zero.comparison == ">" else -by_m)
        if isinstance(at_zero.left, f.RegionMeasure) and at_zero.left.measure == "dist" and threshold <= 0:
            raise _Uninformative
        return replace(at_zero, right=f.Constant(threshold))

    def _on_grid(self, threshold: float) -> float:
        return round(THRESHOLD_STEP_M * round(threshold / THRESHOLD_STEP_M) + self.offset_m, 6) + 0.0


def _sharp(trigger: f.Predicate) -> f.Predicate:
    left, right = (f.Arithmetic("*", (f.Constant(_SHARP), side)) for side in trigger.children)
    return f.Predicate(left, trigger.comparison, right)


@lru_cache(maxsize=2048)
def _parsed(template: str, regions: tuple[tuple[str, stl.Region], ...]) -> f.Formula:
    spaced = re.sub(r"\b[FG]+(?=\()", lambda operators: " ".join(operators[0]), template)
    try:
        return stl.parse(re.sub(r"\b([pdis])\b", r"(\1 > 0)", spaced), dict(regions))
    except InputError as error:
        raise InputError(f"The template {template!r} cannot be read: {error}") from error
