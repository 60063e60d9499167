"""An accuracy beside its controls."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from swarmlens.plots.theme import MUTED, PALETTE, WIDTH, literal, subplots


def controls(scores: pd.DataFrame, label: str, *, readable: bool, ax: Any = None) -> Figure:
    """An accuracy (the first row) above its controls, from the columns accuracy, low and high."""
    ax = ax or subplots(size=(WIDTH, 1 + 0.3 * len(scores)))[1]
    accuracy = scores["accuracy"]
    errors = [accuracy - scores["low"], scores["high"] - accuracy]
    colours = [PALETTE[0]] + [MUTED] * (len(scores) - 1)
    ax.barh(scores.index, accuracy, 0.7, xerr=errors, color=colours, error_kw={"linewidth": 1})
    for row, (value, end) in enumerate(zip(accuracy, scores.max(axis=1), strict=True)):
        ax.text(end + 0.01, row, f"{value:.3f}", va="center")
    ax.set(xlim=(0, 1.2), xticks=[0, 0.5, 1], xlabel="held-out accuracy, with 95% interval")
    verdict = "can" if readable else "cannot"
    ax.set_title(f"{literal(label, 24)} {verdict} be read from behaviour", fontsize=10, wrap=True)
    ax.invert_yaxis()
    return ax.figure
