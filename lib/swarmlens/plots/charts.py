"""The everyday charts. Each returns its figure, and draws on `ax` if given one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import setp
from matplotlib.figure import Figure

from swarmlens.plots import labels, theme
from swarmlens.plots.render import any_letters
from swarmlens.plots.theme import MUTED, PALETTE, SMALL, WIDTH, literal, subplots

Table: TypeAlias = pd.Series | pd.DataFrame


def bars(
    values: Table,
    label: str,
    *,
    errors: Table | None = None,
    mark: tuple[str, float] | None = None,
    ax: Any = None,
) -> Figure:
    """Horizontal bars, first row on top; a frame's columns sit side by side.

    `mark` is a named reference line, such as ("chance", 0.25).
    """
    frame = pd.DataFrame(values)
    rows, count = frame.shape
    ax = ax or subplots(size=(WIDTH, 0.9 + rows * (0.08 + 0.17 * count)))[1]
    places, names = np.arange(rows).repeat(count), _names(frame.columns) * rows
    lengths = frame.to_numpy(float).ravel()
    sns.barplot(
        x=lengths, y=places, orient="h", saturation=1, legend=False, ax=ax, **_colours(names)
    )
    offsets = (np.arange(count) + 0.5) * 0.8 / count - 0.4
    if errors is not None:
        middles = places + np.tile(offsets, rows)
        ax.errorbar(lengths, middles, xerr=np.ravel(errors), fmt="none", color="black", lw=1)
    if mark:
        line = ax.axvline(mark[1], color="black", linestyle=":")
        above = {"xycoords": line.get_transform(), "xytext": (0, 7), "ha": "center"}
        labels.write(ax, literal(mark[0]), (mark[1], 1), "black", **above)
    if count > 1 and rows:  # the columns are named beside the whole row that has most room
        ends = (frame.to_numpy(float) + np.nan_to_num(0 if errors is None else errors)).clip(0)
        row = np.where(frame.fillna(0).all(axis=1), ends.max(axis=1), np.inf).argmin()
        for end, y, name, colour in zip(ends[row], row + offsets, names, cycle(PALETTE)):
            labels.write(ax, name, (np.nan_to_num(end), y), colour)
    ax.locator_params(axis="x", nbins=5)
    ax.set_yticks(range(rows), [literal(name) for name in frame.index])
    ax.set(xlabel=label, ylim=(rows - 0.4, -0.6))
    return ax.figure


def lines(
    values: Table,
    xlabel: str,
    ylabel: str,
    *,
    errors: Table | None = None,
    mark: tuple[str, float] | None = None,
    colours: Sequence[str] = PALETTE,
    ax: Any = None,
) -> Figure:
    """One line for each column against the index, in a band of plus or minus `errors`."""
    frame = pd.DataFrame(values).astype(float)
    ax = ax or subplots()[1]
    named: dict[str, Any] = {}
    for i, (name, colour) in enumerate(zip(_names(frame.columns), cycle(colours))):
        y = frame.iloc[:, i]
        dots = {"marker": "os^D"[i % 4] if len(frame) <= 15 else "", "markersize": 4}
        (line,) = ax.plot(y.dropna(), color=colour, **dots)
        named |= {name: line} if frame.shape[1] > 1 else {}
        if errors is not None:
            spread = pd.DataFrame(errors).to_numpy(float)[:, i]
            ax.fill_between(frame.index, y - spread, y + spread, color=colour, alpha=0.2, lw=0)
    if mark:
        named[literal(mark[0])] = ax.axhline(mark[1], color=MUTED, linestyle=":")
    labels.name_lines(ax, named)
    if pd.api.types.is_numeric_dtype(frame.index):
        ax.locator_params(axis="x", nbins=6, integer=frame.index.dtype.kind in "iu")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax.figure


def histogram(
    samples: Mapping[str, Any],
    xlabel: str,
    *,
    ylabel: str = "count",
    bins: int = 30,
    ax: Any = None,
) -> Figure:
    """Overlaid histograms on shared bins."""
    ax = ax or subplots()[1]
    parts = [np.ravel(values) for values in samples.values()]
    edges = np.histogram_bin_edges(np.concatenate(parts), bins)
    for name, values, colour in zip(_names(samples), parts, cycle(PALETTE)):
        look = {"label": name, "alpha": 0.65} if len(parts) > 1 else {"alpha": 1}
        sns.histplot(x=values, bins=edges, color=colour, linewidth=0, ax=ax, **look)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    labels.key(ax)
    return ax.figure


def scatter(
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    hue: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Any = None,
) -> Figure:
    """Column `y` against column `x`, with a colour and a marker for each value of `hue`."""
    ax = ax or subplots(size=(WIDTH, 3.7))[1]
    look = _colours([literal(name) for name in frame[hue]] if hue else [])
    if colours and "hue" in look:  # each meaning keeps its marker too, whichever comes first
        look |= {"palette": colours, "hue_order": list(colours), "style_order": list(colours)}
    sns.scatterplot(frame, x=x, y=y, style=look.get("hue"), alpha=0.8, lw=0, ax=ax, **look)
    ax.set(xlabel=literal(x), ylabel=literal(y))
    labels.key(ax)
    return ax.figure


def heatmaps(
    panels: Mapping[str, pd.DataFrame],
    label: str,
    *,
    columns: int = 2,
    size: tuple[float, float] | None = None,
    limits: tuple[float, float] | None = None,
    centred: bool = False,
    digits: int | None = None,
) -> Figure:
    """Titled panels on one colour scale; axis names come from each frame's index and columns.

    `centred` gives a diverging scale, about zero or mid-way between `limits`. `digits` writes the
    values in the cells, which then need no colour bar. Shared rows and columns are named once.
    """
    frames, columns = list(panels.values()), min(columns, len(panels))
    rows = -(-len(panels) // columns)
    figure, axes = subplots(rows, columns, size=size or (WIDTH, 0.5 + 1.9 * rows), squeeze=False)
    cells = np.concatenate([frame.to_numpy(float).ravel() for frame in frames])
    reach = np.nanmax(np.abs(cells))
    low, high = limits or ((-reach, reach) if centred else (np.nanmin(cells), np.nanmax(cells)))
    look = {"vmin": low, "vmax": high, "cmap": theme.DIVERGING if centred else theme.SEQUENTIAL}
    if digits is not None:
        look |= {"annot": True, "fmt": f"z.{digits}f", "annot_kws": {"size": SMALL}}
    figure.set_visible(False)  # or seaborn would draw every panel again for each new one
    for i, (ax, title, frame) in enumerate(zip(axes.flat, panels, frames, strict=False)):
        _heatmap(ax, frame, look, letters=48 // columns)
        ax.set_title(literal(title), fontsize=10)
        if i % columns and frame.index.equals(frames[i - 1].index):
            ax.set(ylabel="", yticks=[])
        if i + columns < len(frames) and frame.columns.equals(frames[i + columns].columns):
            ax.set(xlabel="", xticks=[])
    figure.set_visible(True)
    for ax in axes.flat[len(panels) :]:
        ax.set_visible(False)
    if digits is None:
        bar = figure.colorbar(axes[0, 0].collections[0], ax=axes, aspect=15 + 10 * rows, pad=0.03)
        bar.set_label(label)
        bar.outline.set_visible(False)
    else:
        figure.suptitle(label, fontsize=10, style="italic")
    return figure


def _heatmap(ax: Any, frame: pd.DataFrame, look: dict[str, Any], letters: int) -> None:
    """One panel. The columns' names tilt if they have more than so many `letters` in all."""
    ticks = {"xticklabels": _every(frame.columns), "yticklabels": _every(frame.index)}
    named = frame.rename(index=literal, columns=literal).astype(float)
    with any_letters():
        sns.heatmap(named, cbar=False, ax=ax, **look, **ticks)
    ax.set(xlabel=literal(frame.columns.name or ""), ylabel=literal(frame.index.name or ""))
    names = [tick.get_text() for tick in ax.get_xticklabels()]
    tilt = len(names) * max(map(len, names)) > letters
    ax.tick_params(length=0, rotation=0, labelsize=SMALL)
    ax.tick_params(axis="x", rotation=40 * tilt)
    setp(ax.get_xticklabels(), ha="right" if tilt else "center", rotation_mode="anchor")


def _every(index: pd.Index) -> int:
    """The step between labels: every cell gets one, or an even few of many."""
    return -(-len(index) // 5) if len(index) > (12 if index.dtype.kind in "iuf" else 30) else 1


def _names(names: Iterable[Any]) -> list[str]:
    """Names of series. Seaborn would merge two that are alike, so a repeat gets a space."""
    texts: list[str] = []
    for name in map(literal, names):
        texts.append(name + " " * sum(text.rstrip() == name for text in texts))
    return texts


def _colours(names: list[str]) -> dict[str, Any]:
    """Seaborn's arguments for a colour a name, or for one colour and no legend."""
    if (count := len(set(names))) < 2:
        return {"color": PALETTE[0]}
    return {"hue": names, "palette": sns.color_palette(PALETTE, count)}
