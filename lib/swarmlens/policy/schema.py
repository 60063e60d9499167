"""States as a user holds them (array, DataFrame, dict of arrays) to a numeric matrix and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces
from numpy.typing import NDArray

from swarmlens.arrays import Booleans, Matrix
from swarmlens.checks import listed
from swarmlens.policy.origin import source_log
from swarmlens.policy.spaces import MASK, Interface, Part

_FLAT = spaces.Tuple | spaces.Discrete  # observations that a model gets as flat rows
_LARGEST_EXACT = 2**53  # larger integers do not survive a trip through float64


class Schema:
    """The columns of a table of states, and how to hand rows back in the form they came in.

    Numbers and booleans are held as floats. Text, categories and anything else are held as
    codes 0, 1, 2..., with NaN for a missing value.

    Attributes:
        named: Whether the states came as a table, with names of their own.
        log: The recorded log that they came from, if any.
        interface: The spaces and names of the environment that gave them, if known.
        parts: The arrays that make up one state, with their shapes; none for a plain table.
        sequences: For each coded column of dates or huge integers, its first values, in order.
        columns: For each part, where its numbers stand in the matrix.
    """

    def __init__(self, states: Any, interface: Interface | None = None) -> None:
        self.named, self.log = isinstance(states, pd.DataFrame), source_log(states)
        self.interface = interface if self.log is None else self.log.interface
        self.parts: list[Part] = [] if self.interface is None else self.interface.parts
        self._levels: dict[int, pd.Index] = {}
        if self.named:
            self.names, self._dtypes = _unique_names(states.columns), list(states.dtypes)
        else:
            nest = isinstance(states, Mapping)
            arrays = {(k,): np.asarray(v) for k, v in states.items()} if nest else {(): states}
            self.parts = [Part(path, a.shape[1:], a.dtype) for path, a in arrays.items()]
            self.names = _unique_names(pd.Index([n for p in self.parts for n in _names(p)]))
            self._dtypes = [part.dtype for part in self.parts for _ in range(part.size)]
            text = nest and any(part.dtype.kind not in "biuf" for part in self.parts)
            needs_codes = text or any(map(_huge, arrays.values()))
            states = self._table(arrays.values()) if needs_codes else None
        if states is not None and any(dtype.kind not in "bf" for dtype in self._dtypes):
            self._dtypes, columns = list(states.dtypes), enumerate(c for _, c in states.items())
            self._levels = {j: _first_levels(c) for j, c in columns if not _is_number(c)}
        self.sequences = {
            j: levels
            for j, levels in self._levels.items()
            if levels.dtype.kind in "iumM" and self._dtypes[j] != "category"
        }
        dtypes = set(self._dtypes)
        self.dtype = np.dtype(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
        self._flat_dtype = np.dtype(np.int64) if all(d.kind in "iu" for d in dtypes) else self.dtype
        features = self.names if self.interface is None else pd.Index(self.interface.features)
        self.in_order, self.order = features.equals(self.names), self.names.get_indexer(features)
        # Whoever reorders a flat table means its order, as with any model that declares none.
        self.rearranged = not self.in_order and all(
            len(part.shape) < 2 and not isinstance(next(iter(part.path), 0), str)
            for part in self.parts
        )
        self.columns = np.split(self.order, np.cumsum([part.size for part in self.parts])[:-1])

    @property
    def coded(self) -> Booleans:
        """Which columns hold codes, whose order and distances mean nothing."""
        return np.isin(np.arange(len(self.names)), list(self._levels))

    def in_sequence(self, matrix: Matrix) -> Matrix:
        """The matrix, in which a date that came later has a code between its neighbours'."""
        matrix = matrix.copy() if self.sequences else matrix
        for j, first in self.sequences.items():
            late = np.flatnonzero(matrix[:, j] >= len(first))
            matrix[late, j] = first.searchsorted(self._levels[j][matrix[late, j].astype(int)]) - 0.5
        return matrix

    def encode(self, states: Any) -> Matrix:
        """One state or many as a matrix; named columns are matched by name."""
        states = unwrapped(states)
        keys = list(dict.fromkeys(part.path[0] for part in self.parts if part.path))
        if isinstance(states, Mapping):
            if keys and not self.names.isin(list(states)).all():  # it holds parts, not columns
                given = [key for key in states if key != MASK or key in keys]
                _check_names(pd.Index(given), pd.Index(keys))
                return self.join([part.of(states) for part in self.parts])
            many = any(np.ndim(value) for value in states.values())
            states = pd.DataFrame(dict(states) if many else [states])
        elif isinstance(states, pd.Series):
            states = pd.DataFrame(states.to_numpy()[None], columns=states.index)
        if isinstance(states, pd.DataFrame):
            # Go by position only if one side has no names of its own.
            named = (self.named or keys) and not isinstance(states.columns, pd.RangeIndex)
            if named or states.columns.isin(self.names).all():
                return self._encode_frame(states)
        rows, width = np.asarray(states, dtype=object if self._levels else None), len(self.names)
        shape = self.parts[0].shape if len(self.parts) == 1 else ()
        if len(shape) > 1 and shape in (rows.shape, rows.shape[1:]):
            return self.join([rows])
        if (width,) not in (rows.shape, rows.shape[1:]) and (width > 1 or rows.ndim > 1):
            raise ValueError(f"a state must have {width} values, but got shape {rows.shape}")
        if self._levels or rows.dtype.kind not in "biuf":
            return self._encode_frame(pd.DataFrame(rows.reshape(-1, width), columns=self.names))
        return np.ascontiguousarray(rows.reshape(-1, width), dtype=self.dtype)

    def join(self, arrays: Sequence[Any]) -> Matrix:
        """The matrix of some observations, from an array for each part."""
        if self._levels or not self.in_order:
            return self._encode_frame(self._table(arrays))
        if len(arrays) == 1:
            return np.array(arrays[0], self.dtype, order="C").reshape(-1, len(self.names))
        blocks = [np.reshape(a, (-1, p.size)) for a, p in zip(arrays, self.parts, strict=True)]
        return np.concatenate(blocks, axis=1, dtype=self.dtype, casting="unsafe")

    def decode(self, matrix: Matrix) -> Any:
        """Fresh rows in the form and dtypes of the original table."""
        return self.frame(matrix) if self.named else self.fold(matrix)

    def frame(self, matrix: Matrix) -> pd.DataFrame:
        """Fresh rows as a DataFrame."""
        if not self._levels and len(set(self._dtypes)) == 1 and self._dtypes[0] in ("f4", "f8"):
            return pd.DataFrame(matrix.astype(self._dtypes[0]), columns=self.names, copy=False)
        columns = {j: self._decode_column(j, matrix[:, j]) for j in range(len(self.names))}
        return pd.DataFrame(columns, copy=False).set_axis(self.names, axis=1)

    def fold(self, matrix: Matrix, allowed: Booleans | None = None) -> Any:
        """Fresh rows as an environment gives them: shaped, or in a dict. All else is flat."""
        space = None if self.interface is None else self.interface.observations
        if not self.parts or self.rearranged or isinstance(space, _FLAT):
            return self.flat(matrix)
        if self._levels or not self.in_order or self.parts[0].path:
            return self._nested(matrix, space, allowed)
        return _narrow(matrix, self.parts[0].dtype).reshape(-1, *self.parts[0].shape)

    def flat(self, matrix: Matrix) -> NDArray[Any]:
        """Fresh rows of numbers."""
        order = slice(None) if self.in_order or self.rearranged else self.order
        if not self._levels:
            return _narrow(np.ascontiguousarray(matrix[:, order]), self._flat_dtype)
        table = self.frame(matrix).iloc[:, order].astype(object).infer_objects()
        if text := [name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
            raise ValueError(
                f"the model takes numbers, but column {listed(text)} is not; encode it"
            )
        return np.array(table.to_numpy(), order="C")  # categories may well be numbers

    def values(self, row: Matrix) -> NDArray[Any]:
        """One encoded state as readable values, column by column."""
        if not self._levels:
            return row.copy()
        return np.asarray(self.frame(row[None]).to_numpy(dtype=object)[0])

    def _nested(self, matrix: Matrix, space: Any, allowed: Booleans | None) -> Any:
        """Each part's array at the end of its path of keys, and the mask if the space has one."""
        root: dict[Any, Any] = {}
        for part, columns in zip(self.parts, self.columns, strict=True):
            if self._levels and not self._levels.keys().isdisjoint(columns):
                dtype = part.dtype.kind if part.dtype.kind in "US" else part.dtype  # of any length
                array = self.frame(matrix).iloc[:, columns].to_numpy().astype(dtype)
            else:
                array = _narrow(matrix.take(columns, axis=1), part.dtype)
            *outer, key = (None, *part.path)
            inner = reduce(lambda level, key: level.setdefault(key, {}), outer, root)
            inner[key] = array.reshape(-1, *part.shape)
        if isinstance(space, spaces.Dict) and MASK in space.spaces and MASK not in root[None]:
            flags = np.empty((len(matrix), *(space[MASK].shape or ())), space[MASK].dtype)
            flags[:] = 1 if allowed is None else allowed
            root[None][MASK] = flags
        return root[None]

    def _table(self, arrays: Iterable[Any]) -> pd.DataFrame:
        pairs = zip(arrays, self.parts, strict=True)
        blocks = [pd.DataFrame(np.reshape(array, (-1, part.size))) for array, part in pairs]
        names = self.names if self.interface is None else self.interface.features
        return pd.concat(blocks, axis=1).set_axis(names, axis=1)

    def _encode_frame(self, frame: pd.DataFrame) -> Matrix:
        if not frame.columns.equals(self.names):
            _check_names(_unique_names(frame.columns), self.names)
            frame = frame[self.names]
        if not self._levels and all(dtype.kind in "biuf" for dtype in frame.dtypes):
            return np.ascontiguousarray(frame.to_numpy(dtype=self.dtype, na_value=np.nan))
        matrix = np.empty(frame.shape, self.dtype)
        for j, (_, column) in enumerate(frame.items()):
            matrix[:, j] = self._encode_column(j, column)
        return matrix

    def _encode_column(self, j: int, column: pd.Series[Any]) -> NDArray[Any]:
        if j not in self._levels:
            try:
                return column.to_numpy(dtype=np.float64, na_value=np.nan)
            except (TypeError, ValueError):
                raise ValueError(
                    f"column {column.name!r} must hold numbers; to use text, "
                    "give the background as a DataFrame with that column as text"
                ) from None
        present = pd.Index(column.dropna().unique())
        unseen = present[~present.isin(self._levels[j])]
        if len(unseen):
            if isinstance(self._dtypes[j], pd.CategoricalDtype):
                raise ValueError(
                    f"column {column.name!r} holds {unseen[0]!r}, which is not among its "
                    f"categories ({listed(self._levels[j])}); add it to the background's"
                )
            self._levels[j] = self._levels[j].append(unseen)  # earlier codes stay as they were
        codes = self._levels[j].get_indexer(pd.Index(column))
        return np.where(codes < 0, np.nan, codes)

    def _decode_column(self, j: int, values: Matrix) -> Any:
        dtype = self._dtypes[j]
        if j in self._levels:
            codes = np.nan_to_num(values, nan=-1).round().astype(np.intp)
            return pd.Series(self._levels[j].array.take(codes, allow_fill=True), dtype=dtype)
        if isinstance(dtype, np.dtype):
            return _narrow(values, dtype)
        whole = _narrow(np.nan_to_num(values), dtype.numpy_dtype).dtype == dtype.numpy_dtype
        return pd.array(values, dtype=dtype if whole else "Float64")


def tabulate(states: Any, argument: str = "states") -> tuple[Schema, Matrix]:
    """The schema of a table of states, and the table as a matrix. Do not write to the matrix."""
    states = unwrapped(states)
    if isinstance(states, pd.Series):
        states = states.to_frame()
    elif not isinstance(states, pd.DataFrame | Mapping):
        states = np.asarray(states)
    arrays = list(states.values()) if isinstance(states, Mapping) else [states]
    if not arrays or any(np.ndim(array) == 0 or np.size(array) == 0 for array in arrays):
        raise ValueError(f"{argument} holds no states; give an array or DataFrame, a row a state")
    schema = Schema(states)
    return schema, schema.encode(states)


def unwrapped(states: Any) -> Any:
    """A log's states, a tensor's array, or a list of dict observations as a dict of arrays."""
    if isinstance(states, np.ndarray | pd.DataFrame | pd.Series):
        return states
    if hasattr(states, "detach"):
        return states.detach().cpu().numpy()
    if isinstance(states, list | tuple) and states and isinstance(states[0], Mapping):
        return {key: np.array([state[key] for state in states]) for key in states[0]}
    return getattr(states, "states", states)


def _unique_names(names: pd.Index) -> pd.Index:
    if not names.is_unique:
        raise ValueError(f"column {names[names.duplicated()][0]!r} appears twice; rename one")
    return names


def _check_names(given: pd.Index, wanted: pd.Index) -> None:
    missing, extra = wanted[~wanted.isin(given)], given[~given.isin(wanted)]
    faults = [f"lacks {listed(missing)}"] if len(missing) else []
    faults += [f"has the extra {listed(extra)}"] if len(extra) else []
    if faults:
        raise ValueError(f"the state {' and '.join(faults)}; give it the background's columns")


def _names(part: Part) -> list[Any]:
    if part.path and not part.shape:
        return [part.path[0]]
    return [f"{part.path[0]}_{j}" if part.path else f"x{j}" for j in range(part.size)]


def _huge(values: Any) -> bool:
    whole = values.dtype.kind in "iu" and values.dtype.itemsize == 8
    return bool(whole and ((values > _LARGEST_EXACT) | (values < -_LARGEST_EXACT)).any())


def _is_number(column: pd.Series[Any]) -> bool:
    return column.dtype.kind in "biuf" and not _huge(column)


def _first_levels(column: pd.Series[Any]) -> pd.Index:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.categories
    levels = pd.Index(column.dropna().unique())
    return levels.sort_values() if levels.dtype.kind in "iumM" else levels


def _narrow(values: Matrix, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A copy in the given dtype, unless that would turn 0.5 or NaN into a whole number."""
    if dtype.kind == "f":
        return values.astype(dtype)
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype)
    return cast if np.array_equal(cast, values) else values.copy()
