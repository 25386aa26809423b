"""A tree as if-then rules: one per leaf, with one condition per feature on the way to it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, final

from attrs import field, frozen

from funtree.core.branches import branches
from funtree.core.bulk import fill, trusted
from funtree.core.conditions import Condition, anything, briefly, conjunction
from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.route import answer
from funtree.core.schema import Feature, Schema
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.walk import leaf_count
from funtree.core.wording import outcome, spell, spell_cell, support
from funtree.data.needs import cell_for
from funtree.data.rows import cell_of, named_cells
from funtree.errors import TreeError
from funtree.routing.one_row import filled_in, row_for, steps
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.lazy import Lazy
from funtree.support.table import Record

Path = Mapping[str, Condition]


class Selector(Protocol):
    """Conditions on a row, with what their tree knows of how to read its cells."""

    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    @property
    def needs(self) -> Mapping[str, Feature]: ...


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
            return {"if": conjunction(self.conditions), "then": spell(self.prediction)}
        premises = " and ".join(map(briefly, self.conditions))
        return {"if": premises, "then": self._outcome(), "rows": support(self.stats)}

    def in_full(self) -> str:
        """The rule in words that say exactly which rows it covers, and what it predicts."""
        return f"{premise(self.conditions)} {spell(self.prediction)}{self._causes()}"

    def worded(self, phrase: Callable[[Condition], str]) -> str:
        """The rule with each condition in these words, followed by its leaf's size and rate."""
        start = f"if {' and '.join(map(phrase, self.conditions))} then"
        size = "" if self.stats is None else f"  [{support(self.stats)}]"
        return f"{start if self.conditions else 'always'} {self._outcome()}{size}{self._causes()}"

    def __str__(self) -> str:
        return self.in_full() if self.stats is None else self.worded(briefly)

    def _outcome(self) -> str:
        if self.stats is None or self.stats.prediction != self.prediction:
            return spell(self.prediction)
        return outcome(self.stats)

    def _causes(self) -> str:
        causes = " and ".join(
            spell_cell(name, cell) + ("" if cell is None else " is unseen")
            for name, cell in self.defaults.items()
        )
        notes = [
            f"{spell(name)} was missing, and was filled in as {_roughly(cell)}"
            for name, cell in self.filled.items()
        ]
        notes += [f"the default was taken, as {causes}"] if causes else []
        return f" ({'; '.join(notes)})" if notes else ""


def _roughly(cell: Value) -> str:
    return figure(cell) if isinstance(cell, float) else spell(cell)


@stage
def rules(tree: TreeOrModel, /) -> Lazy[Rule]:
    """One rule per leaf, from left to right. Exactly one of them covers any row.

    A rule has one condition per feature, in the order first asked, with at most one bound on each
    side and only the categories that can arrive. Text is quoted only where it could be misread.
    """
    return Lazy(_rules, tree_of(tree), needs(tree), count=_count)


def _rules(tree: Tree, known: Schema) -> Iterator[Rule]:
    return (_rule(path, leaf.stats, known, {}, {}) for leaf, path in _paths(tree))


def _count(tree: Tree, _: Schema) -> int:
    return leaf_count(tree)


@stage
def explain(tree: TreeOrModel, row: Any) -> Rule:
    """The rule of the leaf that a row reaches, noting any default taken or cell filled in."""
    (cells, known), node = row_for(tree, row), tree_of(tree)
    path, defaults = dict[str, Condition](), {}
    for asking, cell, index in steps(node, cells, known):
        side = branches(asking)[index]
        if (cell is None or side.unseen) and answer(asking, cell) is None:
            defaults[asking.feature] = cell
        path[asking.feature] = narrowed(path, side)
        node = asking.children[index]
    return _rule(path, node.stats, known, defaults, filled_in(cells))


def meets(selector: Selector, row: Any) -> bool:
    """Whether one row meets all of some conditions. Cells after the first miss are not read."""
    schema = selector.needs if isinstance(selector.needs, Schema) else None
    cells, known = named_cells(row, schema), needs_of(selector)
    return all(
        each.takes(cell_for(known[each.feature], cell_of(each.feature, cells, selector.needs)))
        for each in selector.conditions
    )


def needs_of(selector: Selector) -> dict[str, Feature]:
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


def _paths(tree: Tree) -> Iterator[tuple[Leaf, Path]]:
    """Each leaf from left to right, with all that is asked of each feature on the way to it."""
    pending: list[tuple[Tree, Path]] = [(tree, {})]
    while pending:
        node, path = pending.pop()
        if isinstance(node, Leaf):
            yield node, path
        else:
            ways = branches(node)
            below = [{**path, node.feature: narrowed(path, way)} for way in ways]
            pending += reversed(list(zip(node.children, below, strict=True)))


def narrowed(path: Path, branch: Condition) -> Condition:
    """All that is asked of a feature, once a path has gone on down a branch."""
    name = branch.feature
    return (path[name] if name in path else anything(name)).meet(branch)


def _rule(
    path: Path,
    stats: Stats,
    known: Mapping[str, Feature],
    defaults: Mapping[str, Value],
    filled: Mapping[str, Value],
) -> Rule:
    rule = trusted(Rule, tuple(path.values()), stats.prediction, stats)
    fill(Rule, [rule], needs=[known], defaults=[defaults], filled=[filled])
    return rule
