"""Figures for the chapter on reading intent."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from swarmlens.intervals import wilson
from swarmlens.plots.charts import lines
from swarmlens.plots.labels import write
from swarmlens.plots.theme import MUTED, PALETTE, WIDTH, subplots


def reliability(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """How often verdicts were right against their confidence; columns confidence, right, count."""
    figure, axes = subplots(1, len(curves), size=(WIDTH, 2.5), sharex=True, sharey=True)
    for ax, (name, curve), colour in zip(axes, curves.items(), PALETTE, strict=False):
        right = curve["right"].to_numpy()
        errors = abs(right - wilson(right, curve["count"]))
        ax.axline((0, 0), slope=1, color=MUTED, linestyle=":")
        ax.errorbar(curve["confidence"], right, errors, fmt="o-", ms=4, color=colour, lw=1)
        ax.set(xlim=(0.2, 1.04), ylim=(0.2, 1.04), xticks=[0.5, 1], yticks=[0.5, 1], aspect=1)
        ax.set_title(name.replace(", ", ",\n"), fontsize=10)
    axes[0].set_ylabel("share right")
    figure.supxlabel("probability given to the verdict", fontsize=10)
    return figure


def beliefs(panels: Mapping[str, pd.DataFrame], switch: int) -> Figure:
    """Probabilities against time, a titled panel for each table, with the switch marked."""
    figure, axes = subplots(len(panels), size=(WIDTH, 4.8), sharex=True)
    for ax, (title, chances) in zip(axes, panels.items(), strict=True):
        lines(chances, "", "probability", ax=ax)
        ax.axvline(switch, color=MUTED, linewidth=1)
        write(ax, "the switch", (switch, 1.08), MUTED)
        ax.set(ylim=(-0.03, 1.15), yticks=[0, 0.5, 1])
        ax.set_title(title, fontsize=10, loc="left")
    axes[-1].set_xlabel("time")
    return figure
