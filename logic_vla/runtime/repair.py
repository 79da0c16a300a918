"""A small random search around the policy's best plans: it retimes them, and bends them within a set distance."""

from collections.abc import Callable

import numpy as np

from logic_vla.data.poses import Floats, resampled
from logic_vla.runtime.scoring import Scorer

_PARENTS, _CHILDREN, _ROUNDS = 4, 48, 8
_SCANNED_CHILDREN = 10
_KNOTS = 24
_WIDTHS = (0.04, 0.35)  # of a change, as shares of the plan
_LEAST_SIZE = 0.08  # of a change, as a share of the largest
_LARGEST_SHIFT = 0.2  # of the plan's time, in one change


def repaired(
    wishes: Floats,
    costs: Floats,
    drivable: Callable[[Floats], Floats],
    scorer: Scorer,
    bends_m: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """The best plan found, and its cost. `bends_m` is how far a plan may move along each of x, y and z."""
    parents = costs.argsort()[:_PARENTS]
    costs, plans = costs[parents], drivable(wishes[parents])
    changes = np.zeros((len(parents), _KNOTS, 4))  # metres along x, y and z, then a share of the plan's time
    for _ in range(_ROUNDS):
        if costs[0] <= scorer.negligible:
            break
        chosen = (len(parents) * rng.random(_CHILDREN) ** 2).astype(int)
        tried = changes[chosen] + _bumps(np.append(bends_m, _LARGEST_SHIFT), rng)
        tried[..., :3] = np.clip(tried[..., :3], -bends_m, bends_m)
        children = drivable(_changed(wishes[parents[chosen]], tried))
        blind = scorer.blind_costs(children)
        best = (blind - costs[chosen]).argsort()[:_SCANNED_CHILDREN]
        costs = np.append(costs, blind[best] + scorer.obstacle_costs(children[best]))
        kept = costs.argsort(kind="stable")[:_PARENTS]
        parents, costs = np.append(parents, parents[chosen[best]])[kept], costs[kept]
        changes, plans = np.concatenate([changes, tried[best]])[kept], np.concatenate([plans, children[best]])[kept]
    return plans[0], float(costs[0])


def _bumps(largest: Floats, rng: np.random.Generator) -> Floats:
    """(children, knots, 4): one smooth bump each, along one axis or in time, which fades out at both ends."""
    shares = np.linspace(0, 1, _KNOTS)
    centres, widths = rng.random((_CHILDREN, 1)), _log_uniform(*_WIDTHS, rng)
    shapes = np.exp(-np.square((shares - centres) / widths))
    shapes[:, [0, -1]] = 0
    free = np.flatnonzero(largest)
    axes = np.eye(4)[rng.choice(free, _CHILDREN)] * largest
    sizes = rng.choice([-1, 1], (_CHILDREN, 1)) * _log_uniform(_LEAST_SIZE, 1, rng)
    return shapes[..., None] * (axes * sizes)[:, None]


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> Floats:
    return np.exp(rng.uniform(np.log(low), np.log(high), (_CHILDREN, 1)))


def _changed(wishes: Floats, changes: Floats) -> Floats:
    samples = np.arange(wishes.shape[1])
    dense = resampled(changes, samples * (_KNOTS - 1) / samples[-1])
    places = np.maximum.accumulate(samples + dense[..., 3] * samples[-1], axis=1)  # never backwards along the path
    changed = resampled(wishes, places)
    changed[..., :3] += dense[..., :3]
    return changed
