"""Smooth, differentiable robustness, for training.

Each max becomes log(sum(exp(k r))) / k at temperature k, and each min its mirror image. That is off by up to
log(n) / k for n values, in either direction, so its sign is no verdict: use `stl.robustness` for that.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import torch
from torch import Tensor

from logic_vla.errors import InputError
from logic_vla.stl import formula as f
from logic_vla.stl.errors import SignalError, missing_signal
from logic_vla.stl.lowering import Atom, Join, Level, Operator, Scan, Window, lookahead, lower
from logic_vla.stl.offline import require_samples

_HUGE = 1e30  # stands in for infinity, whose gradients are NaN


def smooth_robustness(
    formulas: Iterable[f.Formula], signals: Mapping[str, Tensor], period: float, temperature: float = 10.0
) -> Tensor:
    """As `stl.robustness`: signals of shape (..., samples) give (formulas, ...). Short traces are refused."""
    if not 0 < temperature < math.inf:
        raise InputError(f"The temperature must be positive, not {temperature}.")
    formulas = list(formulas)
    operators = [lower(formula, period) for formula in formulas]
    evaluator = _Evaluator({name for formula in formulas for name in f.signal_names(formula)}, signals, temperature)
    for formula, operator in zip(formulas, operators, strict=True):
        require_samples(formula, int(lookahead(operator, unbounded=0)) + 1, evaluator.samples, period)
    values = torch.cat([evaluator.constant(0, 0), *(evaluator.evaluate(operator, 0, 1) for operator in operators)])
    return torch.where(values.abs() >= _HUGE / 2, values.detach() * math.inf, values / temperature)


def _sqrt(value: Tensor) -> Tensor:
    """With gradient 0, not infinity, at 0, which is where the distance to a box sits while inside it."""
    return torch.where(value == 0, 0.0, torch.where(value == 0, 1.0, value).sqrt())


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "+": torch.add,
    "-": torch.sub,
    "*": torch.mul,
    "/": torch.div,
    "^": torch.pow,
    "neg": torch.neg,
    "abs": torch.abs,
    "sqrt": _sqrt,
    "exp": torch.exp,
    "min": torch.minimum,
    "max": torch.maximum,
}


class _Evaluator:
    """Values are robustness times the temperature, with time as the first axis."""

    def __init__(self, names: set[str], signals: Mapping[str, Tensor], temperature: float) -> None:
        for name in sorted(names - set(signals)):
            raise missing_signal(name, signals)
        used = {name: signals[name] for name in names or list(signals)[:1]}
        if len({signal.shape for signal in used.values()}) != 1 or any(signal.ndim == 0 for signal in used.values()):
            raise SignalError("Signals must be tensors that share one shape, (..., samples).")
        self._signals = {
            name: signal.to(torch.promote_types(signal.dtype, torch.float32)).movedim(-1, 0).contiguous()
            for name, signal in used.items()
        }
        self._like, self._temperature = next(iter(self._signals.values())), temperature
        self.samples = len(self._like)

    def constant(self, value: float, count: int) -> Tensor:
        return self._like.new_tensor(max(-_HUGE, min(value, _HUGE))).expand(count, *self._like.shape[1:])

    def evaluate(self, operator: Operator, start: int, count: int) -> Tensor:
        match operator:
            case Level(value):
                return self.constant(value * self._temperature, count)
            case Atom(high, low):
                self._require_observed(start + count)
                return (self._term(high, start, count) - self._term(low, start, count)) * self._temperature
            case Join(sign, operands):
                values = (self.evaluate(operand, start, count) for operand in operands)
                return _signed(sign, reduce(torch.logaddexp, [_signed(sign, value) for value in values]))
            case Window(sign, operand, first, last):
                return _slide(sign, self._padded(operand, start + first, count + last - first, -sign), count)
            case Scan():
                return self._scan(operator, start, count)

    def _scan(self, scan: Scan, start: int, count: int) -> Tensor:
        sign, end = scan.sign, math.inf
        if scan.past:
            reach = start + count - 1 if scan.reach is None else min(scan.reach, start + count - 1)
        elif scan.reach is None:
            self._require_observed(start + count)
            reach, end = self.samples - 1 - start, self.samples
        else:
            reach = scan.reach
        first = start - reach if scan.past else start
        goal = self._padded(scan.goal, first, count + reach, -sign, end)
        if scan.hold is None or reach == 0:
            return _slide(sign, goal, count)
        hold = self._padded(scan.hold, first + scan.past, count + reach - 1, sign, end)
        goals, holds = goal.unfold(0, count, 1).movedim(-1, 1), hold.unfold(0, count, 1).movedim(-1, 1)
        if scan.past:
            goals, holds = goals.flip(0), holds.flip(0)
        # In the negated domain, where the soft minimum is a log-sum-exp.
        held = torch.logcumsumexp(-sign * holds, 0)
        return _extreme(sign, torch.cat([goals[:1], -sign * torch.logaddexp(-sign * goals[1:], held)]))

    def _padded(self, operator: Operator, start: int, count: int, outside: int, end: float = math.inf) -> Tensor:
        """Infinity of the sign `outside` stands before sample 0 and from `end` on."""
        before = min(count, max(0, -start))
        inside = int(min(count, end - start)) - before
        if inside == count:
            return self.evaluate(operator, start, count)
        middle = [self.evaluate(operator, start + before, inside)] if inside else []
        return torch.cat(
            [self.constant(outside * _HUGE, before), *middle, self.constant(outside * _HUGE, count - before - inside)]
        )

    def _term(self, term: f.Term, start: int, count: int) -> Tensor:
        match term:
            case f.Signal(name):
                return self._signals[name][start : start + count]
            case f.Constant(value):
                return self._like.new_tensor(value)
            case f.Arithmetic(function, arguments):
                return _FUNCTIONS[function](*(self._term(argument, start, count) for argument in arguments))
        raise TypeError(f"not a lowered term: {term!r}")

    def _require_observed(self, samples: int) -> None:
        if samples > self.samples:
            raise SignalError("A window inside an unbounded operator reaches past the trace. Bound the outer operator.")


def _signed(sign: int, values: Tensor) -> Tensor:
    return values if sign > 0 else -values


def _extreme(sign: int, values: Tensor) -> Tensor:
    return _signed(sign, torch.logsumexp(_signed(sign, values), 0))


def _slide(sign: int, values: Tensor, count: int) -> Tensor:
    """The soft extreme of each of `count` windows, from pieces whose lengths are the powers of two in its width."""
    width = len(values) - count + 1
    if count == 1:
        return _extreme(sign, values)[None]
    spans, span, pieces = _signed(sign, values), 1, []
    while span <= width:
        if width & span:
            pieces.append(spans.narrow(0, width % span, count))
        if 2 * span <= width:
            spans = torch.logaddexp(spans[:-span], spans[span:])
        span *= 2
    return _signed(sign, reduce(torch.logaddexp, pieces))
