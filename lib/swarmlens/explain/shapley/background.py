"""The typical rows that a state is compared with, and the one way to ask about blends of them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from swarmlens.arrays import Booleans, Floats, Integers, Matrix, known_mean
from swarmlens.policy import BATCH_VALUES

SORT_BY = 8  # the most features, and outputs, by which rows are judged alike


def neighbour_order(points: Floats) -> Integers:
    """An order of the points in which each is near the next: that of a k-d tree's leaves."""
    return np.asarray(KDTree(points, leafsize=4).indices)


class Background:
    """Rows and the outputs that `f` gives for them, sorted so that neighbours are alike.

    A feature is one column or a group of them. `offsets` is how far each feature lies from its
    mean, in standard deviations; the first column of a group stands for it.
    """

    def __init__(
        self, f: Callable[[Matrix], Floats], rows: Matrix, feature_of_column: Integers
    ) -> None:
        self.f, self.feature_of_column, outputs = f, feature_of_column, f(rows)
        self._columns = np.unique(feature_of_column, return_index=True)[1]
        self.features, self.mean = len(self._columns), outputs.mean(axis=0)
        self._centre, self._scale = known_mean(rows[:, self._columns]), np.ones(self.features)
        offsets = self.standardised(rows)
        self._scale = np.where(np.ptp(offsets, axis=0) > 0, offsets.std(axis=0), np.inf)
        offsets /= self._scale

        lively = outputs[:, np.argsort(-outputs.var(axis=0))[:SORT_BY]]
        lively = (lively - lively.mean(axis=0)) / (lively[:, 0].std() or 1)
        order = neighbour_order(np.hstack([lively] + [offsets] * (self.features <= SORT_BY)))
        self._lively = lively[order]
        self.rows, self.outputs, self.offsets = rows[order], outputs[order], offsets[order]
        self.squares = (self.offsets**2).sum(axis=1)

    def standardised(self, rows: Matrix) -> Floats:
        """The offsets of any rows. A missing value lies at the mean."""
        values = rows[..., self._columns]
        return np.where(np.isfinite(values), values - self._centre, 0) / self._scale

    @cached_property
    def ranks(self) -> Floats:
        """Each feature's rank among the rows, from 0 to 1, less its mean."""
        ranks = np.array([np.searchsorted(np.sort(each), each) for each in self.offsets.T]).T
        return (ranks - ranks.mean(axis=0)) / len(ranks)

    @cached_property
    def controls(self) -> Floats:
        """What is known of every row without asking, each column with a mean of 0."""
        return np.hstack([self.offsets, self.ranks, self._lively])

    def differs(self, state: Matrix, drawn: Integers) -> Booleans:
        """For each drawn row, the features in which it is not the state."""
        unlike = self.rows.take(drawn, axis=0) != state
        if self.features == len(state):
            return np.asarray(unlike)
        row, column = np.nonzero(unlike)
        found = np.zeros((len(drawn), self.features), bool)
        found[row, self.feature_of_column[column]] = True
        return found

    def blend(self, state: Matrix, coalitions: Booleans, drawn: Integers) -> Floats:
        """The outputs for each drawn row, with the state's values in a coalition's features."""
        outputs, step = np.empty((len(drawn), len(self.mean))), max(1, BATCH_VALUES // len(state))
        for part in (slice(at, at + step) for at in range(0, len(drawn), step)):
            rows, others = self.rows.take(drawn[part], axis=0), ~coalitions[part]
            # This is np.where(others, rows, state), five times as fast on a random mask.
            bits, own = rows.view(f"u{state.itemsize}"), state.view(f"u{state.itemsize}")
            bits ^= own
            bits *= others if self.features == len(state) else others[:, self.feature_of_column]
            bits ^= own
            outputs[part] = self.f(rows)
        return outputs
