"""Names written beside what they name, in its colour."""

import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D
from scipy.optimize import isotonic_regression

from swarmlens.plots.theme import SMALL


def write(ax: Any, name: str, place: Any, colour: Any, **options: Any) -> None:
    """Write just right of a place, in a darker shade: amber and grey are too pale for type."""
    look = {"xytext": (5, 0), "textcoords": "offset points", "va": "center", "size": SMALL}
    halo = [withStroke(linewidth=2.5, foreground="white")]
    shade = 0.75 * np.array(to_rgb(colour))
    ax.annotate(name, place, color=shade, path_effects=halo, **look | options)


def name_lines(ax: Any, lines: Mapping[str, Line2D]) -> None:
    """Name each line at its right-hand end."""
    ends = []
    for name, line in lines.items():
        points = np.asarray(line.get_xydata())
        if len(points := points[np.isfinite(points).all(axis=1)]):
            wrapped = textwrap.fill(name, 14, break_long_words=False)
            ends.append((line, wrapped, points[points[:, 0].argmax()]))
    rows = np.array([name.count("\n") + 1 for _, name, _ in ends])
    for i, (line, name, end) in enumerate(ends):
        look = {"xycoords": line.get_transform(), "annotation_clip": False, "xytext": (0, 0)}
        write(ax, name, end, line.get_color(), textcoords=partial(_spot, ends, rows, i), **look)


def _spot(ends: list[Any], rows: np.ndarray, i: int, renderer: Any) -> Affine2D:
    """Where name `i` goes: names move as little as keeps them apart.

    This runs at each drawing, so the names follow any later change of size, limits or scale.
    """
    x, y = np.transpose([line.get_transform().transform(end) for line, _, end in ends])
    em = renderer.points_to_pixels(SMALL)
    order = np.argsort(y)
    heights = 1.35 * em * rows[order]
    stacked = heights.cumsum() - heights / 2
    floor = ends[i][0].axes.bbox.y0
    y[order] = stacked + isotonic_regression(y[order] - stacked).x.clip(floor)
    return Affine2D().translate(x[i] + 0.7 * em, y[i])


def key(ax: Any) -> None:
    """For marks too mixed to name in place: a key above the panel, where it can hide no data."""
    if names := ax.get_legend_handles_labels()[1]:
        letters = 13 * ax.figure.get_figwidth() * ax.get_position().width
        across = max(1, int(letters // (max(map(len, names)) + 4)))
        tight = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.2, "borderpad": 0}
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=across, frameon=False, **tight)
