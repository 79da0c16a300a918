"""The STL engine beside the fastest peer at each job, one thread each. A figure counts only if the values agree.

Parsing is left out for everyone. So is building sentil's traces, though our times include reading the NumPy arrays.
"""

import itertools

import mstlo_python as mstlo
import numpy as np
import sentil
import torch
from numpy.typing import NDArray
from timing import best_of, duration, print_table, timed
from workloads import PERIOD_S, flights, template_formulas

from logic_vla import stl
from logic_vla.policy.smooth import smooth_robustness

_SEEDS = itertools.count(1)  # new formulas for every row, so that no row gains from an earlier one's cache


def _both(count: int) -> tuple[list[stl.Formula], list[sentil.Formula]]:
    """sentil gets whole-numbered times, since it does not allow for rounding at a window's ends."""
    seed = next(_SEEDS)
    in_samples = template_formulas(count, seed, per_second=round(1 / PERIOD_S))
    return [stl.parse(text) for text in template_formulas(count, seed)], [sentil.Formula.parse(t) for t in in_samples]


def _sentil_traces(signals: dict[str, NDArray[np.float64]]) -> list[sentil.Trace]:
    traces, samples = signals["x"].shape
    times = np.arange(samples, dtype=float)
    return [sentil.Trace(times, {name: rows[index] for name, rows in signals.items()}) for index in range(traces)]


def _compared(ours_s: float, theirs_s: float) -> list[str]:
    return [duration(ours_s), duration(theirs_s), f"{theirs_s / ours_s:.3g}"]


def batch(formula_count: int, trace_count: int) -> list[str]:
    (formulas, peers), signals = _both(formula_count), flights(trace_count)
    traces, bank = _sentil_traces(signals), sentil.FormulaBank()
    for index, peer in enumerate(peers):
        bank.add(str(index), peer)
    first_s, _ = timed(lambda: stl.robustness(formulas, signals, PERIOD_S, threads=1))
    ours_s, ours = best_of(lambda: stl.robustness(formulas, signals, PERIOD_S, threads=1))
    loop_s, theirs = best_of(lambda: [[peer.robustness(trace) for trace in traces] for peer in peers], repeats=1)
    bank_s, _ = best_of(lambda: [bank.robustness(trace) for trace in traces], repeats=1)
    np.testing.assert_allclose(ours, theirs, atol=1e-12)
    theirs_s = min(loop_s, bank_s)
    return [f"{formula_count:,} x {trace_count:,}", *_compared(ours_s, theirs_s), f"{theirs_s / first_s:.3g}"]


def long_trace(text: str, width: int) -> list[str]:
    text, signals = text.format(w=width), flights(1, 1_000_000)
    formula, peer, [trace] = stl.parse(text), sentil.Formula.parse(text), _sentil_traces(signals)
    ours_s, (lower, _) = best_of(lambda: stl.robustness_signal(formula, signals, 1, threads=1))
    theirs_s, theirs = best_of(lambda: peer.robustness_signal(trace))
    whole = slice(-2 * width)  # sentil scores the cut-off windows at the end as if they were whole
    np.testing.assert_allclose(lower[0, whole], theirs[whole], atol=1e-12)
    return [f"`{text}`", *_compared(ours_s, theirs_s)]


def online(formula_count: int) -> list[str]:
    texts, signals = template_formulas(formula_count, next(_SEEDS)), flights(1)
    samples = [dict(zip(signals, row, strict=True)) for row in np.concatenate(list(signals.values())).T.tolist()]

    def ours() -> tuple[float, list[float]]:
        monitors = [stl.Monitor(stl.parse(text), PERIOD_S) for text in texts]
        return timed(lambda: [[monitor.update(sample) for sample in samples][-1].lower for monitor in monitors])

    def follow(monitor: mstlo.Monitor) -> list[mstlo.MonitorOutput]:
        names = monitor.get_signal_identifiers()
        return [monitor.update(name, row[name], step / 10) for step, row in enumerate(samples) for name in names]

    def theirs() -> tuple[float, list[float]]:
        monitors = [mstlo.Monitor(mstlo.parse_formula(text), semantics="Rosi") for text in texts]
        seconds, outputs = timed(lambda: [follow(monitor) for monitor in monitors])
        return seconds, [[low for out in run for at, (low, _) in out.verdicts() if at == 0][-1] for run in outputs]

    (ours_s, our_values), (theirs_s, their_values) = (min(run() for _ in range(3)) for run in (ours, theirs))
    np.testing.assert_allclose(our_values, their_values, atol=1e-12)
    updates = formula_count * len(samples)
    return [f"{formula_count} x {len(samples)}", *_compared(ours_s / updates, theirs_s / updates)]


def smooth(formula_count: int, trace_count: int) -> list[str]:
    (formulas, peers), signals = _both(formula_count), flights(trace_count)
    traces, tensors = _sentil_traces(signals), {n: torch.tensor(v, requires_grad=True) for n, v in signals.items()}

    def ours() -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
        values = smooth_robustness(formulas, tensors, PERIOD_S)
        return values, torch.autograd.grad(values.sum(), list(tensors.values()), materialize_grads=True)

    ours_s, (values, gradients) = best_of(ours)
    theirs_s, theirs = best_of(lambda: [[p.smooth_value_and_gradient(t) for t in traces] for p in peers], repeats=1)
    np.testing.assert_allclose(values.detach(), [[value for value, _ in row] for row in theirs], atol=1e-9)
    np.testing.assert_allclose(gradients[0][0], np.sum([row[0][1]["x"] for row in theirs], axis=0), atol=1e-9)
    return [f"{formula_count:,} x {trace_count:,}", *_compared(ours_s, theirs_s)]


def main() -> None:
    torch.set_num_threads(1)
    stl.robustness(stl.parse("G(x > 0)"), flights(1, 1_000_000), PERIOD_S)  # loads the compiled code
    print_table(
        "Batch labelling, 161 samples a trace",
        ["Formulas x traces", "Ours", "sentil", "Ratio", "Ratio on the first call"],
        itertools.starmap(batch, [(10, 50), (50, 200), (1000, 200), (50, 5000), (500, 2000)]),
    )
    nested = [("G[0,{w}](F[0,{w}](x > 1))", width) for width in (2, 10, 1000, 100_000)]
    print_table(
        "The whole robustness signal of a trace of 1,000,000 samples",
        ["Formula", "Ours", "sentil", "Ratio"],
        itertools.starmap(long_trace, [*nested, ("(x > 1) U[0,{w}] (y > 1)", 10), ("(x > 1) U[0,{w}] (y > 1)", 1000)]),
    )
    print_table("One online update, with bounds", ["Formulas x samples", "Ours", "mstlo", "Ratio"], map(online, [50]))
    print_table(
        "Smooth value and gradient",
        ["Formulas x traces", "Ours", "sentil", "Ratio"],
        itertools.starmap(smooth, [(10, 20), (50, 200), (10, 2000)]),
    )


if __name__ == "__main__":
    main()
