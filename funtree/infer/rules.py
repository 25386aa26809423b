"""A tree as if-then rules, and the rows that a rule covers.

There is one rule per leaf, in
which the branches on the way to it are merged into one condition per feature. A rule reads cells as
its tree does: `covers` tests one row, and `subset` a whole Dataset, a column at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from operator import and_
from typing import Any, Protocol, TypeAlias, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.branches import Path, branches, extended
from funtree.core.conditions import (
    Condition,
    Part,
    Region,
    briefly,
    conjunction,
)
from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.route import answer
from funtree.core.schema import Feature, Schema
from funtree.core.stats import Stats
from funtree.core.values import Value, plain, sort_key
from funtree.core.walk import leaf_count
from funtree.core.wording import format_cell, format_value, outcome, support
from funtree.data.columns import Categories, Column, Mask, Numbers
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import cell_for, cell_of, columns_for, named_cells
from funtree.errors import DataError, TreeError
from funtree.routing.one_row import filled_in, row_for, steps
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.lazy import Lazy
from funtree.support.table import Record


class Selector(Protocol):
    """Conditions on a row, with what their tree knows of how to read its cells."""

    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    @property
    def needs(self) -> Mapping[str, Feature]: ...


Where: TypeAlias = Condition | Region | Selector | Iterable[Condition]


def _conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    found = tuple(conditions)
    for condition in found:
        if not isinstance(condition, Condition):
            raise TreeError(f"a rule's conditions are Conditions, not {condition!r}")
    return found


@final
@frozen(weakref_slot=False)
class Rule:
    """If a row meets all the conditions, the prediction.

    `needs` lets a tree's rule read cells as the tree does. `defaults` holds the cells that sent an
    explained row down a default branch, and `filled` those that a Model's fillers gave it. None of
    these counts when rules are compared.

    A leaf's rule prints as plain conditions, with the leaf's size and rate. `in_full()` also says
    which conditions take missing and unseen cells, lists every category, and rounds nothing. A rule
    without `stats` always prints in full.

    >>> rule = Rule([Condition("age", above=20), Condition("job", among={"none"})], "refuse")
    >>> print(rule)
    if age > 20 and job = none then refuse
    >>> rule.covers({"age": 20, "job": "none"})
    False
    """

    conditions: tuple[Condition, ...] = field(converter=_conditions)
    prediction: Value
    stats: Stats | None = None
    needs: Mapping[str, Feature] = field(factory=dict, eq=False, repr=False, kw_only=True)
    defaults: Mapping[str, Value] = field(factory=dict, eq=False, repr=False, kw_only=True)
    filled: Mapping[str, Value] = field(factory=dict, eq=False, repr=False, kw_only=True)

    def covers(self, row: Any) -> bool:
        """Whether one row meets all the conditions, with cells read as `predict_one` reads them."""
        return meets(self, row)

    def record(self) -> Record:
        """The rule as a row of a `Table`."""
        weight = None if self.stats is None else float(self.stats.n)
        return {"if": conjunction(self.conditions), "then": self.prediction, "weight": weight}

    def cells(self) -> Record:
        if self.stats is None:
            return {"if": conjunction(self.conditions), "then": format_value(self.prediction)}
        premises = " and ".join(map(briefly, self.conditions))
        return {"if": premises, "then": self._outcome(), "rows": support(self.stats)}

    def in_full(self) -> str:
        """The rule in words that say exactly which rows it covers, and what it predicts."""
        return f"{premise(self.conditions)} {format_value(self.prediction)}{self._notes()}"

    def worded(self, phrase: Callable[[Condition], str]) -> str:
        """The rule with each condition in these words, followed by its leaf's size and rate."""
        start = f"if {' and '.join(map(phrase, self.conditions))} then"
        size = "" if self.stats is None else f"  [{support(self.stats)}]"
        return f"{start if self.conditions else 'always'} {self._outcome()}{size}{self._notes()}"

    def __str__(self) -> str:
        return self.in_full() if self.stats is None else self.worded(briefly)

    def _outcome(self) -> str:
        if self.stats is None or self.stats.prediction != self.prediction:
            return format_value(self.prediction)
        return outcome(self.stats)

    def _notes(self) -> str:
        causes = " and ".join(
            format_cell(name, cell) + ("" if cell is None else " is unseen")
            for name, cell in self.defaults.items()
        )
        notes = [
            f"{format_value(name)} was missing, and was filled in as {_rounded(cell)}"
            for name, cell in self.filled.items()
        ]
        notes += [f"the default was taken, as {causes}"] if causes else []
        return f" ({'; '.join(notes)})" if notes else ""


def _rounded(cell: Value) -> str:
    return figure(cell) if isinstance(cell, float) else format_value(cell)


@stage
def rules(tree: TreeOrModel, /) -> Lazy[Rule]:
    """One rule per leaf, from left to right. Exactly one of them covers any row.

    A rule has one condition per feature, in the order first asked, with at most one bound on each
    side and only the categories that can arrive. Text is quoted only where it could be misread.
    """
    return Lazy(_rules, tree_of(tree), needs(tree), count=_count)


def _rules(tree: Tree, known: Schema) -> Iterator[Rule]:
    pending: list[tuple[Tree, Path]] = [(tree, {})]
    while pending:
        node, path = pending.pop()
        if isinstance(node, Leaf):
            yield Rule(path.values(), node.stats.prediction, node.stats, needs=known)
        else:
            paths = [extended(path, branch) for branch in branches(node)]
            pending += reversed(list(zip(node.children, paths, strict=True)))


def _count(tree: Tree, _: Schema) -> int:
    return leaf_count(tree)


@stage
def explain(tree: TreeOrModel, row: Any) -> Rule:
    """The rule of the leaf that a row reaches, noting any default taken or cell filled in."""
    (cells, known), node = row_for(tree, row), tree_of(tree)
    path: Path = {}
    defaults = {}
    for asking, cell, index in steps(node, cells, known):
        side = branches(asking)[index]
        if (cell is None or side.unseen) and answer(asking, cell) is None:
            defaults[asking.feature] = cell
        path, node = extended(path, side), asking.children[index]
    stats, filled = node.stats, filled_in(cells)
    return Rule(
        path.values(), stats.prediction, stats, needs=known, defaults=defaults, filled=filled
    )


@stage
def subset(data: Dataset, /, *, where: Any) -> Dataset:
    """The rows of conditions, a `Region`, a `Rule`, a `Difference` or a mask. There may be none.

    They are a table of their own, as from `take`. But a Rule's rows are those of a node, so they
    keep the whole table's class weights, as the parts from `partition` do.
    """
    check_dataset(data)
    if isinstance(where, Rule):
        return data.part(_covered(data, where))
    if hasattr(where, "conditions"):
        return data.take(_covered(data, where))
    if not (hasattr(where, "parts") or _lists_conditions(where)):
        return data.take(_as_mask(where, len(data)))
    mask = np.zeros(len(data), bool)
    for part in region_of(where).parts:
        mask |= _covered(data, Rule(part, None, needs=_text_features(data, part)))
    return data.take(mask)


def region_of(where: Where) -> Region:
    """A region, however it was written. Several conditions mean the rows that meet them all."""
    if isinstance(where, Condition | Region):
        return Region(where.parts)
    given = getattr(where, "conditions", where)
    found = list(given) if isinstance(given, Iterable) else [given]
    if isinstance(given, str) or not all(isinstance(each, Condition | Region) for each in found):
        raise DataError(f"where= is a Condition, a list of them, a Region or a Rule, not {where!r}")
    conditions = [each for each in found if isinstance(each, Condition)]
    return reduce(and_, (each for each in found if isinstance(each, Region)), Region([conditions]))


def meets(selector: Selector, row: Any) -> bool:
    """Whether one row meets all of some conditions. Cells after the first miss are not read."""
    schema = selector.needs if isinstance(selector.needs, Schema) else None
    cells, known = named_cells(row, schema), _features_read(selector)
    return all(
        each.takes(cell_for(known[each.feature], cell_of(each.feature, cells, selector.needs)))
        for each in selector.conditions
    )


def _features_read(selector: Selector) -> dict[str, Feature]:
    """How to read each feature of some conditions: as their tree does, or else by their values."""
    found: dict[str, Feature] = {}
    for condition in selector.conditions:
        name = condition.feature
        need = found.get(name) or selector.needs.get(name) or Feature(name, None)
        if asked := condition.kind:
            if need.kind not in (None, asked):
                raise TreeError(f"a rule tests {name!r} as {need.kind} and as {asked}")
            if need.kind is None or not need.categories.issuperset(condition.named):
                ordered = need.ordered or bool(condition.bounds)
                need = Feature(name, asked, ordered, need.categories.union(condition.named))
        found[name] = need
    return found


def premise(conditions: tuple[Condition, ...]) -> str:
    """The words that come before a rule's outcome."""
    return f"if {conjunction(conditions)} then" if conditions else "always"


def _text_features(data: Dataset, part: Part) -> dict[str, Feature]:
    """The text columns that conditions name. With their levels known, "a" does not take "A"."""
    names = {each.feature for each in part if each.kind == "text"}
    columns = data.schema.items() if names else ()
    return {name: each for name, each in columns if name in names and each.kind == "text"}


def _lists_conditions(where: Any) -> bool:
    return isinstance(where, list | tuple) and any(hasattr(each, "parts") for each in where[:1])


def _as_mask(where: Any, rows: int) -> Mask:
    mask = np.asarray(where)
    if mask.dtype != bool and all(isinstance(entry, bool | np.bool_) for entry in mask.flat):
        mask = mask.astype(bool)
    if mask.ndim != 1:
        raise DataError(f"where= is a Rule or a flat mask, not this {type(where).__name__}")
    if len(mask) != rows:
        has, given = figure(rows), figure(len(mask))
        raise DataError(f"the data has {has} rows, but where= has {given} entries")
    if mask.dtype != bool:
        raise DataError("a mask holds only True and False, with no numbers or missing entries")
    return mask


def _covered(data: Dataset, selector: Selector) -> Mask:
    _, columns = columns_for(data, _features_read(selector))
    mask = np.ones(len(data), bool)
    for condition in selector.conditions:
        mask &= _taken(condition, columns[condition.feature])
    return mask


def _taken(condition: Condition, column: Column) -> Mask:
    codes: NDArray[Any]
    if isinstance(column, Numbers):
        levels, codes = np.unique(column.values, return_inverse=True)  # one NaN, at the end
        taken = _taken_levels(condition, levels[~np.isnan(levels)])
    elif isinstance(column, Categories):
        codes, taken = column.codes, np.array(list(map(condition.takes, column.levels)), bool)
    else:
        codes, taken = column.codes, _taken_levels(condition, column.levels)
    mask: Mask = np.append(taken, condition.missing)[codes]
    return mask


def _taken_levels(condition: Condition, levels: NDArray[Any]) -> Mask:
    """Which of some rising values are taken. Python compares them, since numpy would round."""
    if condition.among is not None or condition.excluding:
        return np.array([condition.takes(plain(level)) for level in levels], bool)
    taken = np.zeros(len(levels), bool)
    taken[condition.run_within(levels, key=lambda level: sort_key(plain(level)))] = True
    return taken
