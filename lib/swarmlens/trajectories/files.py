"""One file or many -> the named columns, end to end, each row knowing its file and line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swarmlens.progress import progress
from swarmlens.trajectories.cells import Cells
from swarmlens.trajectories.columns import MEASURES, plain
from swarmlens.trajectories.delimited import Request
from swarmlens.trajectories.formats import read_file
from swarmlens.trajectories.paths import Files
from swarmlens.trajectories.table import check_size, where

# With these types, a gap turns neither long ids nor booleans into floats.
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def read_files(
    files: Files, roles: Mapping[str, str], names: Sequence[str], encoding: str | None, decimal: str
) -> tuple[dict[str, Any], bool]:
    """The columns in ``roles`` as Cells or Series, and whether commas separated their cells."""
    fields = [field for field in next(iter(files.values())) if field in roles]
    if not (wanted := [name for name in roles if name not in fields]):
        raise ValueError("No column of the files is named: give action, state or position.")
    measures = [name for name in wanted if roles[name] in (*MEASURES, "time")]
    request = Request(wanted, measures, names, encoding, decimal)
    parts, sizes, count = [], np.zeros(len(files), int), 0
    for number, path in enumerate(progress(files, "reading") if len(files) > 1 else files):
        for part in read_file(path, request):
            parts.append(part)
            sizes[number] += len(part.lines)
            check_size(count := count + len(part.lines), empty=True)
    check_size(count)
    if len({part.typed for part in parts}) > 1:
        raise ValueError("Some files are Parquet and some are not: read each kind, and join_logs.")
    typed, delimiters = parts[0].typed, {part.delimiter for part in parts}
    which = np.arange(len(files), dtype=np.int32).repeat(sizes)
    lines = np.concatenate([part.lines for part in parts])
    index = pd.Index(lines, name="row" if typed else "line", copy=False)
    if len(files) > 1:
        levels = [list(map(str, files)), range(index.max() + 1)]
        index = pd.MultiIndex(levels, [which, index], names=["file", index.name])
    columns: dict[str, Any] = {
        field: Cells(field, pa.array([values[field] for values in files.values()]), which, index)
        for field in fields
    }
    for name in wanted:
        pieces = [part.columns.pop(0) for part in parts]
        if typed:
            columns[name] = _series(name, pieces).set_axis(index)
        else:
            columns[name] = Cells.of(name, [c for piece in pieces for c in piece.chunks], index)
    if count > 2_000_000:  # or Arrow would keep the text's memory while NumPy takes more
        pa.default_memory_pool().release_unused()
    if not typed:
        columns = _without_blanks(columns, wanted)
        _refuse_other_rows([columns[name] for name in wanted], roles)
    if len(delimiters) > 1:
        _refuse_commas([columns[name] for name in wanted])
    return columns, delimiters == {","}


def _refuse_commas(read: list[Cells]) -> None:
    """One file's decimal comma must not turn another's 1.125 into 1125."""
    for cells in read:
        if not cells.converted and (marked := cells.match(r"^[-+]?[\d. ]+,\d")).any():
            cells.refuse(
                marked,
                ", and the files differ in format, so their decimal marks may too: read each "
                "kind, and join_logs",
            )


def _series(name: str, pieces: list[pa.ChunkedArray]) -> pd.Series:
    tables = [pa.table({"": piece}) for piece in pieces]
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"Give column {name!r} one type in every file. {error}") from None
    return table.to_pandas(types_mapper=NULLABLE.get, maps_as_pydicts="lossy")[""].rename(name)


def _without_blanks(columns: dict[str, Cells], names: list[str]) -> dict[str, Cells]:
    """Leave out the rows in which these columns are all blank."""
    read = [columns[name] for name in names]
    if all(cells.text.null_count for cells in read):
        keep = np.logical_or.reduce([cells.filled[cells.codes] for cells in read])
        check_size(int(keep.sum()))
        index = read[0].index[keep]
        for name, cells in columns.items():
            codes, used = pd.factorize(cells.codes[keep])
            columns[name] = Cells(name, cells.text.take(used), codes, index)
    return columns


def _refuse_other_rows(read: list[Cells], roles: Mapping[str, str]) -> None:
    """A second header, or a total under the table, must not pass for an episode."""
    if not any(cells.whole or cells.plain for cells in read):
        titles = [np.isin([*map(plain, c.text.to_pylist())], plain(c.name))[c.codes] for c in read]
        if (again := np.logical_and.reduce(titles)).any():
            place = where(read[0].index, again.argmax())
            raise ValueError(f"The header is repeated in {place}: remove it.")
    key, actions = read[0], [cells for cells in read if roles[cells.name] == "action"]
    if roles[key.name] in ("episode", "agent") and not key.whole:
        words, last = key.match(r"^\D*$"), np.arange(len(key.text)) == key.codes[-1]
        odd = words.sum() == 1 < len(words)  # a lone name among numbers
        if actions:
            odd = not actions[0].filled[actions[0].codes[-1]]
        if odd and (words & last)[key.codes].sum() == 1:
            key.refuse(last, ", which looks like a total or a note, not a step: remove the row")
