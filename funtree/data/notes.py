"""What is worth saying about a column, though it is no error."""

from collections.abc import Iterator
from unicodedata import normalize

import numpy as np
from toolz import groupby

from funtree.data.columns import Categories, Column
from funtree.data.sources import listed
from funtree.data.text.kinds import FEW
from funtree.data.text.numerals import is_code, is_number

_ID_ROWS = 5  # in fewer rows, any text may well be unique


class DataWarning(UserWarning):
    """A table was read as it stands, but may not be what was meant."""


def twins(column: Column) -> Iterator[str]:
    """Notes on categories that differ only in letter case, or in ways that do not show."""
    if not isinstance(column, Categories) or column.kind != "text":
        return
    for how, key in ("letter case", str.casefold), ("spaces or Unicode form", _as_seen):
        if len(set(map(key, column.levels))) < len(column.levels):
            groups = groupby(key, column.levels).values()
            alike = [level for group in groups if len(group) > 1 for level in group]
            yield (
                f"column {column.name!r} has categories that differ only in {how}, "
                f"and they are kept apart: {listed(alike)}"
            )


def doubtful_categories(column: Column) -> Iterator[str]:
    """A note on text that is probably an id, or numbers."""
    if not isinstance(column, Categories) or column.kind != "text":
        return
    known = len(column) - np.count_nonzero(column.missing())
    levels = column.levels
    if len(levels) > FEW and all(is_number(level) and not is_code(level) for level in levels):
        yield (
            f"column {column.name!r} holds numbers as text, so each of the {len(levels):,} is a "
            "category: convert it to numbers, or name it in categorical="
        )
    elif len(levels) == known >= max(_ID_ROWS, len(column) // 2):
        yield (
            f"column {column.name!r} is unique per row, so it is probably an id: "
            "leave it out with ignore="
        )


def _as_seen(word: str) -> str:
    return " ".join(normalize("NFC", word).split())
