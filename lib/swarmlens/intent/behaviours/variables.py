"""Variables: something that is known at each step, such as the action or a column's range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmlens.arrays import Floats, Reals
from swarmlens.binning import Bins
from swarmlens.trajectories.spelling import look_up

Codes = NDArray[np.int16]


@dataclass(frozen=True)
class Discrete:
    """Which of a few levels holds at each step; one past the last where none does."""

    levels: list[str]
    codes: Codes

    def __and__(self, other: Discrete) -> Discrete:
        both = [f"{a} and {b}" for a in self.levels for b in other.levels]
        codes = self.codes * np.int16(len(other.levels)) + other.codes
        codes[(self.codes == len(self.levels)) | (other.codes == len(other.levels))] = len(both)
        return Discrete(both, codes)

    def first(self, limit: int) -> Discrete:
        """The first ``limit`` levels alone."""
        return Discrete(self.levels[:limit], np.minimum(self.codes, limit))


@dataclass(frozen=True)
class Numeric:
    """A number at each step; NaN where there is none."""

    name: str
    values: Floats


def binned(name: str, values: Reals, bins: Bins) -> Discrete:
    """The range that each number is in."""
    codes = bins.codes(values).astype(np.int16, copy=False)
    codes = codes if len(bins) else np.zeros_like(codes)
    return Discrete([f"{name} is {text}" for text in bins.names], codes)


def categorised(name: str, values: pd.Series, known: pd.Index) -> Discrete:
    """Which of the ``known`` values each value is."""
    codes = (look_up(values, known) + values.isna().to_numpy()).astype(np.int16)
    return Discrete([f"{name} is {value}" for value in [*known, "something else"]], codes)


def commonest(values: pd.Series, limit: int) -> pd.Index:
    """The commonest values, in an order that does not depend on the order of the categories."""
    counts = values.value_counts()
    counts = counts[counts > 0]
    order = np.lexsort((np.asarray(counts.index, dtype=object).astype(str), -counts.to_numpy()))
    return pd.Index(np.asarray(counts.index, dtype=object)[order[:limit]], dtype=object)
