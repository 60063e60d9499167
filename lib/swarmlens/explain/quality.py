"""Is an explanation any good? Stability, recovery, deletion and held-out fidelity."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swarmlens.arrays import Booleans, Floats

if TYPE_CHECKING:
    from swarmlens.explain.explainer import Explainer
    from swarmlens.explain.explanation import Explanation

ROWS = 100  # background rows over which a deleted feature is averaged


def top_set(weights: ArrayLike, k: int) -> frozenset[int]:
    """The positions of the `k` largest weights by size. A weight of exactly 0 is never chosen."""
    size = np.abs(np.asarray(weights, dtype=float))
    largest = np.argsort(-size, kind="stable")[:k]
    return frozenset(largest[size[largest] > 0].tolist())


def jaccard_distance(first: AbstractSet[Any], second: AbstractSet[Any]) -> float:
    """0 for equal sets, 1 for sets with nothing in common."""
    union = len(first | second)
    return 1 - len(first & second) / union if union else 0.0


def jaccard_matrix(sets: Sequence[AbstractSet[Any]]) -> Floats:
    """The distance between every two sets."""
    return np.array([[jaccard_distance(first, second) for second in sets] for first in sets])


def mean_distance(sets: Sequence[AbstractSet[Any]]) -> float:
    """The mean distance over all pairs of different runs."""
    if len(sets) < 2:
        raise ValueError(f"stability needs at least 2 runs to compare, not {len(sets)}")
    return float(jaccard_matrix(sets)[np.triu_indices(len(sets), 1)].mean())


def stability(explanations: Iterable[Explanation], k: int | None = 5) -> float:
    """The mean distance between repeated explanations' top `k`, or significant sets if None."""
    runs = list(explanations)
    if k is not None:
        return mean_distance([top_set(why.weights, k) for why in runs])
    if any(why.stderr.isna().any() for why in runs):
        return np.nan  # giving no verdict is not being steady
    return mean_distance([set(np.flatnonzero(why.significant)) for why in runs])


def random_distance(features: int, k: int) -> float:
    """The expected distance between two sets of `k` features picked at random."""
    ways = [comb(k, shared) * comb(features - k, k - shared) for shared in range(k + 1)]
    return sum(n / sum(ways) * (1 - shared / (2 * k - shared)) for shared, n in enumerate(ways))


def recovery(weights: ArrayLike, planted: Iterable[int]) -> float:
    """The share of the planted features among as many of the largest weights."""
    truth = {int(position) for position in planted}
    return len(top_set(weights, len(truth)) & truth) / len(truth)


def contributions(explainer: Explainer, state: Any, why: Explanation) -> Floats:
    """What each feature adds to the score: for LIME, its slope times its distance from the mean."""
    weights = why.weights.to_numpy()
    if why.method == "shapley":
        return weights
    reference = explainer.reference
    distance = np.nan_to_num(explainer.schema.encode(state)[0] - reference.mean)
    return np.asarray(weights * distance / np.where(reference.scale > 0, reference.scale, 1))


def deletion_curve(
    explainer: Explainer, state: Any, weights: ArrayLike, steps: int = 10, action: Any = None
) -> Floats:
    """The action's probability with none, one, two... of its best supporters deleted."""
    rank = np.argsort(np.argsort(-_in_order(explainer, weights), kind="stable"))
    deleted = rank < np.arange(min(steps, len(rank)) + 1)[:, None]
    return _without(explainer, state, deleted, action)


def deletion_score(
    explainer: Explainer, state: Any, weights: ArrayLike, steps: int = 10, action: Any = None
) -> float:
    """The mean fall along the deletion curve. Higher is better."""
    return mean_fall(deletion_curve(explainer, state, weights, steps, action))


def mean_fall(curve: Floats) -> float:
    """How far a curve lies below its first point, on average."""
    return float(curve[0] - curve[1:].mean())


def fidelity(
    explainer: Explainer,
    state: Any,
    weights: ArrayLike,
    trials: int = 40,
    seed: int = 0,
    action: Any = None,
) -> float:
    """How well the weights foresee deletions that no method has seen, as a correlation.

    Each trial deletes a random half of the features, and compares the sum of their weights with
    the fall in the action's probability.
    """
    weights = _in_order(explainer, weights)
    deleted = np.random.default_rng([seed, 1]).random((trials, len(weights))) < 0.5
    foreseen, fall = deleted @ weights, -_without(explainer, state, deleted, action)
    return float(np.corrcoef(foreseen, fall)[0, 1]) if np.ptp(foreseen) and np.ptp(fall) else 0.0


def _in_order(explainer: Explainer, weights: ArrayLike) -> Floats:
    """A weight for each feature: by name, if they bear the features' names."""
    names = explainer.groups.names
    if np.shape(weights) != (len(names),):
        raise ValueError(f"weights has shape {np.shape(weights)}; give all {len(names)} features'")
    named = isinstance(weights, pd.Series) and weights.index.isin(names).all()
    return np.asarray(pd.Series(weights).reindex(names) if named else weights, dtype=float)


def _without(explainer: Explainer, state: Any, deleted: Booleans, action: Any) -> Floats:
    """The action's mean probability with each set of features taken from the background."""
    row, background = explainer.schema.encode(state), explainer.background
    others = background[np.random.default_rng([0, 1]).permutation(len(background))[:ROWS]]
    score, masks = explainer.score(state, action), deleted[:, explainer.groups.of_column]
    return np.array([score(np.where(mask, others, row)).mean() for mask in masks])
