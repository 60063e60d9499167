"""From sampled effects to weights and standard errors, with less luck than a plain mean has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmlens.arrays import Floats, Integers
from swarmlens.explain.shapley.background import Background

ROUNDING = 1e-5  # an effect this much smaller than the largest is single-precision noise
NEAR = 0.5  # how far from a sample's mean its line is trusted, in its standard deviations
STRAIGHT = 0.99  # a line that explains this share of the variance is followed twice as far


def rounded(values: Floats, scale: Floats | float) -> Floats:
    """The values, with 0 for those that are only the rounding noise of numbers of that scale."""
    return np.where(np.abs(values) > ROUNDING * scale, values, 0)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Weights, features x outputs, with the independent parts of their errors.

    `errors[i]` is one sample's part in the error of the mean numbered `source[i]`. Those means are
    the weights themselves, unless `shares` says what each counts for in each weight. `unseen` is a
    further variance of each weight, shared among the outputs as the `moves` are.
    """

    weights: Floats
    source: Integers
    errors: Floats
    shares: Floats | None = None
    unseen: Floats | None = None
    moves: Floats | None = None

    def variance(self, contrast: Floats | None = None) -> Floats:
        """For each feature, that of `weights @ contrast`, or else the sum over all the outputs."""

        def squares(rows: Floats) -> Floats:
            return np.einsum("ij,ij->i", rows, rows) if contrast is None else (rows @ contrast) ** 2

        if self.shares is not None:
            return np.bincount(self.source, squares(self.errors), len(self.shares)) @ self.shares**2
        seen = np.bincount(self.source, squares(self.errors), len(self.weights)).astype(float)
        if self.moves is None:
            return seen
        return seen + self.unseen * squares(self.moves).sum() / ((self.moves**2).sum() or 1)

    def pooled(self, other: Estimate, share: float) -> Estimate:
        """The mean of two independent estimates, in which the other counts for `share`."""
        weights = (1 - share) * self.weights + share * other.weights
        errors = np.concatenate([(1 - share) * self.errors, share * other.errors])
        return Estimate(weights, np.concatenate([self.source, other.source]), errors, self.shares)


def average(background: Background, feature: Integers, row: Integers, effect: Floats) -> Estimate:
    """Each feature's mean effect, where `effect[i]` is that of `feature[i]` against `row[i]`."""
    weights = np.zeros((background.features, effect.shape[1]))
    if not len(feature):
        return Estimate(weights, feature, effect)
    order = np.argsort(feature * len(background.rows) + row)
    feature, row, y = feature[order], row[order], effect.take(order, axis=0).T.copy()
    starts = np.flatnonzero(np.diff(feature, prepend=-1))
    counts = np.diff(starts, append=len(feature))

    def mean(values: Floats) -> Floats:
        """For each sample, the mean over its feature's samples."""
        return (np.add.reduceat(values, starts, axis=-1) / counts).repeat(counts, axis=-1)

    # Fit a line to effect against offset, and read it at 0, the offset's true mean. That takes out
    # the luck of drawing high or low values. If 0 is far from the sample, go only part of the way.
    offset = background.offsets[row, feature]
    centre, n = mean(offset), counts.repeat(counts)
    x, level = offset - centre, mean(y)
    spread = mean(x * x)
    inverse = np.divide(1, spread, out=np.zeros_like(x), where=spread > 1e-12)
    slope, near = mean(x * y) * inverse, NEAR * np.sqrt(spread)
    straight = (slope**2).sum(axis=0) * spread > STRAIGHT * mean(((y - level) ** 2).sum(axis=0))
    reach = np.where(straight, 2 * near, near)
    drift = centre.clip(-reach, reach)
    found = level[:, starts] - slope[:, starts] * drift[starts]
    weights[feature[starts]] = rounded(found, np.abs(slope[:, starts])).T

    # A sample is judged by the line that the others give, or by their mean if it alone sets it.
    free = 1 - (1 + x * x * inverse) / n
    residuals = y - level - slope * (x * (free > 0.01))
    residuals *= (1 - x * drift * inverse) / n / np.where(free > 0.01, free, 1)
    # The rows were drawn evenly, so only the differences between neighbours are left to luck.
    previous = np.arange(len(feature)) - 1
    previous[starts] += counts
    errors = (residuals - residuals.take(previous, axis=1)) / 2**0.5
    # Further off, the true curve may go on or level off: the error allows for either.
    doubt = slope[:, starts] * (centre - centre.clip(-near, near))[starts] / 2
    return Estimate(weights, np.append(feature, feature[starts]), np.hstack([errors, doubt]).T)
