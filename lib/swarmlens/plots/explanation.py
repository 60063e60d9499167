"""An explanation as bars or as a heat map: green for the action, orange against it."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmlens.arrays import Integers, Reals
from swarmlens.plots.theme import AGAINST, FOR, MUTED, SMALL, WIDTH, literal, subplots


def weight_bars(
    weights: pd.Series,
    stderr: pd.Series | None = None,
    *,
    title: str = "",
    xlabel: str = "weight",
    labels: Sequence[str] | None = None,
    faint: pd.Series | None = None,
    highlight: Collection[Any] = (),
    unexplained: float | None = None,
    ax: Any = None,
) -> Figure:
    """One bar a feature, first on top, with whiskers of one standard error.

    Bars marked in `faint` are hatched; the names in `highlight` get a yellow ground.
    """
    ax = ax or subplots(size=(WIDTH, 1.2 + 0.22 * len(weights)))[1]
    rows = np.arange(len(weights))
    colours = np.where(weights > 0, FOR, AGAINST)
    bars = ax.barh(rows, weights, 0.75, xerr=stderr, color=colours, error_kw={"linewidth": 1})
    for row in np.flatnonzero([] if faint is None else faint):
        bars[row].set(facecolor="white", edgecolor=colours[row], hatch="////")
    ax.axvline(0, color="black", linewidth=0.8)
    names = [literal(label) for label in labels or weights.index]
    if unexplained is not None:
        ax.barh(len(names), unexplained, 0.75, color=MUTED)
        names.append("(unexplained)")
    ax.set_yticks(range(len(names)), names)
    for name, tick in zip(weights.index, ax.get_yticklabels(), strict=False):
        if name in highlight:
            tick.set_bbox({"facecolor": "#F0E442", "edgecolor": "none", "pad": 0.8})
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.set(xlabel=literal(xlabel, 80), ylim=(len(names) - 0.4, -0.6))
    ax.set_title(literal(title, 140), fontsize=10, wrap=True)
    return ax.figure


def board_map(
    weights: pd.Series, picture: Reals, features: Integers, *, title: str, label: str, ax: Any
) -> Figure:
    """A board beside its weights, or on a given `ax` the weights alone.

    `picture` and `features` are rows x columns x channels: each number, and its weight's place.
    """
    if ax is None:
        figure, (board, ax) = subplots(1, 2, size=(WIDTH, 2.9))
        figure.suptitle(literal(title, 140), fontsize=10, wrap=True)
        shades = picture - picture.min()
        if picture.shape[2] != 3:  # planes of pieces, or frames in time, each get their own grey
            shades = shades @ np.arange(1, picture.shape[2] + 1)
        board.imshow(shades / (shades.max() or 1), cmap="gray")
        board.set_title("what the agent saw", fontsize=10)
        board.locator_params(integer=True, nbins=5)
    own = np.diff(features, axis=2, prepend=-1) != 0  # channels that share a weight count it once
    heat = (weights.to_numpy()[features] * own).sum(axis=2)
    colours = LinearSegmentedColormap.from_list("weights", [AGAINST, "white", FOR], 255)
    image = ax.imshow(heat, cmap=colours, norm=CenteredNorm(halfrange=np.abs(heat).max() or 1))
    ax.figure.colorbar(image, ax=ax, shrink=0.85, label=textwrap.fill(literal(label, 80), 28))
    ax.set_title("why", fontsize=10)
    ax.spines[:].set_visible(True)
    ax.locator_params(integer=True, nbins=5)
    return ax.figure


def weight_panels(panels: Mapping[str, pd.Series], *, compare: bool = False) -> Figure:
    """Titled bar charts, one under another.

    `compare` sets them side by side, a row to a feature, and marks the features that one lacks.
    """
    if compare:
        table = pd.DataFrame(panels)
        table = table.loc[table.abs().mean(axis=1).sort_values(ascending=False).index]
        panels, own = dict(table.items()), table.index[table.isna().any(axis=1)]  # type: ignore
        size = (WIDTH, 0.8 + 0.18 * len(table))
        figure, axes = subplots(1, len(panels), size=size, squeeze=False, sharex=True, sharey=True)
    else:
        own, height = pd.Index([]), sum(0.55 + 0.16 * len(each) for each in panels.values())
        figure, axes = subplots(len(panels), size=(WIDTH, height), squeeze=False)
    for ax, (title, weights) in zip(axes.flat, panels.items(), strict=True):
        xlabel = "weight" if ax in axes[-1] else ""
        weight_bars(weights, title=title, xlabel=xlabel, highlight=own, ax=ax)
        ax.tick_params(labelsize=SMALL)
        ax.locator_params(axis="x", nbins=2 if compare else 3)
        ax.xaxis.set_major_formatter("{x:g}")
    return figure
