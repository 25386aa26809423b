"""What is worth saying about a column, though it is no error."""

from collections.abc import Callable, Iterator
from unicodedata import normalize

from toolz import groupby

from funtree.data.columns import Categories, Column
from funtree.data.plan.notation import FEW
from funtree.data.words import is_code, is_number
from funtree.errors import listed, option


def twins(column: Column) -> Iterator[str]:
    """Notes on categories that differ only in letter case, in their last mark, or invisibly."""
    if not isinstance(column, Categories) or column.kind != "text":
        return
    for how, key in _SLIGHT_DIFFERENCES:
        if len(set(map(key, column.levels))) < len(column.levels):
            groups = groupby(key, column.levels).values()
            alike = [level for group in groups if len(group) > 1 for level in group]
            yield (
                f"column {column.name!r} has categories that differ only in {how}, "
                f"and they are kept apart: {listed(alike)}"
            )


def numbers_as_text(column: Column) -> Iterator[str]:
    """A note on text that is probably numbers."""
    if not isinstance(column, Categories) or column.kind != "text":
        return
    levels = column.levels
    if len(levels) > FEW and all(is_number(level) and not is_code(level) for level in levels):
        yield (
            f"column {column.name!r} holds numbers as text, so each of the {len(levels):,} is a "
            "category: convert it to numbers, or name it in " + option("categorical")
        )


def left_out(name: str, reason: str) -> str:
    """The note on a column that is no feature, though no option said so."""
    return f"column {name!r} is left out, as {reason}: to use it, give " + option("keep", name)


def suspect(name: str) -> str:
    """The note on a feature that settles a target of unknown origin."""
    return (
        f"column {name!r} alone settles the target: if the target was made from it, give "
        + option("ignore", name)
        + ", and if not, "
        + option("keep", name)
    )


def _as_seen(word: str) -> str:
    return " ".join(normalize("NFC", word).split())


def _unpunctuated(word: str) -> str:
    return word.rstrip(".。,，;；") or word


_SLIGHT_DIFFERENCES: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("letter case", str.casefold),
    ("spaces or Unicode form", _as_seen),
    ("the punctuation that ends them", _unpunctuated),
)
