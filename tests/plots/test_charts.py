import pickle
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from swarmlens.plots import charts
from swarmlens.plots.explanation import weight_bars, weight_panels

FRAME = pd.DataFrame({"a": [1.0, 2.0, np.nan], "$b$": [3.0, -4.0, 5.0]}, ["x", "x", "$y"])


def test_bars_keep_rows_of_one_name_apart_with_whiskers_on_their_middles():
    ax = charts.bars(FRAME, "size", errors=FRAME.abs() / 10).axes[0]
    bars = {
        (bar.get_width(), round(bar.get_center()[1], 6)) for c in ax.containers[:2] for bar in c
    }
    assert bars == {(1, -0.2), (2, 0.8), (3, 0.2), (-4, 1.2), (5, 2.2)}
    whiskers = [line for line in ax.collections[0].get_segments() if len(line)]
    assert {tuple(line.mean(axis=0).round(6)) for line in whiskers} == bars
    assert [(text.get_text(), *np.round(text.xy, 6)) for text in ax.texts] == [
        ("a", 2.2, 0.8),
        (r"\$b\$", 0, 1.2),
    ]


def test_lines_skip_gaps_and_are_never_averaged():
    ax = charts.lines(FRAME.set_axis([0, 0, 1]), "x", "y").axes[0]
    assert [list(line.get_ydata()) for line in ax.lines[:2]] == [[1, 2], [3, -4, 5]]


def test_histograms_share_their_bins():
    ax = charts.histogram({"low": [0, 0, 1], "high": [4]}, "x", bins=2).axes[0]
    assert [[bar.get_height() for bar in bars] for bars in ax.containers] == [[3, 0], [0, 1]]


def test_heatmaps_share_one_scale():
    figure = charts.heatmaps({"one": FRAME, "two": 2 * FRAME}, "size", centred=True, digits=1)
    assert [ax.collections[0].get_clim() for ax in figure.axes[:2]] == [(-10, 10)] * 2
    assert [float(text.get_text()) for text in figure.axes[0].texts] == pytest.approx(
        [1, 3, 2, -4, 5]
    )


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_lines_that_end_together_have_names_apart_and_in_their_order(scale):
    ends = {"a name long enough to wrap": 1.02, "lowest": 1, "middle": 1.01, "far": 90}
    figure = charts.lines(pd.DataFrame([dict.fromkeys(ends, 50), ends]), "x", "y", mark=("m", 2))
    figure.axes[0].set_yscale(scale)
    figure = pickle.loads(pickle.dumps(figure))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert np.argsort([box.y0 for box in boxes]).tolist() == [1, 2, 0, 4, 3]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_compared_weights_share_their_rows_and_mark_what_one_lacks():
    runs = {"one": pd.Series({"a": 3, "b": 1}), "two": pd.Series({"c": -2, "a": 3})}
    left, right = weight_panels(runs, compare=True).axes
    marked = {tick.get_text(): bool(tick.get_bbox_patch()) for tick in left.get_yticklabels()}
    assert list(marked.items()) == [("a", False), ("c", True), ("b", True)]
    np.testing.assert_equal([bar.get_width() for bar in right.patches], [3, -2, np.nan])


def test_a_notebook_leaves_letters_that_the_font_lacks_to_the_browser():
    weights = pd.Series({"速度": 1.0, "x": -1.0})
    with warnings.catch_warnings(action="error"):
        for figure in (weight_bars(weights), charts.heatmaps({"": weights.to_frame()}, "w")):
            assert ">速度</text>" in figure._repr_mimebundle_()[0]["image/svg+xml"]
    assert list(weight_bars(weights[["x"]])._repr_mimebundle_()[0]) == ["image/png"]
