"""What a chapter puts on its page: prose with live numbers, source, figures, tables, metrics."""

import base64
import inspect
import os
import re
import sys
import textwrap
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from swarmlens.files import csv_bytes
from swarmlens.plots.render import SHOWN_DPI, SVG, render
from swarmlens.results import METRICS, without_maths


def say(markdown: str) -> None:
    """Show a paragraph. Pass anything that a user wrote through `text` first."""
    display({"text/markdown": inspect.cleandoc(markdown)}, raw=True)


def text(value: object) -> str:
    """Escape a value so that neither Markdown, HTML nor maths can read anything into it."""
    plain = " ".join(str(value).split())
    escaped = re.sub(r"[^\w ,]|_", lambda match: f"&#{ord(match[0])};", plain)
    # Jupyter looks for maths after it has decoded entities, but never across elements.
    return re.sub(r"&#(36|92);", r"<span>\g<0></span>", escaped)


def show(function: Any) -> None:
    """Show a function's source, read from the installed library."""
    source = textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
    display({"text/markdown": f"````python\n{source}````"}, raw=True)


def html(markup: str) -> None:
    display({"text/html": markup}, raw=True)


def figure(plot: Figure, caption: str, *, alt: str) -> None:
    """Show a figure with its caption and a description for those who cannot see it."""
    kind, picture = render(plot)
    data, width = base64.b64encode(picture).decode(), round(plot.get_figwidth() * SHOWN_DPI)
    if kind == SVG:
        html(f'<img alt="{escape(alt)}" width="{width}" src="data:{kind};base64,{data}">')
    else:
        metadata = {kind: {"alt": alt, "width": width}}
        display({kind: data, "text/plain": alt}, metadata=metadata, raw=True)
    html(f'<p class="figure-caption"><em>{text(caption)}</em></p>')


def table(
    frame: pd.DataFrame | pd.Series, caption: str, *, digits: int = 3, summary: str = ""
) -> None:
    """Show a table, folded under `summary` (HTML) if that is given."""
    frame = pd.DataFrame(frame)
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if frame.index.name is not None and frame.columns.nlevels == 1:  # saves a row of blank headers
        names = [str(name) for name in (frame.index.name, frame.columns.name) if name is not None]
        frame = frame.rename_axis(index=None, columns=" ↓ ".join(names) + " →" * (len(names) - 1))
    markup = frame.to_html(
        index=not numbered,
        border=0,
        na_rep="–",
        float_format=lambda value: f"{value:z,.{digits}f}",
    )
    markup = f'<p class="table-caption"><em>{text(caption)}</em></p>{without_maths(markup)}'
    html(f"<details><summary>{summary}</summary>{markup}</details>" if summary else markup)


def download(frame: pd.DataFrame | pd.Series, name: str) -> None:
    """Offer a table, with its row labels, as a CSV file that travels inside the page."""
    numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    columns = pd.DataFrame(frame).reset_index(drop=numbered, allow_duplicates=True)
    content = csv_bytes(columns)
    data = base64.b64encode(content).decode()
    link = f'<a download="{escape(name)}" href="data:text/csv;base64,{data}">{text(name)}</a>'
    # An untrusted notebook drops such a link, but keeps the text.
    plain = without_maths(escape(content.decode(), quote=False))
    html(f"<details><summary>{link}</summary><pre>{plain}</pre></details>")


def reads(path: str | os.PathLike[str]) -> None:
    """Declare an input, a file or a whole folder, that is read where a run cannot see it."""
    sys.audit("swarmlens.reads", Path(path).expanduser())


def record(**metrics: float) -> None:
    """Leave numbers in the notebook for `swarmlens sweep` to collect."""
    values = {name: None if pd.isna(value) else float(value) for name, value in metrics.items()}
    display({METRICS: values}, raw=True)
