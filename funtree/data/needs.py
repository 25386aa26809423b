"""What a tree knows of each of its features, and one cell read in that light."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, time
from typing import Any, final

import numpy as np
from attrs import field, frozen

from funtree.core.nodes import Binary, Split, Tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.values import Value, category, kind, plain
from funtree.data.arrays import is_marker, scalar
from funtree.data.columns import Categories, Column
from funtree.data.text.column import Text
from funtree.data.text.dates import moment
from funtree.data.text.kinds import TRUTHS, as_booleans, as_moments, as_numbers
from funtree.data.text.numerals import number
from funtree.errors import DataError, TreeError


@final
@frozen
class Need:
    """A feature as a tree knows it.

    `kind` is that of its thresholds and categories, or `None` if the tree only asks whether it is
    known. `ordered` says that it has thresholds, and `indicator` that they all lie between 0 and 1,
    so that booleans can stand for those two numbers.
    """

    feature: str
    kind: str | None
    ordered: bool = False
    categories: frozenset[Value] = frozenset()
    indicator: bool = False
    # The text categories that another reader may have turned into each (kind, value).
    spellings: Mapping[tuple[str | None, Value], list[str]] = field(
        init=False, eq=False, repr=False
    )

    @spellings.default
    def _spellings(self) -> dict[tuple[str | None, Value], list[str]]:
        found = defaultdict(list)
        for word in sorted(self.categories) if self.kind == "text" else ():
            if (value := _literal(word.strip())) is not None:
                found[kind(value), value].append(word)
        return dict(found)

    @property
    def blanks(self) -> list[str]:
        """The categories that are white space alone. Any other blank cell is missing."""
        return sorted(c for c in self.categories if isinstance(c, str) and not c.strip())

    @property
    def wants(self) -> str:
        """The kind, in words for a message."""
        return "text" if self.kind == "text" else f"{self.kind}s"


def needs(tree: Tree) -> Mapping[str, Need]:
    """What the tree knows of each feature that it uses, in order of first use."""
    thresholds: dict[str, list[Value]] = defaultdict(list)
    levels: dict[str, list[Iterable[Value]]] = defaultdict(list)
    for node in nodes(tree):
        if type(node) is Binary:
            test = node.test
            samples = thresholds[test.feature]
            if type(test) is AtMost:
                samples.append(test.threshold)
            elif type(test) is OneOf:
                levels[test.feature] += test.left, test.right
        elif type(node) is Split:
            thresholds.setdefault(node.feature, [])
            levels[node.feature].append(node.values)
    return {name: _need(name, found, levels[name]) for name, found in thresholds.items()}


def cell_for(need: Need, value: Any) -> Value:
    """One cell as the tree knows its feature; `None` if it is missing.

    >>> cell_for(Need("zip", "text", categories=frozenset({"007", "A1"})), 7)
    '007'
    """
    form = type(value)
    if form is float or form is int:
        if need.kind == "number":
            return value if value == value else None
    elif value is None:
        return None
    elif form is np.float64:
        return cell_for(need, float(value))
    elif form is str and value in need.categories:
        return value
    value = scalar(need.feature, value)
    if isinstance(value, str):
        return _from_text(need, value)
    found = kind(value)
    if value is None or need.kind in (None, found):
        return value
    match need.kind, found:
        case "text", _ if any(found == spelt for spelt, _ in need.spellings):
            return _as_text(need, found, category(value))
        case "number", "boolean" if need.indicator:
            return int(value)
        case "datetime", "date":
            return datetime.combine(value, time())
        case "date", "datetime":
            return plain(np.datetime64(value).astype("M8[D]"))
    raise DataError(
        f"column {need.feature!r} holds the {found} {value}, but the tree tests it for {need.wants}"
    )


def parsed(need: Need, text: Text) -> Column:
    """A column of text as the numbers, booleans or dates that the tree expects."""
    read = {"number": as_numbers, "boolean": as_booleans}.get(need.kind or "", as_moments)
    return read(text, f", but the tree tests it for {need.wants}")


def _need(feature: str, thresholds: list[Value], levels: list[Iterable[Value]]) -> Need:
    samples = [next((v for v in group if v is not None), None) for group in levels]
    numeric = set(map(type, thresholds)) <= {int, float}  # the usual case, and one sample will do
    samples += thresholds[:1] if numeric else thresholds
    kinds = {kind(value) for value in samples if value is not None}
    if len(kinds) > 1:
        raise TreeError(f"the tree tests {feature!r} as {' and as '.join(sorted(map(str, kinds)))}")
    known = frozenset().union(*levels) - {None}
    indicator = kinds == {"number"} and not known and all(0 <= t < 1 for t in thresholds)
    return Need(feature, next(iter(kinds), None), bool(thresholds), known, indicator)


def _literal(word: str) -> Value:
    if word.lower() in TRUTHS:
        return TRUTHS[word.lower()]
    value = number(word)
    return moment(word, day_first=True) if value is None and word[:4].isdigit() else value


def _from_text(need: Need, word: str) -> Value:
    if need.kind in ("text", None):
        return word if word.strip() or word in need.categories else None
    if is_marker(word):
        return None
    alone = Categories(need.feature, np.zeros(1, np.int32), (word,))
    (value,) = parsed(need, Text(need.feature, alone)).cells()
    return cell_for(need, value)


def _as_text(need: Need, found: str | None, value: Value) -> str:
    first, *others = need.spellings.get((found, value), [str(value)])
    if others:
        raise DataError(
            f"column {need.feature!r} holds the {found} {value}, which could be the category "
            f"{first!r} or {others[0]!r}: give the column as text"
        )
    return first
