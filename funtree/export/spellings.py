"""The words that `predict` takes for a level, as a regular expression in the syntax of RE2."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from unicodedata import normalize

from toolz import groupby, partition_all

from funtree.core.schema import Feature, unified

_SPACE = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"  # as in `strip`
_LENGTH = 4000  # of a pattern, well below that at which RE2 gives up its fast automaton
_LONGEST_LEVEL = 1000  # RE2 limits the size of any expression


def padded(patterns: Sequence[str]) -> Iterator[str]:
    """Expressions that between them take the words of these patterns, with any space around."""
    for some in partition_all(_LENGTH // (1 + max(map(len, patterns))) + 1, patterns):
        yield f"{_SPACE}*(?:{'|'.join(some)}){_SPACE}*"


def pattern_of(feature: Feature, level: str) -> str | None:
    """The pattern of the stripped words for which `feature.level_meant` gives this level, if any.

    The patterns of two levels share no word. A few foldings that join letters are left out: the
    level `ß` takes `SS`, but the level `ss` does not take `ß`.
    """
    alike = feature.levels_like(level)
    twins = [each for each in alike if each.strip() == level.strip()]
    if twins != [level] or not 0 < len(level.strip()) <= _LONGEST_LEVEL:
        return None
    if len(alike) > 1:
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
