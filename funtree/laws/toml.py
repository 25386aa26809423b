"""TOML as a properties file has it: its text, its keys, and the regions that it writes."""

import tomllib
from collections.abc import Collection, Mapping
from sys import float_info
from typing import Any

from toolz import concat

from funtree.core.conditions import BOUNDS, Condition, Region
from funtree.errors import DataError

TomlTable = Mapping[str, Any]

_DEEPEST = 10
_TOO_DEEP = "its tables and lists are nested more deeply than any claim's"
_TOO_LARGE = "it holds a number beyond the range of floats: write inf for no limit"

_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(
        ["name", "scope", "measure", "independent_of", "increasing", "decreasing"], (str, "text")
    ),
    **dict.fromkeys(["decision", "missing"], (bool, "true or false")),
    **dict.fromkeys(["among", "excluding", "order", "between"], (list, "a list")),
    "where": (dict | list, "a table, or a list of them"),
}


def document_in(text: str) -> TomlTable:
    """The tables of a text."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"this is not TOML: {error}") from None
    except RecursionError:
        raise DataError(_TOO_DEEP) from None
    except ValueError:  # Python refuses to read a whole number of thousands of digits
        raise DataError(_TOO_LARGE) from None
    _check_sizes(document)
    return document


def _check_sizes(document: TomlTable) -> None:
    """Refuse what no claim has, and no message could show: deep nesting, and huge numbers."""
    level: list[Any] = [document]
    for _ in range(_DEEPEST):
        if any(isinstance(value, int) and abs(value) > float_info.max for value in level):
            raise DataError(_TOO_LARGE)
        nested = (value for value in level if isinstance(value, dict | list))
        level = list(concat(each.values() if isinstance(each, dict) else each for each in nested))
    if level:
        raise DataError(_TOO_DEEP)


def region_in(written: Any) -> Region:
    """A table of conditions that all hold, or a list of such tables, of which any does."""
    parts = written if isinstance(written, list) else [written]
    if not all(isinstance(part, dict) for part in parts):
        raise DataError(f"where must be {_TYPES['where'][1]}, not {written!r}")
    return Region((_condition(name, each) for name, each in part.items()) for part in parts)


def _condition(feature: str, written: Any) -> Condition:
    keys = written
    if not isinstance(written, dict):
        keys = {"among": written if isinstance(written, list) else [written]}
    check_keys(keys, [*BOUNDS, "among", "excluding", "missing"])
    named = [*keys.get("among", ()), *keys.get("excluding", ())]
    if any(isinstance(value, list | dict) for value in named):
        raise DataError(f"the categories of {feature!r} must be plain values")
    if keys == {"missing": True}:  # alone, it asks for the missing cell and adds it to nothing
        return Condition(feature, among=(), missing=True)
    return Condition(feature, **keys)


def check_keys(table: TomlTable, known: Collection[str]) -> None:
    """Refuse a key that is not known, and a value of the wrong type for its key."""
    for key, value in table.items():
        if key not in known:
            raise DataError(f"{key!r} is no key here: the keys are {', '.join(known)}")
        if key in _TYPES and not isinstance(value, _TYPES[key][0]):
            raise DataError(f"{key} must be {_TYPES[key][1]}, not {value!r}")
