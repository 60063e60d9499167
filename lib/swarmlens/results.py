"""What every result can do: say itself in a sentence, and show a table and a figure."""

from __future__ import annotations

import re
import textwrap
from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROWS = 10  # of the table, when a result is printed
WIDTH = 100
METRICS = "application/vnd.swarmlens.metrics+json"  # the output type that carries `page.record`


class Result(ABC):
    """Prints as its sentence above its table. A dataclass that derives from it needs repr=False."""

    @property
    @abstractmethod
    def sentence(self) -> str:
        """The finding, in words."""

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The numbers behind the sentence, the most telling rows first."""

    @abstractmethod
    def plot(self, *, ax: Axes | None = None) -> Figure:
        """The result as a figure, drawn on `ax` if that is given."""

    def __repr__(self) -> str:
        sentence = "\n".join(textwrap.fill(line, WIDTH) for line in self.sentence.splitlines())
        table, rest = self._shown()
        text = "" if table.empty else table.to_string(line_width=WIDTH, max_colwidth=60)
        return "\n".join(filter(None, [sentence, text, rest]))

    def _repr_html_(self) -> str:
        table, rest = self._shown()
        paragraphs = [f"<p>{escape(line)}</p>" for line in self.sentence.splitlines()]
        paragraphs += [] if table.empty else [table.to_html(border=0)]
        return without_maths("".join(paragraphs) + (f"<p>{rest}</p>" if rest else ""))

    def _shown(self) -> tuple[pd.DataFrame, str]:
        """The table's first rows as text, and a line that counts the others."""
        table = self.table()
        rest = f"({len(table) - ROWS:,} more rows in .table())" if len(table) > ROWS else ""
        return table.head(ROWS).astype(object).map(short), rest


def short(value: Any) -> str:
    """A value as a sentence or a small table shows it: three digits, or all of a large number."""
    if not isinstance(value, float | np.floating):
        return str(value)
    if np.isnan(value):
        return "–"
    return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e21 else f"{value:z.3g}"


def apart(value: Any, *others: Any, digits: int = 6) -> str:
    """A value with as many digits as it takes to tell it from the others."""
    if isinstance(value, tuple):
        return f"({', '.join(apart(part, digits=digits) for part in value)})"
    if not isinstance(value, float | np.floating):
        return str(value)
    digits = max(digits, len(f"{abs(float(value)):.0f}")) if abs(float(value)) < 1e17 else digits
    alike = (v for v in others if v != value and f"{v:.{digits}g}" == f"{value:.{digits}g}")
    if any(alike) and digits < 17:
        return apart(value, *others, digits=digits + 1)
    return f"{value:.{digits}g}"


def without_maths(markup: str) -> str:
    """HTML in which Jupyter finds no maths: it never looks across elements."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", markup)
