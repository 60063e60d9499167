"""The raid's board, as a figure and as a replay."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from swarmlens.plots.replay import replay
from swarmlens.plots.theme import MARKERS, PALETTE, literal, subplots

Point = tuple[float, float]
KINDS = {
    "drone": (PALETTE[3], "triangle"),
    "vehicle": (PALETTE[0], "square"),
    "radar": (PALETTE[5], "circle"),
    "site": (PALETTE[6], "diamond"),
}
_AREAS = {"drone": 22, "vehicle": 16, "radar": 90, "site": 60}


def board(state: pd.Series, radar: Point, site: Point, title: str) -> Figure:
    """One state, as red sees it."""
    figure, ax = subplots(size=(4, 4.4))
    pieces = _pieces(state, radar, site)
    for kind, (colour, shape) in KINDS.items():
        part = pieces[pieces["kind"] == kind]
        ax.scatter(part["x"], part["y"], _AREAS[kind], colour, marker=MARKERS[shape], label=kind)
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect="equal")
    ax.set_title(literal(title), fontsize=10)
    ax.spines[:].set_visible(True)
    figure.legend(
        loc="outside lower center", ncols=4, frameon=False, handletextpad=0, columnspacing=1
    )
    return figure


def raid_replay(
    states: pd.DataFrame,
    radar: Point,
    site: Point,
    captions: Sequence[str],
    bars: Sequence[pd.Series],
    bars_title: str,
) -> str:
    """HTML that plays the rows of `states`, with a caption and a bar chart for each."""
    frames = [
        _pieces(state, radar, site).assign(frame=frame)
        for frame, (_, state) in enumerate(states.iterrows())
    ]
    return replay(
        pd.concat(frames),
        KINDS,
        captions,
        bars,
        board=(0, 1, 0, 1),
        title="One raid, as red sees it",
        bars_title=bars_title,
    )


def _pieces(state: pd.Series, radar: Point, site: Point) -> pd.DataFrame:
    """What red can see: a unit that is destroyed or out of sight has its position set to 0."""
    rows = [
        ("drone" if name.startswith("plane") else "vehicle", x, state[f"{name[:-1]}y"])
        for name, x in zip(state.index, state, strict=True)
        if name.endswith("_x") and x > 0
    ]
    standing = [("radar", radar, state["radarlife"]), ("site", site, state["missilelife"])]
    rows += [(kind, *place) for kind, place, health in standing if health > 0]
    return pd.DataFrame(rows, columns=["kind", "x", "y"])
