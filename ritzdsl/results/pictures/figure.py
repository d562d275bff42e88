"""A sheet of panels, and its files."""

import base64
import io
import math
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ritzdsl.results.files import require_suffix, write_file

SUFFIXES = (".png", ".svg", ".pdf")
DOTS_PER_INCH = 130
INK = "#333333"
LONGEST_LABEL = 60


def literal(text: str) -> str:
    """Text that matplotlib will not read as a formula, or hide from a legend."""
    text = text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def sheet(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """`count` panels, each of this size in inches, row after row."""
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(columns * width, rows * height), dpi=DOTS_PER_INCH)
    figure.set_layout_engine("compressed", w_pad=0.1, h_pad=0.08)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9, color=INK)
        panel.locator_params(nbins=5)
        panel.ticklabel_format(scilimits=(-3, 5), useMathText=True)
    return figure, panels


def render(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        figure.savefig(content, format=kind, bbox_inches="tight")
    return content.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_file(path, render(figure, require_suffix(path, SUFFIXES)[1:]))


def inline_png(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(render(figure, 'png')).decode()}"
