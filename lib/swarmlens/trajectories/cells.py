"""Cells of text -> numbers or categories, refusing what could be read in two ways."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmlens.arrays import Booleans
from swarmlens.trajectories.log import is_continuous
from swarmlens.trajectories.table import where

EITHER = "?"  # the decimal mark of a column in which every number is like 1.234
OTHER = {".": ",", ",": "."}  # the mark that groups thousands, for each decimal one
WHOLE = r"0|-?[1-9]\d{0,17}|[1-8]\d{18}"  # small enough for 64 bits
MISSING = r"(?i)^(#?n/?a|<na>|nan|null|\?)$"
PLAIN = r"-?\d+([{}]\d+)?([eE][-+]?\d+)?"  # with a place for the decimal mark
PADDED = r"^[+-]?0[0-9xX]"  # 007 is a name, not seven
CURRENCY = r"\p{Sc}\p{Zs}?-?[\d., ]+|[A-Z]{3}\p{Zs}[\d., ]*[.,]\d\d"
DECORATED = rf"^[-+(]?({CURRENCY}|[\d.,]+\D?[%\p{{Sc}})-])\)?$"
WITH_UNIT = r"^[-+]?\d[\d.,]*\p{Zs}?[\pL°][\pL\pN°/^]*\.?$"
ROUNDED_ID = r"^\d[.,]\d{1,5}E\+[1-9]\d$"
SPACERS = " \xa0\u2009\u202f'’"
TRUTH = {"true": True, "false": False}
TEXT = (pa.string(), pa.large_string())
FEW = 20  # a column of words and at most this many whole numbers may be categories, like cards
SAMPLE = 100


@dataclass(frozen=True)
class Cells:
    """One column: row ``i`` holds ``text[codes[i]]``, so a repeated spelling is parsed once."""

    name: str
    text: pa.Array  # null where the cell is empty
    codes: np.ndarray
    index: pd.Index

    @classmethod
    def of(cls, name: str, chunks: list[pa.Array], index: pd.Index) -> Cells:
        """A column of text, without the spaces around its cells, or of numbers throughout."""
        if all(chunk.type in (pa.float64(), pa.int64(), pa.null()) for chunk in chunks):
            numbers = np.concatenate(chunks, dtype=float, casting="unsafe")
            rows = np.arange(len(index), dtype=np.int32)
            return cls(name, pa.array(numbers, from_pandas=True), rows, index)
        column = pa.chunked_array(
            [c if c.type in TEXT else c.cast(pa.string()).fill_null("") for c in chunks]
        )
        if _all(column[:FEW], r"-?\d+[.,]\d+(e.*)?|\d{7,}") and len(column[:SAMPLE].unique()) > FEW:
            # Too few repeats to be worth finding.
            text, codes = column.cast(pa.large_string()).combine_chunks(), np.arange(len(column))
        else:
            encoded = column.dictionary_encode("encode").combine_chunks()
            text, codes = encoded.dictionary, np.asarray(encoded.indices)
        text = pc.utf8_trim_whitespace(text)
        filled = np.asarray(pc.binary_length(text)) > 0
        return cls(name, text if filled.all() else pc.if_else(filled, text, None), codes, index)

    @classmethod
    def of_series(cls, column: pd.Series) -> Cells:
        """The cells of a column of any type, as they would be written."""
        return cls.of(column.name, pa.table({"": column.astype(str)})[0].chunks, column.index)

    @property
    def converted(self) -> bool:
        """Whether ``text`` holds numbers already, one for each row."""
        return self.text.type not in TEXT

    @cached_property
    def filled(self) -> Booleans:
        """Which spellings are not empty."""
        return np.asarray(self.text.is_valid())

    @cached_property
    def whole(self) -> bool:
        """Whether every cell is a whole number, written plainly."""
        return not (self.converted or self.text.null_count) and _all(self.text, WHOLE)

    @cached_property
    def plain(self) -> bool:
        """Whether every filled cell is a number as programs write it, with a point if any mark."""
        return self.converted or _all(self.text, PLAIN.format("."))

    @cached_property
    def wordy(self) -> bool:
        """Whether no cell has a digit."""
        return not self.whole and _all(self.text, r"[^\d]*")

    def match(self, pattern: str, among: Booleans | None = None) -> Booleans:
        """Which spellings match a regular expression, of all or among some."""
        if among is None:
            return _match(self.text, pattern)
        found = among.copy()
        found[among] = _match(self.text.filter(among), pattern)
        return found

    def refuse(self, spellings: Booleans, why: str) -> NoReturn:
        """Stop at the first row that holds one of the spellings."""
        row = int(spellings[self.codes].argmax())
        value = self.text[self.codes[row]].as_py()[:40]
        raise ValueError(f"Column {self.name!r} has {value!r} in {where(self.index, row)}{why}.")

    def numbers(self, mark: str) -> pa.Array:
        """Each spelling as a number with this decimal mark, or null."""
        if mark == EITHER:
            self.refuse(
                self.match("[.,]") & self.match(f"{_number('.')}|{_number(',')}"),
                ", which reads in two ways: say which mark is the decimal one, decimal='.' or ','",
            )
        text = self.text
        if not (self.plain if mark == "." else _all(text, PLAIN.format(mark))):
            odd = self.filled & ~self.match(f"^{PLAIN.format(mark)}$")
            bare = pc.if_else(_match(text.filter(odd), _number(mark)), text.filter(odd), None)
            bare = pc.replace_substring_regex(bare, f"{_grouping(mark)}|^\\+", "")
            text = pc.replace_with_mask(text, odd, pc.replace_substring(bare, "−", "-"))
        if _all(text, WHOLE):
            return text.cast(pa.int64())
        return (text if mark == "." else pc.replace_substring(text, ",", ".")).cast(pa.float64())


def decimal_marks(columns: Mapping[str, Cells], measures: set[str], comma: bool) -> dict[str, str]:
    """Each column's decimal mark: as its numbers prove, or else as the other measures do.

    ``comma`` says that commas separate the cells. A point is then decimal, and "3,4" may be a pair.
    """
    marks = {name: _proven_mark(cells, comma) for name, cells in columns.items()}
    proven = {marks[name] for name in marks if name in measures} & {".", ","}
    for name, mark in marks.items():
        if mark == EITHER and len(proven) == 1:
            marks[name] = next(iter(proven))
        if name in measures and _files_disagree(columns[name], marks[name]):
            marks[name] = EITHER
    return {name: mark or "." for name, mark in marks.items()}


def as_identity(cells: Cells, mark: str, *, gaps: bool) -> Any:
    """Episodes, agents, actions, labels: numbers only if that keeps different cells different.

    With ``gaps``, a word such as NA among numbers is an empty cell.
    """
    if cells.whole:
        return np.asarray(cells.text.cast(pa.int64())).take(cells.codes)
    if cells.wordy:
        return _as_text(cells)
    if (rounded := cells.match(ROUNDED_ID)).any():
        cells.refuse(rounded, ", a long number that a spreadsheet rounded: save the column as text")
    if mark == EITHER or cells.match(rf"{PADDED}|^\+\d+$").any():
        return _as_text(cells)
    numbers = cells.numbers(mark)
    numeric, found = np.asarray(numbers.is_valid()), np.asarray(numbers.drop_null())
    words = cells.filled & ~numeric
    if (words & ~cells.match(MISSING, words & gaps)).any():
        return _as_text(cells)
    if found.dtype.kind == "f":
        spellings = pc.replace_substring_regex(cells.text.filter(numeric), r"[.,]0$", "").unique()
        if len(pd.unique(found)) < len(spellings) or (abs(found) >= 2**53).any():
            return _as_text(cells)
        if (found % 1 == 0).all():
            numbers = numbers.cast(pa.int64())  # 1.0 is 1
    if numbers.null_count:  # floats would round long ids
        return _categories(numbers.to_pylist(), cells)
    return np.asarray(numbers).take(cells.codes)


def as_measure(cells: Cells, mark: str) -> Any:
    """Numbers if the column is of numbers, else its text as typed; a stray word is an error."""
    if cells.whole or (cells.wordy and cells.filled.any()):
        return as_identity(cells, mark, gaps=False)
    numbers = cells.numbers(mark)
    values, numeric = np.asarray(numbers), np.asarray(numbers.is_valid())
    words, fractional = cells.filled & ~numeric, is_continuous(values)
    stray = words & ~cells.match(f"{MISSING}|^none$", words)
    if stray.any() and _are_amounts(cells, stray):
        cells.refuse(
            stray, ", a number with a unit or brackets: format the column as plain numbers"
        )
    if not fractional and cells.match(PADDED).any():
        return _as_text(cells)
    if not words.any() or (numeric.any() and not stray.any()):
        return values.take(cells.codes)
    strays, others = stray[cells.codes].sum(), numeric[cells.codes].sum()
    measured = fractional or len(numbers.drop_null().unique()) > FEW
    two_marks = fractional and cells.match(_number(OTHER[mark]), stray).any()
    if two_marks or (0 < strays < others and (measured or strays <= max(1, others // 10))):
        cells.refuse(
            stray, " among numbers: mend or empty the cell, or pass a DataFrame to keep it as text"
        )
    return _as_text(cells)


def _are_amounts(cells: Cells, words: Booleans) -> bool:
    """Whether these are all numbers with a sign or a unit. A few like "2 pair" are categories."""
    signed, united = cells.match(DECORATED, words), cells.match(WITH_UNIT, words)
    if (words & ~signed & ~united).any():
        return False
    if signed.any() or cells.match(r"\d[.,]\d", united).any():
        return True
    units = pc.utf8_ltrim(cells.text.filter(united), "+-0123456789").unique()
    return len(units) == 1 and united.sum() > FEW


def _proven_mark(cells: Cells, comma: bool) -> str | None:
    """The mark that the column's numbers prove, EITHER if they fit both, None if they have none."""
    if cells.converted:
        return "."
    if cells.whole or cells.wordy or (comma and cells.plain):
        return None
    for text in (cells.text[:SAMPLE], cells.text):  # the first cells usually settle it
        marked = text.filter(_match(text, "[.,]"))
        points, commas = _match(marked, _number(".")), _match(marked, _number(","))
        if (points != commas).any():
            return "." if points.sum() >= commas.sum() else EITHER if comma else ","
    return EITHER if points.any() and (not comma or cells.match(",").any()) else None


def _files_disagree(cells: Cells, mark: str | None) -> bool:
    """Whether some file has only the other mark, which may then be its decimal one."""
    if cells.index.nlevels == 1 or mark not in (".", ",") or cells.plain:
        return False
    files = cells.index.codes[0]
    own, other = (
        set(np.unique(files[cells.match(rf"^[-+]?[\d.,]*\d[{each}][\d.,]+$")[cells.codes]]))
        for each in (mark, OTHER[mark])
    )
    return not other <= own


def _number(mark: str) -> str:
    """A number with this decimal mark, whose thousands may be grouped."""
    whole = rf"(\d+|[1-9]\d{{0,2}}({_grouping(mark)}\d{{3}})+)"
    return rf"^[-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf(inity)?)$"


def _grouping(mark: str) -> str:
    return f"[{OTHER[mark]}{SPACERS}]"


def _as_text(cells: Cells) -> Any:
    # What looks the same is the same, such as é and e + ´.
    words = [w and normalize("NFC", w).replace("\xa0", " ") for w in cells.text.to_pylist()]
    said = {word.lower() for word in words if word and not re.match(MISSING, word)}
    if said and said <= TRUTH.keys():
        return pd.array([TRUTH.get(str(w).lower()) for w in words], "boolean").take(cells.codes)
    return _categories(words, cells)


def _categories(values: list[Any], cells: Cells) -> pd.Categorical:
    places = {value: place for place, value in enumerate(sorted(set(values) - {None}))}
    codes = np.array([places.get(value, -1) for value in values], np.min_scalar_type(-len(values)))
    return pd.Categorical.from_codes(codes.take(cells.codes), list(places), validate=False)


def _match(text: pa.Array, pattern: str) -> Booleans:
    found = pc.match_substring_regex(text, pattern)
    return np.asarray(found.fill_null(False) if found.null_count else found)


def _all(text: pa.Array, pattern: str) -> bool:
    """Whether the pattern is the whole of every cell that is not empty."""
    fits = re.compile(pattern, re.ASCII).fullmatch  # compiled once, unlike Arrow's
    if not all(fits(cell) for cell in text[:SAMPLE].to_pylist() if cell):
        return False
    return len(text) <= SAMPLE or bool(_match(text.drop_null(), f"^({pattern})$").all())
