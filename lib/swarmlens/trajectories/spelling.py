"""Matching the values of two logs, in which the same cell may be a number, a boolean or text."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from swarmlens.arrays import Floats, Integers
from swarmlens.trajectories.cells import MISSING
from swarmlens.trajectories.log import UNKNOWN, is_continuous

TWINS = {"True": "1", "1": "True", "False": "0", "0": "False"}


def spelling(value: object) -> str:
    """One spelling for 1, 1.0 and "1"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def look_up(values: pd.Series, known: pd.Index) -> Integers:
    """Each value's place in ``known``, matched by its text; the next place for any other value."""
    codes, distinct = pd.factorize(values)
    names = [spelling(value) for value in known]
    places = {TWINS[name]: place for place, name in enumerate(names) if name in TWINS}
    places |= {name: place for place, name in enumerate(names)}
    found = [places.get(spelling(value), len(known)) for value in np.asarray(distinct, object)]
    return np.array([*found, len(known)])[codes]


def numbers(values: pd.Series) -> Floats:
    """A column as floats, with NaN for anything that is not a finite number."""
    if pd.api.types.is_numeric_dtype(values):
        floats = values.to_numpy(dtype=float, na_value=np.nan, copy=True)
    else:
        codes, distinct = pd.factorize(values)
        read = pd.to_numeric(np.asarray(distinct, dtype=object), errors="coerce")
        floats = np.append(np.asarray(read, dtype=float), np.nan)[codes]
    floats[np.isinf(floats)] = np.nan
    return floats


def read_like(column: pd.Series, first: pd.Series) -> pd.Series:
    """A column of a second log, with the values that it would have had in the first."""
    if first.dtype.kind in "biuf":
        return column if column.dtype.kind in "biuf" else pd.Series(numbers(column), column.index)
    if column.dtype == first.dtype:
        return column
    known = pd.Index(first.dropna().unique(), dtype=object)
    places = look_up(column, known)
    found = pd.Series(np.array([*known, None], object)[places], column.index)
    return found.where(places < len(known), column.astype(object)).astype("category")


def spelt_alike(columns: list[pd.Series]) -> list[pd.Series]:
    """One column of several logs. One word makes them all text, and one number numbers."""
    samples = [_distinct(column) for column in columns]
    if len({_kind(values) for values in samples if values}) < 2:
        return columns
    words = [value for values in samples for value in values if isinstance(value, str)]
    if not all(re.match(MISSING, word) for word in words):
        if any(map(is_continuous, columns)):
            name = columns[0].name
            raise ValueError(
                f"Column {name!r} has amounts in one log and words in another: mend it."
            )
        return [_renamed(column, spelling) for column in columns]
    if all(column.dtype == "category" for column in columns):
        return [_renamed(column, _number) for column in columns]
    return [c if c.dtype.kind in "iuf" else pd.Series(numbers(c), c.index) for c in columns]


def _distinct(column: pd.Series) -> list[object]:
    """Enough of a column's values to tell its kind."""
    values = column.dropna()
    values = values[:1] if column.dtype.kind in "biufmM" else values.drop_duplicates()
    return [value for value in values.tolist() if value != UNKNOWN]


def _kind(values: list[object]) -> type | None:
    return next((kind for kind in (str, bool) if any(isinstance(v, kind) for v in values)), None)


def _renamed(column: pd.Series, rename: Callable[[object], object]) -> pd.Series:
    return column.astype("category").map(rename, na_action="ignore").astype("category")


def _number(value: object) -> object:
    if isinstance(value, str):
        return value if value == UNKNOWN else None
    return int(value) if isinstance(value, bool | np.bool_) else value
