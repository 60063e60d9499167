import base64
import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from swarmlens import page
from swarmlens.files import atomic
from swarmlens.plots import charts
from swarmlens.plots.replay import replay

NASTY = "=<script>alert(1)</script> $\\frac$ `x` *y* [a](b) _z_ &amp; '"


def parsed(markup):
    return BeautifulSoup(markup, "html.parser")


def test_text_survives_markdown_and_maths():
    rendered = parsed(MarkdownIt().use(dollarmath_plugin).render(page.text(NASTY)))
    assert rendered.text.strip() == NASTY
    assert {tag.name for tag in rendered.find_all()} == {"p", "span"}


def test_tables_figures_and_downloads_keep_text_as_text(shown):
    frame = pd.DataFrame({NASTY: [-1.5]}, index=[NASTY])
    page.table(frame, NASTY)
    page.download(frame, "table.csv")
    page.figure(charts.bars(frame, "value"), NASTY, alt="bars")  # "$\frac$" would not draw as maths
    table = parsed(shown[0]["text/html"])
    assert table.text.count(NASTY) == 3 and not table.find("script")
    exported = base64.b64decode(re.search('base64,(.*?)"', shown[1]["text/html"])[1]).decode()
    assert exported.splitlines() == [f"index,'{NASTY}", f"'{NASTY},-1.5"]


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index(["vx", "vy"], name="feature"), "feature,w vx,1 vy,2"),
        (pd.RangeIndex(2, name="episode"), "episode,w 0,1 1,2"),
        (pd.MultiIndex.from_tuples([(1, "p"), (2, "q")], names=["a", "b"]), "a,b,w 1,p,1 2,q,2"),
        (pd.Index([7, 3]), "w 1 2"),
    ],
)
def test_a_download_keeps_row_labels_but_not_row_numbers(shown, index, expected):
    page.download(pd.DataFrame({"w": [1, 2]}, index=index), "table.csv")
    exported = base64.b64decode(re.search('base64,(.*?)"', shown[0]["text/html"])[1]).decode()
    assert exported.split() == expected.split()


def test_a_download_can_be_read_where_its_link_is_dropped(shown):
    """JupyterLab strips a `data:` link from an untrusted notebook."""
    page.download(pd.DataFrame({"w": [1, 2]}, index=["a<b", "c"]), "table.csv")
    assert parsed(shown[0]["text/html"]).pre.text.split() == ["index,w", "a<b,1", "c,2"]


def test_a_replay_carries_text_as_data():
    pieces = pd.DataFrame({"frame": [0], "kind": ["dot"], "x": [1], "y": [1]})
    words = {"board": (0, 2, 0, 2), "title": NASTY, "bars_title": NASTY}
    soup = parsed(replay(pieces, {"dot": ("red", "circle")}, [NASTY], [pd.Series([1.0])], **words))
    assert len(soup.find_all("script")) == 1
    assert '"pieces":[[0,150,150]]' in soup.div["data-game"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic(tmp_path / "a.txt") as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}
