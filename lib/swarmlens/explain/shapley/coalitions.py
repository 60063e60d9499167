"""Very few features: find the mean outputs of every coalition, and apply Shapley's formula."""

from functools import cache
from math import comb

import numpy as np

from swarmlens.arrays import Booleans, Floats, Integers, Matrix, ranges
from swarmlens.explain.shapley.background import Background, neighbour_order
from swarmlens.explain.shapley.estimate import Estimate, rounded

PROBES = 256  # rows in which each feature is swapped, to see how much it matters
IDLE = 1e-3  # a feature that matters this much less than another would drown in its noise
OUTLIER = 10  # standard deviations


@cache
def formula(features: int) -> tuple[Booleans, Floats]:
    """Every coalition from none to all, and what its outputs count for in each Shapley value."""
    members = np.arange(2**features)[:, None] // 2 ** np.arange(features) % 2 == 1
    others = members.sum(axis=1, keepdims=True) - members
    chance = np.array([1 / (features * comb(features - 1, size)) for size in range(features)])
    return members, np.where(members, chance[others], -chance[others])


def exactly(background: Background, state: Matrix) -> Estimate:
    """Every coalition against every background row."""
    (members, shares), count = formula(background.features), len(background.rows)
    coalitions = members[1:].repeat(count, axis=0)
    outputs = background.blend(state, coalitions, np.arange(len(coalitions)) % count)
    worth = outputs.reshape(-1, *background.outputs.shape).mean(axis=1) - background.mean
    weights = rounded(shares[1:].T @ worth, np.abs(outputs - background.mean).mean())
    return Estimate(weights, np.zeros(0, int), outputs[:0])


def coalition_orders(background: Background) -> Integers | None:
    """For each coalition, the background sorted by the features that it leaves to the background.

    A few rows spread along that order give a close mean. But each coalition has rows of its own,
    so an idle feature would not come out at zero, and an outlier that all of them missed would be
    shared among the features. In those cases there are no orders.
    """
    rows, outputs, features = background.rows, background.outputs, background.features
    own, other = np.random.default_rng(0).integers(len(rows), size=(2, PROBES))
    swaps = background.feature_of_column == np.arange(features)[:, None]
    swapped = (background.f(np.where(swap, rows[other], rows[own])) for swap in swaps)
    size = np.array([np.linalg.norm(each - outputs[own]) for each in swapped])
    distance = ((outputs - background.mean) ** 2).sum(axis=1)
    if size.min() <= IDLE * size.max() or distance.max() > OUTLIER**2 * distance.mean():
        return None
    keys = size * background.ranks
    return np.array([neighbour_order(keys[:, ~kept]) for kept in formula(features)[0][1:-1]])


def by_coalitions(
    background: Background, orders: Integers, samples: int, state: Matrix, rng: np.random.Generator
) -> Estimate:
    """Every coalition against evenly spaced rows: more if it counts more, or leaves more open."""
    (members, shares), total = formula(background.features), len(background.rows)
    need = (np.linalg.norm(shares, axis=1) * np.sqrt((~members).sum(axis=1)))[1:-1]
    counts = np.clip(samples * need // need.sum(), 2, total).astype(int)
    which, step = np.arange(len(counts)).repeat(counts), ranges(0, counts)
    place = (step + rng.random(len(counts))[which]) * (total / counts)[which]
    drawn, coalitions = orders[which, place.astype(int)], members[1:-1].repeat(counts, axis=0)
    outputs = background.blend(state, np.vstack([members[-1], coalitions]), np.append(0, drawn))

    # Only the differences between neighbouring rows are left to luck, and none if all were used.
    spread = np.sqrt((1 - counts / total) / (2 * counts * (counts - 1)))
    scale = (spread[which] * (step > 0))[:, None]
    offsets = background.offsets.take(drawn, axis=0) * ~coalitions
    x, y = np.diff(offsets, axis=0, prepend=0) * scale, np.diff(outputs, axis=0) * scale
    # The offsets' true mean is 0, so whatever follows them in a straight line can be taken out.
    slopes = np.linalg.lstsq(x.T @ x, x.T @ y)[0]
    sums = np.add.reduceat(outputs[1:] - offsets @ slopes, counts.cumsum() - counts)
    weights = shares.T @ np.vstack([background.mean, sums / counts[:, None], outputs[0]])
    return Estimate(rounded(weights, np.abs(slopes).max()), which, y - x @ slopes, shares[1:-1])
