"""Fitting text into boxes without knowing the reader's fonts.

Widths are those of DejaVu Sans, the broadest sans-serif that systems commonly fall back to, so
that text set in any narrower face fits too.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from attrs import frozen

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
