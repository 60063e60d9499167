"""Groups of points with gaps between them: cut too finely, then merge wherever there is no gap."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.special import bdtr
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from swarmlens.arrays import Booleans, Floats, Integers
from swarmlens.intent.ensemble import class_means, discriminant

DEPTH = 0.75  # a gap is less dense than this share of either group
LEVEL = 0.003  # strict, since many gaps are tried
STRETCHES = np.transpose(np.triu_indices(13, 3))  # pairs of 13 even marks between two groups


def project(points: Floats, second: Booleans) -> Floats:
    """Each point's place on a line between two groups, fitted without it by ridge regression."""
    x, y = points - points.mean(axis=0), second - second.mean()
    ridge = (len(x) + 100) * np.var(x) + 1e-9
    hat = x @ np.linalg.inv(x.T @ x + ridge * np.eye(x.shape[1]))
    leverage = np.einsum("ij,ij->i", hat, x)
    return np.asarray((hat @ (x.T @ y) - leverage * y) / (1 - leverage))


def has_gap(points: Floats, second: Booleans) -> bool:
    """Whether the points thin out between two groups, which no skew or long tail can cause."""
    place = project(points, second)
    cores = np.array([_core(place[side]) for side in (~second, second)])
    if cores[1, 0] - cores[0, 1] <= 2e-9:
        return False
    edges = np.linspace(cores[0, 1] + 1e-9, cores[1, 0] - 1e-9, 13)
    ranges = np.vstack([cores, edges[STRETCHES]])
    count = np.sum((place >= ranges[:, :1]) & (place <= ranges[:, 1:]), axis=1)
    width = np.ptp(ranges, axis=1) + 1e-12
    share = DEPTH * width[2:] / (DEPTH * width[2:] + width[:2, None])
    chance = bdtr(count[2:], count[2:] + count[:2, None], share).max(axis=0).min()
    return bool(count[:2].min() >= 3 and chance < LEVEL)


def _core(values: Floats) -> Floats:
    """The 15% and 85% quantiles, without the overhead of ``np.quantile``."""
    places = np.arange(len(values))
    return np.interp([0.15 * places[-1], 0.85 * places[-1]], places, np.sort(values))


def find_groups(points: Floats, k: int | None, seed: int) -> Integers:
    """Each point's group: one of ``k``, or of as many as have gaps between them."""
    distinct = len(np.unique(points.round(6), axis=0))
    if k and k > distinct:
        raise ValueError(f"k is {k}, but only {distinct} can be told apart: give a lower k.")
    # A second view, of direction from the centre, brings out faint axes and tames outliers.
    angles = points / np.sqrt(np.linalg.norm(points, axis=0) + 1e-12)
    squares = np.sum(angles**2, axis=1, keepdims=True)
    angles /= np.sqrt(squares + np.median(squares) / 4 + 1e-12)
    found, pieces = [], min(distinct, max(len(points) // 8, 4))
    for start in [k] if k else np.unique(np.minimum([2, 4, 6, 9, 16], pieces)):
        for view in (angles, points):
            group = KMeans(start, n_init=10 if k else 2, random_state=seed).fit_predict(view)
            found.append(_settle(view, group) if k else _merge(points, view, group))
    most = max(group.max() for group in found)
    finest = np.unique([pd.factorize(group)[0] for group in found if group.max() == most], axis=0)
    return max(finest, key=lambda g: len(finest) > 1 and silhouette_score(angles, g))


def nearest_pairs(points: Floats, group: Integers) -> Integers:
    """Every two groups, nearest first."""
    pairs = np.transpose(np.triu_indices(group.max() + 1, 1))
    return pairs[np.argsort(pdist(class_means(points, group, group.max() + 1)))]


def _merge(points: Floats, view: Floats, group: Integers) -> Integers:
    """Join the nearest two groups that have no gap between them, until no such two are left."""
    group = _settle(view, np.unique(group, return_inverse=True)[1])
    for a, b in nearest_pairs(view, group):
        both = (group == a) | (group == b)
        if not has_gap(points[both], group[both] == b):
            return _merge(points, view, np.where(both, a, group))
    return group


def _settle(view: Floats, group: Integers) -> Integers:
    """Move points to their likeliest groups, allowing for the ways in which a group varies."""
    for _ in range(8):
        means = class_means(view, group, group.max() + 1)
        weights, offsets = discriminant(view, group, means, np.var(view - means[group]) / 2 + 1e-6)
        moved = np.argmax(view @ weights + offsets + np.log(np.bincount(group)), axis=1)
        if (moved == group).all() or len(np.unique(moved)) < len(means):
            break
        group = moved
    return group
