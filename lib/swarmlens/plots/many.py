"""Many explanations at once: a beeswarm, a dependence plot and a timeline."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from swarmlens.plots import labels
from swarmlens.plots.theme import (
    AGAINST,
    MUTED,
    PALETTE,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    literal,
    subplots,
)

WINDOWS = 60  # the most columns in a timeline


def beeswarm(weights: pd.DataFrame, values: pd.DataFrame, label: str, ax: Any = None) -> Figure:
    """A row for each feature and a dot for each state, coloured by the rank of its value."""
    ax = ax or subplots(size=(WIDTH, 1.2 + 0.36 * max(4, weights.shape[1])))[1]
    ranks = values.select_dtypes(["number", "bool"]).rank(pct=True).reindex(columns=values.columns)
    width = np.ptp(weights.to_numpy()) / 80 or 1
    for row, (name, weight) in enumerate(weights.items()):
        # Dots that would cover each other are stacked above and below the row in turn.
        pile = weight.groupby((weight / width).round()).cumcount()
        height = (pile + 1) // 2 * (-1) ** pile * min(0.1, 0.8 / (pile.max() + 1))
        ax.scatter(weight, row + height, 9, MUTED, linewidths=0)  # shows if a value has no rank
        style = {"cmap": "viridis", "vmin": 0, "vmax": 1, "linewidths": 0}
        dots = ax.scatter(weight, row + height, 10, ranks[name], **style)
    ax.axvline(0, color="black", linewidth=0.8, zorder=0)
    ax.set_yticks(range(weights.shape[1]), [literal(name, 28) for name in weights])
    ax.set(xlabel=literal(label, 80), ylim=(weights.shape[1] - 0.4, -0.6))
    ax.locator_params(axis="x", nbins=5)
    if ranks.notna().any(axis=None):
        key = ax.figure.colorbar(dots, ax=ax, aspect=30)
        key.set_ticks([0, 1], labels=["low", "high"])
        key.set_label("the feature's value", labelpad=-14)
        key.outline.set_visible(False)
    return ax.figure


def dependence(
    values: pd.Series, weights: pd.Series, actions: pd.Series | None, label: str, ax: Any = None
) -> Figure:
    """One feature's weight against its value, with a colour and a marker for each action."""
    ax = ax or subplots(size=(WIDTH, 3.6))[1]
    x = values.to_numpy() if values.dtype.kind in "iufM" else values.map(literal).to_numpy()
    style: dict[str, Any] = {}
    if actions is not None and actions.nunique() <= len(PALETTE):
        hue = actions.cat.rename_categories(lambda name: literal(name, 200)).array
        style = {"hue": hue, "style": hue, "palette": PALETTE[: actions.nunique()]}
    sns.scatterplot(x=x, y=weights.to_numpy(), s=26, linewidth=0, alpha=0.8, ax=ax, **style)
    labels.key(ax)
    if values.dtype.kind in "iuf":
        ax.locator_params(axis="x", nbins=5)
    ax.axhline(0, color="black", linewidth=0.8, zorder=0)
    ax.set(xlabel=literal(values.name), ylabel=textwrap.fill(literal(label, 80), 36))
    return ax.figure


def timeline(
    taken: pd.Series,
    weights: pd.DataFrame,
    stakes: pd.Series,
    critical: pd.Index,
    label: str,
    ax: Any = None,
) -> Figure:
    """Actions (or amounts), sizes of weights and stakes, by step.

    Steps are averaged in windows, so an action that changes at every step shows as a steady mix.
    """
    if ax is not None:
        return _strips(ax, weights.abs(), SEQUENTIAL, label)
    shares = pd.get_dummies(taken) if taken.dtype == "category" else None
    if shares is not None and shares.shape[1] > len(PALETTE):
        shares = shares[shares.sum().nlargest(len(PALETTE)).index]
    heights = [3 if shares is None else max(2, shares.shape[1]), max(3, weights.shape[1]), 3.5]
    size = (WIDTH, 1.9 + 0.23 * sum(heights))
    figure, (top, middle, bottom) = subplots(3, size=size, sharex=True, height_ratios=heights)
    if shares is None:
        top.plot(taken, color="black", linewidth=1)
        top.set_title(literal(taken.name), loc="left", fontsize=10, wrap=True)
    else:
        _strips(top, shares, "Greys", "share of steps given to each action")
    _strips(middle, weights.abs(), SEQUENTIAL, label)
    bottom.plot(stakes, color="black", linewidth=1)
    bottom.set_title(
        f"{stakes.name}\ndots: the critical moments", loc="left", fontsize=10, wrap=True
    )
    bottom.plot(stakes[critical], "o", color=AGAINST, clip_on=False)
    for step in critical:
        middle.axvline(step, color=AGAINST, linewidth=0.8)
    top.set_xlabel(""), middle.set_xlabel(""), bottom.set_xlabel("step")
    return figure


def _strips(ax: Any, table: pd.DataFrame, colours: str, title: str) -> Figure:
    """A strip for each column, shaded by its mean in each window of steps."""
    window = -(-len(table) // WINDOWS)
    window += window % 2 * (window > 1)  # an odd window would show a steady alternation as stripes
    means = table.groupby(np.arange(len(table)) // window).mean()
    edges = np.append(table.index[::window], table.index[-1] + 1) - 0.5
    mesh = ax.pcolormesh(edges, np.arange(table.shape[1] + 1), means.T, cmap=colours, vmin=0)
    ax.set_yticks(np.arange(table.shape[1]) + 0.5, [literal(name, 24) for name in table])
    ax.tick_params(axis="y", length=0, labelsize=SMALL)
    ax.set(ylim=(table.shape[1], 0), xlabel="step")
    ax.set_title(literal(title, 80), loc="left", fontsize=10, wrap=True)
    ax.figure.colorbar(mesh, cax=ax.inset_axes([1.02, 0, 0.02, 1])).outline.set_visible(False)
    return ax.figure
