"""The words that `predict` takes for a level: which they are, and their pattern in RE2's syntax."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal
from unicodedata import normalize

from toolz import groupby, partition_all

from funtree.core.schema import Feature, unified

# What `strip` takes for white space, as the inside of a regular expression's brackets.
SPACES = "\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_SPACE = f"[{SPACES}]"
_LENGTH = 4000  # of a pattern, well below that at which RE2 gives up its fast automaton
_LONGEST_LEVEL = 1000  # RE2 limits the size of any expression


def leeway(feature: Feature, level: str) -> Literal["folded", "padded"] | None:
    """How a word may differ from a level, for `feature.level_meant` to give that level.

    It may come in any case or spacing, unless another level is then alike. It may still be padded,
    unless the two differ in nothing else.
    """
    alike = feature.levels_like(level)
    if not level.strip() or [each for each in alike if each.strip() == level.strip()] != [level]:
        return None
    return "folded" if len(alike) == 1 else "padded"


def padded(patterns: Sequence[str]) -> Iterator[str]:
    """Expressions that between them take the words of these patterns, with any space around."""
    for some in partition_all(_LENGTH // (1 + max(map(len, patterns))) + 1, patterns):
        yield f"{_SPACE}*(?:{'|'.join(some)}){_SPACE}*"


def pattern_of(feature: Feature, level: str) -> str | None:
    """The pattern of the stripped words for which `feature.level_meant` gives this level, if any.

    The patterns of two levels share no word. A few foldings that join letters are left out: the
    level `ß` takes `SS`, but the level `ss` does not take `ß`.
    """
    if not (allowed := leeway(feature, level)) or len(level.strip()) > _LONGEST_LEVEL:
        return None
    if allowed == "padded":
        return re.escape(level.strip())
    words = ("".join(map(_letter, word)) for word in unified(level).split())
    return "(?i:" + f"{_SPACE}+".join(words) + ")"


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
