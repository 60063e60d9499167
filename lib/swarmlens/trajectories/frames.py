"""Columns of text or of any type -> numbers, times and categories -> a log."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from swarmlens.trajectories.cells import Cells, as_identity, as_measure, decimal_marks
from swarmlens.trajectories.columns import MEASURES, SINGLE, Roles, first_roles, locate
from swarmlens.trajectories.log import Log
from swarmlens.trajectories.nests import holds_nests, leaves
from swarmlens.trajectories.table import from_columns
from swarmlens.trajectories.times import as_time, check_midnight

MAX_LISTS = 100  # distinct lists of fractions that may still be the names of actions


def frame_columns(frame: pd.DataFrame, wanted: Mapping[str, str]) -> dict[str, Any]:
    """The wanted columns of a DataFrame, which may be levels of its index."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.assign(**{str(n): frame.index.get_level_values(n) for n in levels})
    places = locate(wanted, header := frame.columns.tolist())
    found = {name: frame[header[place]] for name, place in places.items()}
    return {name: c if c.name == name else c.rename(name) for name, c in found.items()}


def from_raw(
    columns: dict[str, Any], roles: Roles, geographic: bool, decimal: str | None, comma: bool
) -> Log:
    """Give each column the type that its role needs, using it up, and make a log of them."""
    first, index = first_roles(roles), next(iter(columns.values())).index
    spelt = [name for name in columns if isinstance(columns[name], Cells)]
    measures = {name for name in spelt if first[name] in (*MEASURES, "time")}
    marks = {} if decimal else decimal_marks({n: columns[n] for n in spelt}, measures, comma)
    clocks = [n for n in roles["time"] if n in spelt or columns[n].dtype.kind != "m"]
    table: dict[str, Any] = {}
    parts: dict[str, list[str]] = {name: [] for name in first}
    for name, role in first.items():
        column = columns.pop(name)
        for part in leaves(column) if role in MEASURES else [column]:
            if part.name in table:
                raise ValueError(f"Flattening the state gives {part.name!r} twice: rename one.")
            table[part.name] = _typed(part, role, marks.get(name, decimal or "."))
            parts[name].append(part.name)
    for name in clocks:
        if table[name].dtype.kind == "m":
            keys = [table[key] for key in roles["episode"] + roles["agent"]]
            check_midnight(pd.Series(table[name], index, name=name), keys)
    named: dict[str, Any] = {r: [p for name in roles[r] for p in parts[name]] for r in roles}
    named |= {role: next(iter(roles[role]), None) for role in SINGLE}
    return from_columns(table, index, **named, geographic=geographic)


def _typed(column: Cells | pd.Series, role: str, mark: str) -> Any:
    """The column as an array of numbers, times or categories."""
    values = _parsed(column, role, mark) if isinstance(column, Cells) else _converted(column, role)
    if values.dtype.kind in "biuf" and not isinstance(values.dtype, np.dtype):  # nullable
        if not values.isna().any():
            values = values.to_numpy()
        else:
            values = values.astype(float if role in (*MEASURES, "time") else "category")
    if role == "action" and len(getattr(values, "categories", ())) > MAX_LISTS:
        example = str(values.categories[0])
        if re.match(r"[\[({].*\d\.\d", example):
            raise ValueError(
                f"Action {column.name!r} holds lists of amounts, such as {example[:40]}: name it "
                "in state instead, where each part becomes a column."
            )
    return values


def _parsed(cells: Cells, role: str, mark: str) -> Any:
    if cells.converted:
        return np.asarray(cells.text)
    if role == "time":
        return as_time(cells, mark)
    if role in MEASURES:
        return as_measure(cells, mark)
    return as_identity(cells, mark, gaps=role in ("action", "labels"))


def _converted(column: pd.Series, role: str) -> Any:
    """Numbers as they are, times as something that sorts, and all else as categories."""
    if column.dtype == object:
        if holds_nests(column):  # a pair such as (0, 1) is one name
            column = column.map(_spell, na_action="ignore")
        exact = pd.api.types.infer_dtype(column) in ("integer", "boolean") and column.hasnans
        column = column.convert_dtypes() if exact else column.infer_objects()
    if column.dtype == np.float16:  # which pandas can neither sort nor count
        column = column.astype(np.float32)
    ordered = column.dtype.kind in "mM" or getattr(column.dtype, "ordered", False)
    if column.dtype.kind in "biuf" or (role == "time" and ordered):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if role in ("time", "position") or (role == "state" and column.dtype == object):
        cells = Cells.of_series(column)
        return _parsed(cells, role, decimal_marks({"": cells}, set(), role == "state")[""])
    if column.dtype == object and pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer"):
        column = column.astype(str)
    values = pd.Categorical(column.array)
    return values.remove_categories("") if "" in values.categories.tolist() else values


def _spell(value: object) -> str:
    return str(value.tolist() if isinstance(value, np.ndarray) else value)
