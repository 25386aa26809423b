"""The words that `predict` takes for a level, as a regular expression in the syntax of RE2."""

import re
from functools import cache
from unicodedata import normalize

from toolz import groupby

from funtree.core.schema import Feature, unified

_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what Python takes for white space
BLANK = f"{_SPACE}+"


def pattern_of(feature: Feature, level: str) -> str | None:
    """The pattern of the words for which `feature.level_meant` gives this level, if any can be.

    The patterns of two levels share no word. A few foldings that join letters are left out: the
    level `ß` takes `SS`, but the level `ss` does not take `ß`.
    """
    alike = feature.levels_like(level)
    if not level.strip() or [each for each in alike if each.strip() == level.strip()] != [level]:
        return None
    if len(alike) > 1:
        return f"{_SPACE}*{re.escape(level.strip())}{_SPACE}*"
    words = ("".join(map(_letter, word)) for word in unified(level).split())
    return f"{_SPACE}*(?i:{BLANK.join(words)}){_SPACE}*"


@cache
def _letter(letter: str) -> str:
    """The pattern of a letter in any width, and with its accents joined or apart."""
    forms = dict.fromkeys([letter, normalize("NFD", letter), letter.casefold()])
    spelt = ["".join(map(_any_width, form)) for form in forms]
    return spelt[0] if len(spelt) == 1 else f"(?:{'|'.join(spelt)})"


def _any_width(letter: str) -> str:
    others = "".join(_other_widths().get(letter, ()))
    return f"[{re.escape(letter)}{others}]" if others else re.escape(letter)


@cache
def _other_widths() -> dict[str, list[str]]:
    wide = (chr(code) for code in range(0xFF01, 0xFFEF))
    return dict(groupby(unified, (each for each in wide if unified(each) != each)))
