"""Few features: walk from a background row to the state, one feature at a time."""

import numpy as np

from swarmlens.arrays import Floats, Integers, Matrix
from swarmlens.explain.shapley.background import Background
from swarmlens.explain.shapley.estimate import Estimate, rounded


def by_walks(
    background: Background, samples: int, state: Matrix, rng: np.random.Generator
) -> Estimate:
    """Every feature's effect in a random order from each row, averaged with the reverse order.

    The reverse makes two features that act only together come out exactly.
    """
    features = background.features
    drawn, weight = draw(background, samples // (2 * features - 2), state, rng)
    walks = len(drawn)
    # Features in which a row agrees with the state go last, where their steps need no asking.
    differs = background.differs(state, drawn)
    turn = (rng.random(differs.shape) - differs).argsort(axis=1).argsort(axis=1)
    walk, step = np.nonzero(np.arange(1, features) < differs.sum(axis=1, keepdims=True))
    stops = turn[walk] <= step[:, None]
    # The reverse walk stops at the complements of these coalitions. Both end at the state.
    coalitions = np.vstack([stops, ~stops, np.ones(features, bool)])
    outputs = background.blend(state, coalitions, np.concatenate([drawn[walk], drawn[walk], [0]]))

    lead = (outputs[-1] - background.outputs[drawn])[:, None].repeat(features + 1, axis=1)
    lead[:, 0] *= -1
    lead[walk, step + 1] = outputs[: len(walk)] - outputs[len(walk) : -1]
    effects = np.diff(lead, axis=1)[np.arange(walks)[:, None], turn] / 2
    largest = np.abs(effects).max(axis=0).max(axis=1)
    effects[:, rounded(largest, largest.max()) == 0] = 0

    controls = np.hstack([weight - 1, weight * background.controls[drawn]])
    weights, errors = controlled_mean(weight * effects.reshape(walks, -1), controls)
    source = np.tile(np.arange(features), walks)
    return Estimate(weights.reshape(features, -1), source, errors.reshape(len(source), -1))


def draw(
    background: Background, count: int, state: Matrix, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Evenly spaced rows, and a column of what each counts for.

    A row near the state has little to say, so it is drawn less often and counts for more.
    """
    total = len(background.rows)
    if count >= total:
        return np.arange(total).repeat(count // total), np.ones((count // total * total, 1))
    own = background.standardised(state)
    distance = np.sqrt(np.abs(background.squares - background.offsets @ (2 * own) + own @ own))
    chance = distance + (distance.mean() / 5 or 1)
    points = (np.arange(count) + rng.random()) * chance.sum() / count
    drawn = np.searchsorted(chance.cumsum()[:-1], points)
    return drawn, chance.mean() / chance[drawn, None]


def controlled_mean(y: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """The mean of the rows of `y`, and each row's part in its error.

    The controls' true means are 0. Fitting `y` to them and reading the fit there takes out the luck
    of the draw, but a control is left out if that would mean reading far outside the sample.
    """
    count, drift = len(y), controls.mean(axis=0)
    kept = np.flatnonzero(controls.var(axis=0) > drift**2)[: count // 8]
    x = controls[:, kept] - drift[kept]
    # Make each control independent of those before it, and test again.
    unmix = np.linalg.inv(np.linalg.cholesky(x.T @ x / count + 1e-10 * np.eye(len(kept))))
    unmix = unmix[np.logical_and.accumulate(np.abs(unmix @ drift[kept]) < 1)]
    x, drift, level = x @ unmix.T, unmix @ drift[kept], y.mean(axis=0)
    slopes = x.T @ y / count

    # A row is judged by the fit that the others give, or by their mean if it alone sets the fit.
    free = 1 - (1 + (x * x).sum(axis=1, keepdims=True)) / count
    residuals = y - level - (x * (free > 0.01)) @ slopes
    residuals *= (1 - x @ drift[:, None]) / count / np.where(free > 0.01, free, 1)
    # The rows were drawn evenly, so only the differences between neighbours are left to luck.
    errors = (residuals - np.roll(residuals, 1, axis=0)) / 2**0.5
    return rounded(level - drift @ slopes, np.abs(slopes).sum(axis=0)), errors
