"""A classifier that reads a label, such as a strategy, from behaviour alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from swarmlens.arrays import Floats, Integers, Singles
from swarmlens.checks import check_whole, seeded
from swarmlens.intent.behaviours.counting import Behaviours, Measures
from swarmlens.intent.ensemble import Ensemble
from swarmlens.intent.folds import group_samples
from swarmlens.intent.novelty import Novelty
from swarmlens.intent.samples import Samples, firsts, label_samples, number, sample_keys
from swarmlens.intent.tells import rank_tells
from swarmlens.trajectories.log import Log, Names
from swarmlens.trajectories.spelling import look_up

MAX_SAMPLES = 10_000
MAX_CELLS = 30_000_000  # samples x behaviours


def measure_samples(log: Log, samples: Samples, seed: int) -> tuple[Behaviours, Samples, Measures]:
    """Measure the behaviours of the samples, or of as many as are worth learning from."""
    rng, behaviours = seeded(seed), Behaviours(log, by_team=samples.whole)
    limit = min(MAX_SAMPLES, max(1_000, MAX_CELLS // len(behaviours.names)))
    samples = samples.thin(limit, rng)
    counted = behaviours.count(log, samples.member)
    return behaviours, samples, behaviours.measure(counted, samples.target)


class IntentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns to read a label from what agents do, and gives calibrated probabilities for new logs.

    A sample is an episode if the label is constant within episodes, and otherwise a trajectory.
    ``pool`` names columns of ``log.labels``: trajectories that agree in them form one sample.
    """

    def __init__(self, *, pool: Names = None, seed: int = 0) -> None:
        self.pool = pool
        self.seed = seed

    def fit(self, log: Log, label: str, *, groups: Names = None) -> Self:
        """Learn ``label``, a column of ``log.labels``. Calibration never splits ``groups``."""
        samples = group_samples(log, label_samples(log, label, self.pool), groups)
        self.behaviours_, samples, measures = measure_samples(log, samples, self.seed)
        self.label_, self.classes_ = label, samples.classes.to_numpy()
        self.whole_ = samples.whole
        table, classes = measures.table, len(self.classes_)
        self.ensemble_ = Ensemble(table, samples.target, samples.group, classes, self.seed)
        self.novelty_ = Novelty(self.ensemble_, table, samples.target)
        self.tells_ = rank_tells(measures, samples, self.behaviours_)
        return self

    def predict_proba(self, log: Log) -> Floats:
        """Probabilities: a row for each of ``samples(log)``, a column for each of ``classes_``.

        They fade towards equal shares for a sample that is unlike those learnt from.
        """
        tables = self._batches(log)
        found = [self.novelty_.temper(self.ensemble_.predict_proba(each), each) for each in tables]
        return np.concatenate(found)

    def novelty(self, log: Log) -> Floats:
        """For each of ``samples(log)``, the share of training samples that are less unusual."""
        return np.concatenate([self.novelty_.rank(each) for each in self._batches(log)])

    def predict(self, log: Log) -> NDArray[Any]:
        """The likeliest class of each of ``samples(log)``."""
        best = [self.ensemble_.predict_proba(each).argmax(axis=1) for each in self._batches(log)]
        return np.asarray(self.classes_[np.concatenate(best)])

    def score(self, log: Log, label: str | None = None) -> float:
        """The share of labelled samples that are read correctly."""
        member = self._members(log)[1]
        label = self.label_ if label is None else label
        if label not in log.labels or log.labels[label].isna().all():
            raise ValueError(f"The log has no label {label!r} to score against: add it to labels.")
        if (log.labels[label].groupby(member).nunique() > 1).any():
            raise ValueError(f"{label!r} varies within a sample of this log: pool it differently.")
        truth = log.labels[label].groupby(member).first()
        known = truth.notna().to_numpy()
        classes = pd.Index(self.classes_)
        said, true = (look_up(each, classes) for each in (pd.Series(self.predict(log)), truth))
        return float(np.mean(said[known] == true[known]))

    def samples(self, log: Log) -> pd.DataFrame:
        """The columns that identify each sample of a log, in the order of the predictions."""
        keys, member = self._members(log)
        return log.labels[list(keys)].take(firsts(member)).reset_index(drop=True)

    def tells(self, top: int = 3) -> pd.DataFrame:
        """The ``top`` behaviours (10 at most) that best set each class apart from the others."""
        check_is_fitted(self)
        check_whole("top", top, 1, 10)
        return self.tells_.groupby("class", sort=False).head(top).reset_index(drop=True)

    def _batches(self, log: Log) -> Iterator[Singles]:
        member = self._members(log)[1]
        return self.behaviours_.batches(log, member)

    def _members(self, log: Log) -> tuple[tuple[str, ...], Integers]:
        check_is_fitted(self)
        keys = sample_keys(log, self.pool, whole=self.whole_)
        return keys, number(log, keys, "pool")
