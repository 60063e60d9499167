"""Skirmish boards and tracks, drawn from the table that `skirmish.tracks` returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from swarmlens.plots.replay import replay
from swarmlens.plots.theme import MARKERS, MUTED, PALETTE, SMALL, WIDTH, literal, subplots

_EDGES = (-0.5, 14.5)
_KINDS = {
    "ally drone": (PALETTE[0], "circle"),
    "ally ship": (PALETTE[0], "diamond"),
    "enemy drone": (PALETTE[3], "triangle"),
    "enemy ship": (PALETTE[3], "diamond"),
    "terrain": (MUTED, "square"),
}


def boards(tracks: pd.DataFrame, times: Sequence[int]) -> Figure:
    """One game at each of `times`, with every piece's health written on it."""
    rows, columns = -(-len(times) // 2), min(2, len(times))
    figure, axes = subplots(rows, columns, size=(WIDTH, 0.5 + 2.7 * rows), squeeze=False)
    for ax, time in zip(axes.flat, times, strict=False):
        pieces = _at(tracks, time)
        _draw(ax, pieces, f"time {time}", size=110)
        for x, y, health in pieces.loc[pieces["health"] > 0, ["x", "y", "health"]].to_numpy():
            ax.text(x, y - 0.1, health, ha="center", va="center", size=SMALL, color="white")
    return _with_key(figure, list(_KINDS))


def track_grid(panels: Mapping[str, pd.DataFrame], columns: int = 3) -> Figure:
    """A titled board for each table, with the path of every ally drone."""
    rows = -(-len(panels) // columns)
    figure, axes = subplots(rows, columns, size=(WIDTH, 0.4 + rows * 6 / columns), squeeze=False)
    jitter = np.random.default_rng(0)  # so that paths over the same cells stay apart
    for ax, (title, tracks) in zip(axes.flat, panels.items(), strict=False):
        drones = tracks[(tracks["kind"] == "drone") & (tracks["side"] == "ally")]
        for _, path in drones.groupby(["game", "piece"], observed=True):
            cells = path[["x", "y"]].to_numpy() + jitter.uniform(-0.25, 0.25, (len(path), 2))
            ax.plot(*cells.T, color=PALETTE[0], linewidth=0.7, alpha=0.55, zorder=1)
        start = _at(tracks, 0)
        _draw(ax, start[start["kind"] != "drone"], title, size=(14 / columns) ** 2)
    for ax in axes.flat[len(panels) :]:
        ax.set_visible(False)
    return _with_key(figure, ["ally ship", "enemy ship", "terrain"])


def skirmish_replay(
    tracks: pd.DataFrame, captions: Sequence[str], bars: Sequence[pd.Series], bars_title: str
) -> str:
    """HTML that plays one game, with a caption and a bar chart for each time from 0."""
    frames = pd.concat([_at(tracks, time).assign(frame=time) for time in range(len(captions))])
    return replay(
        frames.assign(kind=_looks(frames)),
        _KINDS,
        captions,
        bars,
        board=(*_EDGES, *_EDGES),
        title="A skirmish",
        bars_title=bars_title,
    )


def _at(tracks: pd.DataFrame, time: int) -> pd.DataFrame:
    return tracks[(tracks["time"] == time) | (tracks["kind"] == "terrain")]


def _looks(pieces: pd.DataFrame) -> list[str]:
    pairs = zip(pieces["side"], pieces["kind"], strict=True)
    return [kind if kind == "terrain" else f"{side} {kind}" for side, kind in pairs]


def _draw(ax: Any, pieces: pd.DataFrame, title: str, size: float) -> None:
    for look, part in pieces.groupby(np.array(_looks(pieces))):
        colour, shape = _KINDS[str(look)]
        area = size * (1.5 if shape == "triangle" else 1)
        ax.scatter(part["x"], part["y"], s=area, c=colour, marker=MARKERS[shape], zorder=2)
    ax.set(xlim=_EDGES, ylim=_EDGES, xticks=[], yticks=[], aspect="equal")
    ax.set_title(literal(title), fontsize=SMALL)
    ax.spines[:].set(visible=True, color=MUTED)


def _with_key(figure: Figure, looks: list[str]) -> Figure:
    marks = [
        Line2D([], [], color=colour, marker=MARKERS[shape], linestyle="")
        for colour, shape in map(_KINDS.__getitem__, looks)
    ]
    figure.legend(marks, looks, loc="outside lower center", ncols=3, frameon=False, handletextpad=0)
    return figure
