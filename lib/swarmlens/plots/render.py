"""A figure as a picture, for a notebook or a page."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text
from PIL import Image

PNG, SVG = "image/png", "image/svg+xml"
SHOWN_DPI = 110  # on the page; a PNG is drawn finer, for dense screens
_DPI = 165


class Plot(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot has been imported."""

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        kind, picture = render(self)
        data = picture.decode() if kind == SVG else base64.b64encode(picture).decode()
        return {kind: data}, {PNG: {"width": round(self.get_figwidth() * SHOWN_DPI)}}


def render(figure: Figure) -> tuple[str, bytes]:
    """A PNG, or for letters that the font lacks, an SVG that leaves them to the browser."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    with any_letters(), rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawn, format="png", dpi=_DPI, facecolor="white")
        letters = {letter for text in figure.findobj(Text) for letter in text.get_text()} - {"\n"}
        if not all(map(get_font(findfont("DejaVu Sans")).get_char_index, map(ord, letters))):
            figure.savefig(packed, format="svg", facecolor="white", metadata={"Date": None})
            return SVG, packed.getvalue()
    # A palette makes the file a third of the size; this method spares colour bars.
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(packed, "png")
    return PNG, packed.getvalue()


@contextmanager
def any_letters() -> Iterator[None]:
    """Measure text without a warning for each letter that the font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
