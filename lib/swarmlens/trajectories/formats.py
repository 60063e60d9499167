"""Files of any format -> the named columns, as text or with the types that the file gave them."""

from __future__ import annotations

import csv
import io
import itertools
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from swarmlens.checks import listed
from swarmlens.trajectories.columns import locate, plain
from swarmlens.trajectories.delimited import HEAD, Columns, Request, find_header, read_delimited
from swarmlens.trajectories.table import check_size

SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
RECORDS = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", *SHEETS, *RECORDS)
BATCH = 20_000  # JSON records held as Python objects at a time


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is in."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 12, 0) : error.end]
        if b"\0" in error.object and error.encoding == "utf-8":
            raise ValueError(
                f"{path} is not text: export it as CSV, or pass a DataFrame."
            ) from None
        raise ValueError(
            f"{path} is not {error.encoding} text, as it holds {near!r}: say how it was saved, "
            "such as encoding='cp1252' for Windows in western Europe and the Americas."
        ) from None
    except (OSError, pa.ArrowException, csv.Error, CalamineError) as error:
        cause = " ".join(str(error).split())[:150]
        raise ValueError(f"{path} is damaged or unreadable ({cause}): export it again.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def open_parquet(path: Path) -> pq.ParquetFile | None:
    """The file as Parquet, if that is what it is: a saved log may have any name."""
    with path.open("rb") as file:
        start = file.read(5)
    # Parquet's first record opens with this byte, which tells it from a CSV column called PAR1.
    if start != b"PAR1\x15" and not (start[:4] == b"PAR1" and path.suffix == ".parquet"):
        return None
    parquet = pq.ParquetFile(path, page_checksum_verification=True)
    check_size(parquet.metadata.num_rows, empty=True)
    return parquet


def read_file(path: Path, request: Request) -> Iterator[Columns]:
    """The wanted columns of Parquet, of a workbook, of JSON Lines or of delimited text."""
    with naming(path):
        if (parquet := open_parquet(path)) is not None:
            header = parquet.schema_arrow.names
            found = [header[place] for place in locate(request.wanted, header).values()]
            table = parquet.read(found)
            yield Columns([table[name] for name in found], np.arange(len(table)), typed=True)
        elif path.suffix.lower() in SHEETS:
            yield from read_delimited(_sheet(path, request.wanted, request.decimal), request)
        elif set(RECORDS) & {suffix.lower() for suffix in path.suffixes[-2:]}:
            with _open_text(path, request.encoding) as file:
                yield _read_records(file, request.wanted, request.decimal)
        else:
            with _open_text(path, request.encoding) as file:
                yield from read_delimited(file, request)


def _open_text(path: Path, encoding: str | None) -> TextIO:
    """UTF-16 announces itself, as JSON's rule knows. No 8-bit encoding does, so none is guessed."""
    data = io.BufferedReader(pa.input_stream(path))
    marked = json.detect_encoding(data.peek(4))
    return io.TextIOWrapper(data, encoding if encoding and marked == "utf-8" else marked)


def _sheet(path: Path, wanted: Collection[str], decimal: str) -> TextIO:
    """The sheet with the wanted columns as CSV, so that its rows are read like any others."""
    book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    sheets, fit = {}, []
    for name, frame in book.items():
        csv.writer(text := io.StringIO()).writerows(
            _spell(row, decimal) for row in frame.to_numpy()
        )
        sheets[name] = text.getvalue()
        header = find_header(sheets[name].split("\n", HEAD)[:HEAD], wanted)
        if {*map(plain, wanted)} <= {*map(plain, header.names)}:
            fit.append(name)
    if len(fit) > 1:
        raise ValueError(
            f"The sheets {listed(fit)} all have those columns: pass the one that you mean, as "
            "pandas.read_excel(path, sheet_name=...)."
        )
    return io.StringIO(sheets[fit[0]] if fit else max(sheets.values(), key=len, default=""), None)


def _read_records(file: TextIO, wanted: Collection[str], decimal: str) -> Columns:
    """An object a line. A key that a record lacks is an empty cell."""
    sought, records = {plain(name) for name in wanted}, _records(file)
    chunks: dict[str, list[pa.Array]] = {}  # of every key, but filled only for those sought
    lines: list[int] = []
    while batch := dict(itertools.islice(records, BATCH)):
        for key in dict.fromkeys(itertools.chain(chunks, *batch.values())):
            column = chunks.setdefault(key, [pa.nulls(len(lines), pa.string())])
            if plain(key) in sought:
                cells = _spell([record.get(key) for record in batch.values()], decimal)
                column.append(pa.array(cells, pa.string()))
        lines += batch
        check_size(len(lines))
    columns = list(chunks.values())
    places = locate(wanted, list(chunks)).values()
    return Columns([pa.chunked_array(columns[place]) for place in places], np.array(lines))


def _records(file: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                yield number, {**json.loads(line)}
            except (json.JSONDecodeError, TypeError, RecursionError):
                raise ValueError(
                    f"Line {number} is not a JSON object: give one a line, or pass a DataFrame."
                ) from None


def _spell(values: Iterable[Any], decimal: str) -> list[str]:
    """Cells of a sheet, or values in JSON, as a CSV file would hold them."""

    def seconds(span: timedelta) -> str:
        return str(span.total_seconds()).replace(".", decimal)

    spellers: dict[type, Callable[[Any], str]] = {
        float: lambda number: str(number).removesuffix(".0").replace(".", decimal),
        timedelta: seconds,
        pd.Timedelta: seconds,
        dict: json.dumps,
        list: json.dumps,
    }
    return ["" if value is None else spellers.get(type(value), str)(value) for value in values]
