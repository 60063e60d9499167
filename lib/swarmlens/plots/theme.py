"""One colour-blind-safe look for every figure, without touching matplotlib's global settings."""

from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from swarmlens.plots.render import Plot

# Okabe and Ito's colours.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#555555", "#C9BB22")
FOR, AGAINST, MUTED = "#009E73", "#D55E00", "#999999"
SIDES = {"ally": PALETTE[0], "enemy": PALETTE[3]}
SIGNS = {"positive": PALETTE[0], "negative": PALETTE[3]}
SEQUENTIAL, DIVERGING = "Blues", "RdBu"  # in both, bluer means more
MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
# A phone shows a figure 360 pixels wide. At this width in inches, type of 9 points is still read.
WIDTH, SMALL = 5.2, 9
_STYLE: Any = {
    "axes.edgecolor": "#555555",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def subplots(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (WIDTH, 3), **options: Any
) -> tuple[Figure, Any]:
    """Like `pyplot.subplots`, themed, with `size` in inches."""
    with mpl.rc_context(_STYLE):
        figure = Plot(figsize=size, layout="constrained")
        FigureCanvasAgg(figure)
        axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.tick_params(color="#555555")
        panel.xaxis.label.set_wrap(True)
    return figure, axes


def literal(text: object, limit: int = 48) -> str:
    """A user's text as a label: shortened to `limit`, and never read as maths."""
    label = " ".join(str(text).split())
    label = label if len(label) <= limit else f"{label[: limit - 1]}…"
    return label.replace("$", r"\$")
