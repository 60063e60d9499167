"""Text with a row a line, as programs and spreadsheets write it -> columns of text."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from swarmlens.checks import listed
from swarmlens.trajectories.columns import locate, plain

HEAD = 50  # how many lines down the header may be
BLOCK = 1 << 20  # characters read at a time: few enough to stay in the processor's cache
FRACTION = re.compile(r"-?\d+\.\d+(e[-+]\d+)?")
GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # may be thousands, unless commas separate cells


class Request(NamedTuple):
    """What to read from each file, and what the user said about the files."""

    wanted: list[str]
    measures: list[str]  # those of the wanted columns in which 1.10 is the same as 1.1
    names: Sequence[str]
    encoding: str | None
    decimal: str


class Columns(NamedTuple):
    """The wanted columns in a stretch of a file, and each row's line."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    delimiter: str = ","  # if it is a comma, a point in a number is decimal
    typed: bool = False  # the file gave them types, as Parquet does


class Header(NamedTuple):
    """The names of all the columns, what separates them, and the number of lines above the rows."""

    names: list[str]
    delimiter: str
    lines: int


def read_delimited(file: TextIO, request: Request) -> Iterator[Columns]:
    """The wanted columns, a block of rows at a time."""
    wanted, names = request.wanted, request.names
    head = list(itertools.islice(file, HEAD))
    header = _given_header(head, names) if names else find_header(head, wanted)
    if not {*map(plain, wanted)} & {*map(plain, header.names)}:
        raise ValueError(
            f"There is no header with the columns {listed(wanted)}: check them, or name the "
            f"columns with names=[...]. The file starts {''.join(head)[:120]!r}."
        )
    if len(header.names) == 1:  # then spaces part words, not cells
        header = header._replace(delimiter=",")
    places, head = locate(wanted, header.names), head[header.lines :]
    pointed = _pointed(head, header.delimiter) if request.decimal == "." else set()
    inferred = pointed & {places[name] for name in request.measures}
    for block in _blocks("".join(head), file):
        part, rows = _split(block, header, list(places.values()), inferred)
        header = header._replace(lines=header.lines + rows)
        yield part


def _pointed(head: list[str], delimiter: str) -> set[int]:
    """The columns that start with a decimal point. Arrow can turn their plain blocks to numbers."""
    return {
        place
        for row in csv.reader(_lines(head[:4], delimiter), delimiter=delimiter)
        for place, cell in enumerate(row)
        if FRACTION.fullmatch(cell) and (delimiter == "," or not GROUPED.fullmatch(cell))
    }


def _blocks(start: str, file: TextIO) -> Iterator[bytes]:
    """Whole lines, cut where no quote is open unless one stays open for four blocks more."""
    while block := "".join([start, file.read(BLOCK), file.readline()]).encode():
        lines, more, start = [block], 0, ""
        quotes = b'"' in block and int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')))
        while quotes % 2 and more < 4 * BLOCK and (line := file.readline().encode()):
            lines.append(line)
            quotes, more = quotes + line.count(b'"'), more + len(line)
        yield b"".join(lines)


def find_header(head: list[str], wanted: Collection[str]) -> Header:
    """The first row that has all the wanted names, or else the nearest to it."""
    sought = {plain(name) for name in wanted}
    best, best_score = Header([], ",", 0), (0, 0)
    for delimiter in _delimiters(head):
        rows = csv.reader(_lines(head, delimiter), delimiter=delimiter)
        for row in rows:
            found = len(sought.intersection(map(plain, row)))
            if found == len(sought):
                return Header(row, delimiter, rows.line_num)
            full = sum(bool(cell.strip()) for cell in row) > len(row) / 2  # unlike a title
            if (found, full * len(row)) > best_score:
                best, best_score = Header(row, delimiter, rows.line_num), (found, full * len(row))
    return best


def _given_header(head: list[str], names: Sequence[str]) -> Header:
    """The delimiter that cuts the first row, below any comments, into a cell for each name."""
    top = next((at for at, line in enumerate(head) if line.strip()[:1] not in "#"), len(head))
    widths = []
    for delimiter in _delimiters(head[top:]):
        row = next(csv.reader(_lines(head[top:], delimiter), delimiter=delimiter), names)
        if len(row) == len(names):
            titled = [*map(plain, row)] == [*map(plain, names)]
            return Header(list(names), delimiter, top + titled)
        widths.append(len(row))
    raise ValueError(
        f"Line {top + 1} has {max(widths)} cells, and names has {len(names)}: name every column."
    )


def _delimiters(head: list[str]) -> list[str]:
    """Those that occur, the commonest first. Spaces come last, as they also pad and part words."""
    text = "".join(head)
    return [*sorted(filter(text.count, "\t;|,"), key=text.count, reverse=True), " "]


def _lines(head: list[str], delimiter: str) -> list[str]:
    if delimiter != " ":
        return head
    return [" ".join(line.removeprefix("#").split()) for line in head]  # NumPy comments its header


def _single_spaced(text: bytes) -> bytes:
    """Whole lines, with one space between cells and none at either end."""
    data = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    data = data[(data != ord(" ")) | np.append(False, data[:-1] > ord(" "))]
    return data.tobytes().replace(b" \n", b"\n").removesuffix(b" ")


def _split(
    block: bytes, header: Header, places: list[int], inferred: set[int]
) -> tuple[Columns, int]:
    """The columns at these places, and the number of rows in the block."""
    data = _single_spaced(block) if header.delimiter == " " else block
    last, skipped = len(header.names) - 1, set()
    ragged: list[arrow_csv.InvalidRow] = []

    def on_uneven(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(header.delimiter, "").strip():
            skipped.add(row.number - 1)
        elif not ragged:
            ragged.append(row)
        return "skip"

    quoted, keys = b'"' in block, [str(place) for place in range(last + 1)]
    read = {*places, last} if quoted else set(places)
    parse = partial(
        arrow_csv.read_csv,
        pa.py_buffer(data or b"\n"),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=keys),
        arrow_csv.ParseOptions(
            delimiter=header.delimiter,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven,
        ),
    )
    convert = partial(
        arrow_csv.ConvertOptions, check_utf8=False, include_columns=[keys[at] for at in read]
    )
    text = {keys[at]: pa.string() for at in read - inferred}
    fractions = {keys[at]: pa.float64() for at in inferred}
    try:  # the usual case, as Arrow is slow to infer types and to look for every spelling of a gap
        table = parse(convert(column_types=text | fractions, null_values=["", "NA"]))
    except pa.ArrowInvalid:
        table = parse(convert(column_types=text))
    for row in ragged:
        raise ValueError(
            f"Line {header.lines + row.number} has {row.actual_columns} cells and the header has "
            f"{last + 1}: remove it if it is a note, or quote cells that hold "
            f"{header.delimiter!r}. It starts {row.text[:40]!r}."
        )
    rows = len(table) + len(skipped)
    lines = np.arange(header.lines + 1, header.lines + 1 + rows, dtype=np.int32)
    lines = np.delete(lines, list(skipped)) if skipped else lines
    # A quote left open in any other column makes its row too short, which is caught above.
    if quoted and table[keys[last]].type == pa.string():
        rest = f"\n(.*[{header.delimiter}]){{{min(last, 9)}}}"
        for line in lines[np.asarray(pc.match_substring_regex(table[keys[last]], rest))]:
            raise ValueError(f"A quote in line {line} swallows the rows below: close or remove it.")
    return Columns([table[keys[at]] for at in places], lines, header.delimiter), rows
