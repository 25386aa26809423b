"""The geometry of a picture, without a browser: how large its text is, and where its boxes go.

Widths are those of DejaVu Sans, the broadest sans-serif that systems commonly fall back to, so
that text set in any narrower face fits too.

The layout is a tidy one: subtrees slide together until their outlines touch. Each parent is centred
over its children, and mirrored trees get mirrored pictures, because siblings stand midway between
where packing from the left and from the right would put them.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

FAMILY = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"

_EMS = {
    0.30: "'IJijl",
    0.36: " ,-./:;\\f|·",
    0.42: "!()[]rt",
    0.52: '"*_`',
    0.58: "?FLcksz",
    0.64: "$0123456789EPSTYabdeghnopquvxy{}",
    0.71: "ABCKRVXZ",
    0.79: "&DGHNOQU",
    0.86: "#+<=>M^w~≤",
    1.00: "%@Wm…",
}
_EM = {char: em for em, chars in _EMS.items() for char in chars}
_BOLDER = 0.1  # what a bold face adds to a character, in ems

# A line may end after spaces or a joining sign. A category of a list stays whole if it can.
_BREAKS = (re.compile(r".*?(?:, |$)"), re.compile(r".*?(?: +|_|/|$)"), re.compile(r"."))

# How far a subtree reaches to the left (row 0) and to the right (row 1) of its root, per level.
Outline: TypeAlias = NDArray[np.float64]


@frozen
class Font:
    """A size in pixels, and a weight."""

    size: int
    bold: bool = False

    @property
    def leading(self) -> int:
        """The height of a line."""
        return self.size + 4

    def width(self, text: str) -> float:
        """A generous estimate of the pixels that one line takes.

        >>> Font(10).width("年龄")
        20.0
        """
        return self.size * sum(_em(char, self.bold) for char in text)

    def wrap(self, text: str, room: float, *, lines: int | None = None) -> tuple[str, ...]:
        """Printable text in lines that fit the room. Beyond so many `lines`, it ends in "…".

        >>> Font(10).wrap("red, dark green, blue", 70)
        ('red,', 'dark green,', 'blue')
        """
        rest = self._lines(text, room)
        kept = list(islice(rest, lines))
        if next(rest, None) is not None:
            kept[-1] = next(self._lines(kept[-1], room - self.width(" …"))) + " …"
        return tuple(kept)

    def _lines(self, text: str, room: float) -> Iterator[str]:
        line = ""
        for piece in self._pieces(text, room, 0):
            if line and self.width((line + piece).rstrip(" ")) > room:
                yield line.rstrip(" ")
                line = ""
            line += piece
        yield line

    def _pieces(self, text: str, room: float, level: int) -> Iterator[str]:
        """The text, cut at the most natural breaks that leave every piece narrow enough."""
        for piece in _BREAKS[level].findall(text):
            if len(piece) > 1 and level + 1 < len(_BREAKS) and self.width(piece) > room:
                yield from self._pieces(piece, room, level + 1)
            elif piece:
                yield piece


@lru_cache(maxsize=4096)
def _em(char: str, bold: bool) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.3 if unicodedata.category(char) in ("So", "Sk") else 1.0  # emoji are broader
    if unicodedata.combining(char):
        return 0.0
    bare = unicodedata.normalize("NFD", char)[0]
    return _EM.get(bare, 0.8 if char.islower() else 1.1) + bold * _BOLDER


def centres(parents: Sequence[int | None], widths: Sequence[float], *, gap: float) -> list[float]:
    """The x of each box's centre, with the leftmost edge at 0. Parents come before children.

    >>> centres([None, 0, 0], [10, 20, 20], gap=10)
    [25.0, 10.0, 40.0]
    """
    children: list[list[int]] = [[] for _ in parents]
    for box, parent in enumerate(parents):
        if parent is not None:
            children[parent].append(box)

    xs = [0.0] * len(parents)  # at first, each relative to its parent
    outlines: dict[int, Outline] = {}
    for box in reversed(range(len(parents))):
        below = [outlines.pop(child) for child in children[box]]
        offsets = _spread(below, gap) if below else []
        outlines[box] = _joined(widths[box], below, offsets)
        for child, offset in zip(children[box], offsets, strict=True):
            xs[child] = offset

    left = float(outlines[0][0].max())
    for box, parent in enumerate(parents):
        xs[box] += left if parent is None else xs[parent]
    return xs


def _spread(siblings: Sequence[Outline], gap: float) -> list[float]:
    forwards = _packed(siblings, gap)
    backwards = _packed([outline[::-1] for outline in reversed(siblings)], gap)
    xs = [(a - b) / 2 for a, b in zip(forwards, reversed(backwards), strict=True)]
    return [x - (xs[0] + xs[-1]) / 2 for x in xs]


def _packed(siblings: Sequence[Outline], gap: float) -> list[float]:
    """Each sibling as far left as those before it allow."""
    wall = np.full(max(outline.shape[1] for outline in siblings), -np.inf)
    xs: list[float] = []
    for left, right in siblings:
        xs.append(float((wall[: len(left)] + left).max()) + gap if xs else 0.0)
        wall[: len(right)] = xs[-1] + right
    return xs


def _joined(width: float, below: Sequence[Outline], offsets: Sequence[float]) -> Outline:
    levels = 1 + max((outline.shape[1] for outline in below), default=0)
    joined = np.full((2, levels), -np.inf)
    joined[:, 0] = width / 2
    for outline, x in zip(below, offsets, strict=True):
        reach = joined[:, 1 : 1 + outline.shape[1]]
        np.maximum(reach, outline + np.array([[-x], [x]]), out=reach)
    return joined
