"""Tracks, seen from above."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from swarmlens.arrays import Floats, Integers
from swarmlens.plots.theme import MUTED, PALETTE, WIDTH, literal, subplots

MAX_TRACKS = 1_500
MAX_POINTS = 200_000


def plot_tracks(
    points: pd.DataFrame,
    starts: Integers,
    classes: pd.Series | None = None,
    *,
    geographic: bool = False,
    ax: Any = None,
) -> Figure:
    """Draw track ``i``, the rows ``starts[i]:starts[i + 1]``, in the colour of ``classes[i]``."""
    ax = subplots(size=(WIDTH, 4.2))[1] if ax is None else ax
    count = len(starts) - 1
    drawn = np.random.default_rng(0).permutation(count)[:MAX_TRACKS]  # so no class hides another
    sizes = np.minimum(np.diff(starts)[drawn], MAX_POINTS // len(drawn))
    rows = np.concatenate([*map(np.linspace, starts[drawn], starts[drawn + 1] - 1, sizes)]).round()
    shown = points.take(rows.astype(int)).astype(float).replace([np.inf, -np.inf], np.nan)
    if points.shape[1] == 1:
        shown.insert(0, "step", rows - starts[drawn].repeat(sizes), allow_duplicates=True)
    else:  # of three coordinates, the two that vary most
        shown = shown.iloc[:, np.sort(np.argsort(-shown.std().to_numpy())[:2])]
        ax.set_aspect(1, "datalim")
    xy = shown.to_numpy(copy=True)
    if geographic:
        _as_map(ax, xy)
    colours = np.full(count, PALETTE[0]) if classes is None else _colour(ax, classes)
    ends = np.cumsum(sizes)
    tracks = np.split(xy, ends[:-1])
    ax.add_collection(LineCollection(tracks, colors=colours[drawn], linewidths=0.8, alpha=0.6))
    ax.scatter(*xy[ends - 1].T, c=colours[drawn], s=6, linewidths=0, zorder=3)
    which = f"{len(drawn):,} of " * (count > len(drawn))
    title = f"{which}{count:,} track{'s' * (count > 1)}; a dot marks the end"
    ax.set_title(title, loc="left", fontsize=10)
    ax.set(xlabel=literal(shown.columns[0]), ylabel=literal(shown.columns[1]))
    return ax.get_figure()


def _as_map(ax: Any, xy: Floats) -> None:
    """Cut the globe in the widest gap between longitudes, and make a mile as wide as it is high."""
    known = xy[~np.isnan(xy).any(axis=1)]
    if len(known):
        longitudes = np.unique(known[:, 0] % 360)
        gaps = np.diff(longitudes, append=longitudes[0] + 360)
        cut = (longitudes + gaps / 2)[gaps.argmax()]
        xy[:, 0] = (xy[:, 0] - cut) % 360 + cut
        ax.set_aspect(1 / max(np.cos(np.radians(known[:, 1].mean())), 0.01), "datalim")
        ax.xaxis.set_major_formatter(lambda x, _: f"{round(180 - (180 - x) % 360, 8):z.10g}")


def _colour(ax: Any, classes: pd.Series) -> np.ndarray:
    """A colour for each track, explained in a legend. Rare classes and gaps are grey."""
    counts = classes.value_counts()
    named = counts[counts > 0].head(len(PALETTE)).sort_index().index
    codes = pd.Index(named.tolist()).get_indexer(classes)
    palette = np.array([*PALETTE[: len(named)], MUTED])
    names = [*(literal(name, 24) for name in named), *["(other)"] * bool((codes < 0).any())]
    lines = [Line2D([], [], color=colour) for colour in palette[: len(names)]]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(lines, names, title=literal(classes.name), **beside)
    return palette[codes]
