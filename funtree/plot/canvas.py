"""Figures that belong to their caller alone, and that show users' text as it is."""

from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from funtree.support.table import printable

# matplotlib's own font has no Chinese, and it falls back only to fonts that are named.
_CHINESE = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Heiti TC", "Microsoft YaHei")
_LONGEST_NAME = 30


class NotebookFigure(Figure):
    """A figure that a notebook displays even though pyplot has never been loaded."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return NotebookFigure(figsize=(width, height), layout="constrained")


def canvas(ax: Axes | None) -> tuple[Figure, Axes]:
    """The axes given or new ones, with their figure."""
    if ax is None:
        figure = new_figure(6.8, 4.4)
        return figure, figure.add_subplot()
    if not isinstance(ax, Axes) or ax.figure is None:
        raise ValueError(f"ax must be one matplotlib Axes of a figure, not {type(ax).__name__}")
    return ax.figure.figure, ax


def literal() -> dict[str, Any]:
    """Text properties under which `$` is a dollar and Chinese has glyphs, if the system has any."""
    installed = set(get_font_names())
    families = ["sans-serif", *(name for name in _CHINESE if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def shortened(text: str) -> str:
    """A user's text on one line, short enough to stand beside an axis."""
    name = printable(text)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
