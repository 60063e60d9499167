"""A fitted reward's weights."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from swarmlens.plots.theme import AGAINST, FOR, MUTED, WIDTH, literal, subplots


def plot_weights(table: pd.DataFrame, spread: pd.Series, ax: Any = None) -> Figure:
    """A bar for each feature, with its interval, and its verdict beside its name."""
    ax = ax or subplots(size=(WIDTH, 1 + 0.3 * len(table)))[1]
    names = [f"{literal(name, 28)} ({verdict})" for name, verdict in table["verdict"].items()]
    colours = [{"seeks": FOR, "avoids": AGAINST}.get(each, MUTED) for each in table["verdict"]]
    weight, margin = table["weight"] * spread, (table["high"] - table["weight"]) * spread
    ax.barh(range(len(table)), weight, xerr=margin, color=colours, tick_label=names)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel="reward for one standard deviation of the feature", ylim=(len(table) - 0.4, -0.6))
    reach = 1.1 * max(weight.abs() + margin.clip(upper=weight.abs().max()), default=0) or 1
    ax.set_xlim(-reach, reach)  # a feature that never varied has no useful interval
    return ax.figure
