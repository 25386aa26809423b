"""What is known of the table that a tree was grown on.

A Dataset knows all of it. A bare tree shows only what its questions betray, which is a poorer
schema of the same form.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import Literal, TypeAlias, final
from unicodedata import normalize

from attrs import field, frozen
from toolz import groupby

from funtree.core.bulk import opens_older_pickles
from funtree.core.equations import Slope
from funtree.core.nodes import Tree, stored_table, tree_table
from funtree.core.questions import AtMost, IsKnown
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, in_order, kinds_among, sort_key
from funtree.errors import TreeError

Task: TypeAlias = Literal["classification", "regression"]

CENTURIES = range(1000, 9901)  # the years at which one may begin

_WIDTHS = re.compile("[\u00a0\u202f\u3000\uff01-\uffee]+")


def _levels(levels: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(in_order(levels) if isinstance(levels, Set) else levels)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(names)


def _features(features: Iterable["Feature"]) -> tuple["Feature", ...]:
    return tuple(features)


@final
@opens_older_pickles
@frozen
class Feature:
    """One column that a tree may ask about.

    `kind` is text, boolean, number, date, datetime, zoned datetime, time, zoned time or duration,
    or `None` if any will do. `levels` are its categories, if it has any. It is `ordered` if it
    takes thresholds, or if its levels are in a declared order. `range` holds the least and greatest
    value of a column without levels, and `gaps` says whether any cell was missing.

    `decimals` is the most decimal places that one of its numbers had: 0 if all were whole, and
    `None` if some had too many to have been rounded. `decimal_mark` and `day_first` are how its
    file wrote numbers or dates, where the file showed that, and `century` is the first of the
    hundred years in which its two-digit years were declared to lie.

    Of a bare tree's feature, `levels` are those that it names, `range` spans its thresholds and
    the ranges of its slopes, and `gaps` is `None`.
    """

    name: str
    kind: str | None = None
    ordered: bool = False
    levels: tuple[Value, ...] = field(default=(), converter=_levels)
    range: tuple[Value, Value] | None = None
    gaps: bool | None = None
    decimals: int | None = field(default=None, kw_only=True)
    decimal_mark: str | None = field(default=None, kw_only=True)
    day_first: bool | None = field(default=None, kw_only=True)
    century: int | None = field(default=None, kw_only=True)

    @cached_property
    def categories(self) -> frozenset[Value]:
        """The levels, as a set."""
        return frozenset(self.levels)

    def level_meant(self, word: str) -> str:
        """The one text level that differs from a word only when `folded`; or else the word."""
        if word in self.categories:
            return word
        alike = self.levels_like(word)
        if len(alike) > 1:  # a file's cells have lost their spaces, but not their case
            alike = [level for level in alike if level.strip() == word.strip()]
        return alike[0] if len(alike) == 1 else word

    def levels_like(self, word: str) -> list[str]:
        """The text levels that equal a word when both are `folded`."""
        return self._folded_levels.get(folded(word), [])

    @cached_property
    def _folded_levels(self) -> dict[str, list[str]]:
        return dict(groupby(folded, self.levels))

    @property
    def blanks(self) -> list[str]:
        """The levels that are white space alone. Any other blank cell is missing."""
        return [level for level in self.levels if isinstance(level, str) and not level.strip()]

    @property
    def feature(self) -> str:
        return self.name


@final
@opens_older_pickles
@frozen
class Schema(Mapping[str, Feature]):
    """A table's features by name, with its target and task.

    `columns` are all of the table's names in order, or none if that is not known; `ignored` are
    those that were neither a feature nor the target. Unless the table was `named`, they are x0, x1
    and so on. `weight` and `exposure` name the columns that had those roles, and `decimal_mark` is
    that of the target's numbers, or else of the weights. `unnamed_weights` is true if the rows had
    weights that were given as values.

    >>> from funtree import dataset
    >>> schema = dataset({"y": ["a", "b"], "size": [1, 9]}, target="y").schema
    >>> schema.target, schema.columns, schema["size"].range
    ('y', ('y', 'size'), (1.0, 9.0))
    """

    features: tuple[Feature, ...] = field(default=(), converter=_features)
    target: str | None = None
    task: Task | None = None
    columns: tuple[str, ...] = field(default=(), converter=_names)
    ignored: tuple[str, ...] = field(default=(), converter=_names)
    named: bool = True
    weight: str | None = field(default=None, kw_only=True)
    exposure: str | None = field(default=None, kw_only=True)
    decimal_mark: str | None = field(default=None, kw_only=True)
    unnamed_weights: bool | None = field(default=None, kw_only=True, repr=False)
    _by_name: dict[str, Feature] = field(init=False, eq=False, repr=False)

    @_by_name.default
    def _indexed(self) -> dict[str, Feature]:
        by_name = {feature.name: feature for feature in self.features}
        if len(by_name) < len(self.features):
            raise TreeError("two features of a schema have the same name")
        return by_name

    def __getitem__(self, name: str) -> Feature:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self.features)


def unified(word: str) -> str:
    """Text without what depends on the keyboard: its width, Unicode form and kind of space.

    >>> unified("Ａ１ m²")
    'A1 m²'
    """
    if word.isascii():
        return word
    return normalize("NFC", _WIDTHS.sub(lambda run: normalize("NFKC", run[0]), word))


def folded(word: str) -> str:
    """`unified` text without what else a reader overlooks: letter case and runs of spaces."""
    return " ".join(unified(word).split()).casefold()


def namesakes(name: str, names: Iterable[str]) -> list[str]:
    """The names that could be meant: this very one, or else all that differ only when `folded`.

    >>> namesakes("Age ", ["age", "sex"]), namesakes("x", ["X", "x"])
    (['age'], ['x'])
    """
    distinct = dict.fromkeys(names)
    return [name] if name in distinct else [n for n in distinct if folded(n) == folded(name)]


def implied_schema(tree: Tree) -> Schema:
    """What a tree's questions, and then its equations, show of its table, in order of first use."""
    return tree_table(tree).derived(_implied_schema)


def task_of(tree: Tree) -> Task:
    """Whether a tree predicts classes or amounts."""
    table = stored_table(tree)
    return (tree if table is None else table).stats.task


def _implied_schema(table: TreeTable) -> Schema:
    named: dict[str, tuple[list[Value], list[Value]]] = {}
    tests = table.tests
    for topic, places in tests.by_topic.items():
        thresholds, levels = named.setdefault(topic.feature, ([], []))
        if topic.kind is AtMost:
            thresholds += tests.float_ranges.get(topic) or tests.limits(places).tolist()
        elif topic.kind is not IsKnown:
            levels += tests.categories.values[topic]
    for term in (term for each in table.stats.equations() for term in each.terms):
        thresholds, levels = named.setdefault(term.feature, ([], []))
        if isinstance(term, Slope):
            thresholds += term.low, term.high
        else:
            levels += term.levels
    features = (_implied_feature(name, *found) for name, found in named.items())
    return Schema(features, task=table.stats.task)


def _implied_feature(name: str, thresholds: list[Value], levels: list[Value]) -> Feature:
    """What the thresholds and the levels that a tree names show of a feature."""
    kinds = kinds_among(levels + thresholds)
    if len(kinds) > 1:
        raise TreeError(f"the tree tests {name!r} as {' and as '.join(sorted(map(str, kinds)))}")
    span = (min(thresholds, key=sort_key), max(thresholds, key=sort_key)) if thresholds else None
    named = frozenset(levels) - {None}
    return Feature(name, next(iter(kinds), None), bool(thresholds), named, span)
