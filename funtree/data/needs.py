"""One cell, read as a schema knows its feature."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, time
from functools import cached_property
from typing import Any, final

import numpy as np
from attrs import frozen
from toolz import groupby

from funtree.core.schema import Feature
from funtree.core.values import Value, category, kind, plain
from funtree.data.arrays import scalar
from funtree.data.columns import Categories, Column
from funtree.data.plan.notation import as_booleans, as_moments, as_numbers, moment
from funtree.data.text import Text
from funtree.data.words import TRUTHS, is_marker, is_moment, is_number, number
from funtree.errors import DataError


def cell_for(feature: Feature, value: Any) -> Value:
    """One cell as a value of the feature; `None` if it is missing.

    >>> zip_code = Feature("zip", "text", levels=("007", "A1"))
    >>> cell_for(zip_code, 7), cell_for(zip_code, "a1"), cell_for(zip_code, " ")
    ('007', 'A1', None)
    """
    return Reader(feature)(value)


@final
@frozen
class Reader:
    """`cell_for` for many cells of one feature."""

    feature: Feature

    def __call__(self, value: Any) -> Value:
        feature, form = self.feature, type(value)
        if value is None or (form is str and value in feature.categories):
            return value
        if (form is float or form is int) and feature.kind == "number":
            return value if value == value else None
        value = scalar(feature.name, value)
        if isinstance(value, str):
            return self._from_text(value)
        found = kind(value)
        if value is None or feature.kind in (None, found):
            return value
        match feature.kind, found:
            case "text", _ if found in self.spellings:
                return self._as_text(found, category(value))
            case "number", "boolean" if feature.range and all(0 <= e <= 1 for e in feature.range):
                return int(value)
            case "datetime", "date":
                return datetime.combine(value, time())
            case "date", "datetime":
                return plain(np.datetime64(value).astype("M8[D]"))
        raise DataError(f"column {feature.name!r} holds the {found} {value}{_but(feature)}")

    @cached_property
    def spellings(self) -> Mapping[str | None, Mapping[Value, list[str]]]:
        """The text levels that another program may have turned into a value, by kind and value."""
        values = {word: _literal(word.strip()) for word in self.feature.levels}
        spelt = (word for word, value in values.items() if value is not None)
        kinds = groupby(lambda word: kind(values[word]), spelt)
        return {found: groupby(values.get, words) for found, words in kinds.items()}

    def _from_text(self, word: str) -> Value:
        feature = self.feature
        if feature.kind in ("text", None):
            return feature.level_meant(word) if word.strip() or word in feature.categories else None
        if is_marker(word):
            return None
        if strays(feature, [word]):
            return word.strip()
        if feature.kind == "number" and "," not in word and (figure := number(word)) is not None:
            return figure  # one plain number is not worth Arrow's overhead
        alone = Categories(feature.name, np.zeros(1, np.int32), (word,))
        (value,) = parsed(feature, Text(feature.name, alone)).cells()
        return self(value)

    def _as_text(self, found: str | None, value: Value) -> str:
        first, *others = self.spellings[found].get(value, [str(value)])
        if others:
            raise DataError(
                f"column {self.feature.name!r} holds the {found} {value}, which could be the "
                f"category {first!r} or {others[0]!r}: give the column as text, as read_rows "
                "and read_for do for a file"
            )
        return first


def is_coded(feature: Feature) -> bool:
    """Whether numbers or dates are only the names of its categories, as zip codes are."""
    return bool(feature.levels) and not feature.ordered and feature.kind not in ("text", "boolean")


def strays(feature: Feature, words: Iterable[str]) -> set[str]:
    """The words that are new categories of a coded feature, though they are not of its kind."""
    if not is_coded(feature):
        return set()
    fits = is_number if feature.kind == "number" else is_moment
    return {word for word in map(str.strip, words) if not fits(word)}


def parsed(feature: Feature, text: Text) -> Column:
    """A column of text as the numbers, booleans or dates that the feature holds."""
    readers: dict[str | None, Callable[[Text, str], Column]]
    readers = {"number": as_numbers, "boolean": as_booleans}
    return readers.get(feature.kind, as_moments)(text, _but(feature))


def _but(feature: Feature) -> str:
    return f", but the tree tests it for {feature.kind}{'s' * (feature.kind != 'text')}"


def _literal(word: str) -> Value:
    if word.lower() in TRUTHS:
        return TRUTHS[word.lower()]
    value = number(word)
    return moment(word) if value is None and word[:4].isdigit() else value
