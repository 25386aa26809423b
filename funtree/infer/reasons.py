"""The conditions that counted most against a label, in words for the person whom a row is about.

Features are ranked by their Shapley values. Such a value is a sum over the branches that the row's
cell takes, on the row's own path or off it, and some of those may have helped. So a reason merges
just the branches that counted against the label.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, lru_cache, partial, reduce
from itertools import compress
from typing import Any, TypeAlias, final

import numpy as np
from attrs import evolve, field, frozen

from funtree.core.branches import branch_conditions
from funtree.core.bulk import many
from funtree.core.cells import precision, rounded
from funtree.core.conditions import Condition, unchecked
from funtree.core.model import TreeOrModel, schema_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Feature, Schema
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, kind_of
from funtree.core.wording import format_filling, format_value, listing
from funtree.errors import option, whole
from funtree.infer.predict import Routed, reached
from funtree.infer.shapley import Explainer, explainer
from funtree.objectives.plain import class_objective_of
from funtree.routing.layout import Floats
from funtree.stage import stage

_SLIGHT = 0.1  # of what a feature's strongest branch counted; less would only narrow the words
_CREDITS = 1 << 22  # of rows at branches, that are held at once
_SHARED = 1 << 12  # conditions that are kept for other rows, most of which repeat a few
_DIGITS = 6  # of a bound, if its column's decimals are not known
_HOW_MUCH, _WHEN = ("more than", "at most", "less than"), ("after", "no later than", "before")


@final
@frozen(weakref_slot=False)
class Reason:
    """A `condition` that a row meets as it came, and the Shapley `value` of its feature.

    If the cell is missing, `filled` is what a Model's filler put in its place.

    >>> print(Reason(Condition("age", above=20, at_most=35), -0.25))
    age is more than 20 and at most 35
    """

    condition: Condition
    value: float
    filled: Value = field(default=None, kw_only=True)

    @property
    def feature(self) -> str:
        return self.condition.feature

    def __str__(self) -> str:
        if self.filled is None:
            return _words(self.condition)
        return format_filling(self.feature, self.filled)


Reasons: TypeAlias = tuple[tuple[Reason, ...], ...]  # by row
Reasoner: TypeAlias = Callable[[Routed, int], Reasons]


@stage
def reasons(tree: TreeOrModel, rows: Any, *, label: Value = None, count: int = 4) -> Reasons:
    """For each row, up to `count` conditions that counted against a label, the strongest first.

    `label` is the outcome that was hoped for. It has no default, since the wrong one would list
    what helped. For a regression tree it is "high", the default, for what lowered the prediction,
    or "low" for what raised it.

    They are ranked by `shapley`. That is with `decision` if some leaf's label overrules its
    probabilities, and for a row that is refused the label and would otherwise have no reason.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"income": [10, 20, 60], "loan": ["no", "no", "yes"]}))
    >>> poor, rich = reasons(tree, {"income": [15, 70]}, label="yes")
    >>> list(map(str, poor)), rich
    (['income is at most 40'], ())
    """
    whole("count", count, least=1)
    return reasoner(tree, label)(reached(tree, rows), count)


def reasoner(subject: TreeOrModel, label: Value) -> Reasoner:
    """`reasons` for a batch of rows, with the work that depends on the tree already done."""
    root, ready = tree_of(subject).stats, partial(explainer, subject, purpose="finding reasons")

    def ranked_by(values: Explainer, sign: int = -1) -> Reasoner:
        return partial(_reasons, schema_of(subject), values, sign)

    if root.task == "regression":
        if label not in (None, "high", "low"):
            raise ValueError(
                "the reasons of a regression tree count against a high or a low prediction: give "
                + option("label")
                + f" as high or low, not {label!r}"
            )
        return ranked_by(ready(None, False), 1 if label == "low" else -1)
    if label is None:
        raise ValueError(
            "reasons count against a label, such as the one that approves: give "
            + option("label")
            + f" as one of {listing(root.labels, 80)}"
        )
    decided = ready(label, True)
    if _overrules(subject):
        return ranked_by(decided)
    both = ranked_by(ready(label, False)), ranked_by(decided)
    return partial(_for_all_refused, decided.label, *both)


def _overrules(subject: TreeOrModel) -> bool:
    """Whether some leaf's label does not follow from its probabilities, as in a written policy."""
    table = tree_table(tree_of(subject))
    if (objective := class_objective_of(table.stats[0])).actions:
        return True
    leaves = table.stats.take(table.leaves)
    return any(leaves.each(lambda s: s.prediction != objective.best(s.labels, s.odds), bool))


def _for_all_refused(
    label: Value, by_probability: Reasoner, by_decision: Reasoner, rows: Routed, count: int
) -> Reasons:
    """All of a row's cells may favour the label, and yet not by enough for it to be predicted."""
    found, refused = by_probability(rows, count), rows.predictions() != label
    if all(compress(found, refused)):
        return found
    choices = zip(found, by_decision(rows, count), refused, strict=True)
    return tuple(other if is_refused and not own else own for own, other, is_refused in choices)


def _reasons(schema: Schema, ready: Explainer, sign: int, rows: Routed, count: int) -> Reasons:
    """`sign` is that of the values which count against the label."""
    values = ready.values(rows)
    ranked = np.argsort(-sign * values, axis=1, kind="stable")[:, :count]
    ranked[sign * np.take_along_axis(values, ranked, axis=1) <= 0] = -1
    found = np.full(ranked.shape, None)
    needy, size = np.flatnonzero((ranked >= 0).any(axis=1)), _CREDITS // len(ready.table) + 1
    for block in np.split(needy, range(size, len(needy), size)):
        columns = {name: column.take(block) for name, column in rows.completed.items()}
        credits = ready.credits(len(block), columns, np.arange(len(ready.table)))
        for place, name in enumerate(ready.features):
            at, rank = np.nonzero(ranked[block] == place)
            branches = (1 + np.flatnonzero(ready.asked[1:] == place)).tolist()
            harms = sign * credits[at[:, None], branches]
            cells = rows.columns[name].take(block[at]).cells()
            fillings = zip(cells, columns[name].take(at).cells(), strict=True)
            found[block[at], rank] = many(
                Reason,
                len(at),
                condition=map(_own, _merged(schema[name], ready.table, branches, harms), cells),
                value=values[block[at], place].tolist(),
                filled=(filled if cell is None else None for cell, filled in fillings),
            )
    return tuple(tuple(filter(None, each)) for each in found)


def _merged(
    feature: Feature, table: TreeTable, branches: list[int], harms: Floats
) -> Iterator[Condition]:
    """For each row, the known cells that take every branch that did it more than slight harm."""
    conditions, known = table.derived(branch_conditions), unchecked(feature.name)
    meet, quotable = cache(Condition.meet), cache(partial(_quotable, precision(feature)))

    @cache
    def met(mask: bytes) -> Condition:
        return quotable(reduce(meet, map(conditions.__getitem__, compress(branches, mask)), known))

    return map(met, map(bytes, harms >= _SLIGHT * harms.max(axis=1, keepdims=True)))


def _quotable(decimals: int | None, merged: Condition) -> Condition:
    """With its bounds moved outwards to their column's decimals, so it still takes every cell.

    >>> print(_quotable(0, Condition("children", above=0.5, at_most=3.5)))
    0 < children < 4
    """

    def moved(end: Value, outwards: Callable[..., Value]) -> Value:
        places = decimals
        if places is None and isinstance(end, float):
            places = max(0, _DIGITS - 1 - Decimal(end).adjusted())
        return end if end is None or places is None else outwards(rounded(end, places), default=end)

    low, high = moved(merged.above, min), moved(merged.at_most, max)
    if high == merged.at_most:
        return evolve(merged, above=low)
    return evolve(merged, above=low, at_most=None, below=high)


def _own(merged: Condition, cell: Value) -> Condition:
    """The other categories of a branch are nothing to a row."""
    return merged if cell is not None and merged.among is None else _holding(merged.feature, cell)


@lru_cache(maxsize=_SHARED, typed=True)
def _holding(feature: str, cell: Value) -> Condition:
    return unchecked(feature, among=frozenset([cell]) - {None}, missing=cell is None)


@lru_cache(maxsize=_SHARED)
def _words(own: Condition) -> str:
    if own.among is not None:
        return f"{format_value(own.feature)} is {listing(own.among) or 'missing'}"
    is_moment = any(kind_of(end) in ("date", "datetime", "time") for end in own.bounds)
    ends = zip(_WHEN if is_moment else _HOW_MUCH, (own.above, own.at_most, own.below), strict=True)
    limits = [f"{word} {format_value(end)}" for word, end in ends if end is not None]
    return f"{format_value(own.feature)} is {' and '.join(limits) or 'known'}"
