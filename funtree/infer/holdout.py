"""Labelled rows for judging a tree: a Dataset, a plain table that a Model can read, or a Scan.

Whatever is measured on them is a sum over blocks of rows, and a Dataset is a single block. So each
measure is written once, for rows in memory, and gives the same result on a Scan.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import compress
from math import gcd, lcm
from operator import add
from typing import Any, NamedTuple, TypeVar

import numpy as np
from attrs import evolve
from toolz import merge

from funtree.core.counted import has_counts
from funtree.core.labels import with_more_labels
from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import task_of
from funtree.core.stats import Counts
from funtree.core.stats_column import Positions
from funtree.core.values import Value, kind, sort_key
from funtree.core.verdicts import Objective
from funtree.data.assemble import assemble
from funtree.data.auxiliary import check_actions, check_cells, columns_read_by
from funtree.data.columns import Categories
from funtree.data.dataset import (
    NO_ROWS,
    Dataset,
    Stored,
    check_amounts,
    check_dataset,
    check_stored_objective,
    scaled_weights,
)
from funtree.data.decimals import Integers, scaled, wide_enough
from funtree.data.rows import check_labels, check_task, columns_for, label_places
from funtree.data.sources import find_columns, listed, table_of
from funtree.data.weighting import exposure_column, weighed_for, weight_column
from funtree.errors import DataError, warn
from funtree.grow.refit import stats_of
from funtree.infer.exact_sums import Scaled, exact_total
from funtree.objectives.plain import PLAIN_OBJECTIVES, objective_of
from funtree.objectives.terms import terms_objective
from funtree.routing.layout import layout_of
from funtree.routing.router import reach, route

T = TypeVar("T")

_WEIGHT_BITS = 100  # of a float weight, which leaves room to multiply it by a loss


class HeldRows(NamedTuple):
    """Rows of positive weight in memory, with their weights in whole units."""

    data: Dataset
    weights: Integers
    float_weights: Scaled | None  # rounded only if they have over 53 bits; `None` if all are 1
    objective: Objective  # which gives the loss
    as_grown: bool = False  # as for a `Holdout`

    def reach(self, subject: TreeOrModel) -> Positions:
        """For each row, the position of the leaf that it reaches."""
        if not self.as_grown:
            return reach(subject, self.data)
        columns = {column.name: column for column in self.data.features}
        return route(layout_of(tree_table(tree_of(subject))), len(self.data), columns)

    def total(self, *factors: Scaled) -> Fraction:
        """The sum over the rows of the float weight times some factors, exactly."""
        if self.float_weights is not None:
            factors = self.float_weights, *factors
        return exact_total(factors) if factors else Fraction(len(self.data))


class Census(NamedTuple):
    """What must be known of all the rows of positive weight before any are measured."""

    columns: Dataset  # the target, without any rows
    by_class: Positions  # the number of rows; for a numeric target, just one number
    weight: Fraction
    # The greatest common divisor of the weights. Counted in it, they are the same numbers however
    # they were scaled, and so are all the figures that come of them.
    unit: Fraction


class Holdout(NamedTuple):
    """Held-out rows, wherever they are, and the objective that gives their loss.

    They are `as_grown` if the trees ask about these very columns, which then need no reading.
    """

    data: Dataset | Stored
    census: Census
    objective: Objective
    as_grown: bool = False

    @property
    def rows(self) -> int:
        return int(self.census.by_class.sum())

    def sums(
        self, trees: Sequence[TreeOrModel], measure: Callable[[HeldRows], Sequence[Any]]
    ) -> Sequence[Any]:
        """The totals over all blocks of some amounts, which need the features of these trees."""
        each = partial(_measured, measure, self.census.unit, self.objective, self.as_grown)
        return _over_blocks(self.data, trees, each, added)

    def against(self, tree: TreeOrModel) -> "Holdout":
        """The rows as a tree is scored on them: against any baseline that it was trained with."""
        trained = tree_table(tree_of(tree)).stats.objective
        return self._replace(objective=self.objective.for_held_out(trained))

    def in_memory(self) -> HeldRows:
        """All the rows at once. A Scan is refused."""
        check_dataset(self.data)
        assert isinstance(self.data, Dataset)
        rule = self.census.unit, self.objective, self.as_grown
        return _measured(lambda rows: rows, *rule, self.data)


def holdout(trees: Sequence[TreeOrModel], data: Any, *, plain: bool = False) -> Holdout:
    """Rows that suit some trees, under their own objective or else the first tree's.

    With `plain`, the loss is the error rate or the squared error, whatever the objectives. Priors
    are kept, since they say which population that error is of.
    """
    subject, data = trees[0], _labelled(trees, data)
    if isinstance(data, Dataset) and data.weights is not None:  # long decimals are slow to scale
        data = evolve(data, weights=evolve(data.weights, scaled=scaled(data.weights)))
    held = Holdout(data, census_of(data), objective_of(data))
    if held.objective.actions:  # no other loss means anything on rows that have only rewards
        for each in trees:
            check_actions(tree_of(each).stats, held.objective)
        return held
    check_target(trees, held.census)
    objective = tree_table(tree_of(subject)).stats.objective
    if plain and not (data.objective or objective or held.objective).states_population:
        return held._replace(objective=PLAIN_OBJECTIVES[data.task])
    if data.objective is not None or objective is None:
        held = held.against(subject)
        if isinstance(data, Dataset) and held.objective is not data.objective:
            check_cells(held.objective, data.target, data.auxiliary, None)
        return held
    if isinstance(data, Stored) and terms_objective(objective):  # a node's loss needs all its rows
        check_stored_objective(objective)
    if objective.task == "classification":
        totals = _with_labels_of(subject, stats_of(data))
        objective = objective.settled(totals, held.rows) if totals else objective
    elif objective.needs_totals:
        _over_blocks(data, (), partial(_check_numbers, objective), add)
    return held._replace(objective=objective)


def census_of(data: Dataset | Stored) -> Census:
    """One pass over the target and the weights."""
    return _over_blocks(data, (), _census, _combined)


def check_target(trees: Sequence[TreeOrModel], census: Census) -> None:
    """Refuse a target that some trees do not predict, and note any labels that they never saw."""
    for each in trees:
        check_task(tree_of(each), census.columns)
    if isinstance(target := census.columns.target, Categories):
        roots: list[Any] = [tree_of(each).stats for each in trees]
        for root in {root.labels: root for root in roots}.values():
            check_labels(target, census.by_class, root)


def note_absent_classes(subject: TreeOrModel, held: Holdout) -> None:
    """No weighting makes a population of rows that lack one of its classes."""
    target = held.census.columns.target
    if held.objective.states_population and isinstance(target, Categories):
        own = tree_of(subject).stats.labels
        met = set(compress(truths_for(target, own), held.census.by_class))
        if absent := [str(label) for label in own if label not in met]:
            warn(
                f"no row is {listed(absent)}, so the figures leave out that part of the population"
            )


def with_labels_met(subject: TreeOrModel, held: Holdout) -> TreeOrModel:
    """A policy names only the labels that it predicts. It gives the rows' others no probability."""
    tree, target = tree_of(subject), held.census.columns.target
    if has_counts(tree) or not isinstance(target, Categories):
        return subject
    own = tree.stats.labels
    met = compress(truths_for(target, own), held.census.by_class)
    tree = with_more_labels(tree, [label for label in met if kind(label) == kind(own[0])])
    return subject.with_tree(tree) if isinstance(subject, Model) else tree


def truths_for(target: Categories, labels: tuple[Value, ...]) -> list[Value]:
    """Each level of a target as a tree writes that label, or as it is if the tree never saw it."""
    places = label_places(target, labels).tolist()
    pairs = zip(target.levels, places, strict=True)
    return [level if place < 0 else labels[place] for level, place in pairs]


def weights_by(keys: Positions, weights: Integers, count: int) -> Integers:
    """The total weight of the rows with each key below `count`, as Python's integers."""
    totals = np.zeros(count, weights.dtype)
    np.add.at(totals, keys, weights)
    return totals.astype(object)


def added(some: Sequence[Any], more: Sequence[Any]) -> list[Any]:
    """Two lists of amounts, added side by side."""
    return list(map(add, some, more))


def _labelled(trees: Sequence[TreeOrModel], data: Any) -> Dataset | Stored:
    """The rows, weighed as a Model's table was. A plain table is read as the Models know it."""
    subject, tree = trees[0], tree_of(trees[0])
    if isinstance(data, Dataset | Stored):
        return weighed_for(subject, data)
    if not isinstance(subject, Model):
        check_dataset(data)
    assert isinstance(subject, Model)
    table, target, columns = table_of(data), subject.schema.target, {}
    if objective_of(tree.stats).actions:
        target = None
    elif target is None:
        raise DataError("this Model does not know its target's name: give it a dataset(...)")
    elif (place := find_columns([target], table.names, subject.schema).get(target)) is None:
        raise DataError(f"the tree predicts {target!r}, but the table has no such column")
    else:
        columns[target] = table.source(place)
    weight = weight_column(subject.schema, table.names)
    exposure = exposure_column(subject.schema, table.names)
    objective = tree.stats.objective
    others = weight, exposure, *columns_read_by(objective, table.names).values()
    columns |= {name: table.source(name) for name in others if name is not None}
    outcomes = assemble(
        columns, target, task_of(tree), weight=weight, exposure=exposure, objective=objective
    )
    features = merge(columns_for(table, needs(each))[1] for each in reversed(trees))
    return evolve(outcomes, features=tuple(features.values()))


def _over_blocks(
    data: Dataset | Stored,
    trees: Sequence[TreeOrModel],
    measure: Callable[[Dataset], T],
    merge: Callable[[T, T], T],
) -> T:
    return data.sum_blocks(trees, measure, merge) if isinstance(data, Stored) else measure(data)


def _measured(
    measure: Callable[[HeldRows], T],
    unit: Fraction,
    objective: Objective,
    as_grown: bool,
    data: Dataset,
) -> T:
    weights, denominator = scaled_weights(data)
    if not weights.all():
        data, weights = data.part(weights > 0), weights[weights > 0]
    down, up = (unit * denominator).as_integer_ratio()
    if down != up:
        weights = wide_enough(weights // down, bound=int(weights.sum()) // down * up) * up
    heaviest = int(weights.max())
    excess = max(heaviest.bit_length() - _WEIGHT_BITS, 0)
    in_range = weights / (1 << excess) if excess else weights
    floats = None if heaviest == 1 else Scaled(in_range.astype(float), excess)
    return measure(HeldRows(data, weights, floats, objective, as_grown))


def _census(data: Dataset) -> Census:
    (weights, denominator), target = scaled_weights(data), data.target
    if not (rows := np.count_nonzero(weights)):
        raise DataError(NO_ROWS)
    by_class = np.array([rows])
    if isinstance(target, Categories):
        by_class = np.bincount(target.codes[weights > 0], minlength=len(target.levels))
    common = 1 if data.weights is None else gcd(*weights.tolist())
    amounts = Fraction(int(weights.sum()), denominator), Fraction(common, denominator)
    return Census(Dataset((), target.take(np.arange(0))), by_class, *amounts)


def _combined(a: Census, b: Census) -> Census:
    above, below = zip(a.unit.as_integer_ratio(), b.unit.as_integer_ratio(), strict=True)
    unit = Fraction(gcd(*above), lcm(*below))
    return Census(a.columns, a.by_class + b.by_class, a.weight + b.weight, unit)


def _with_labels_of(subject: TreeOrModel, totals: Any) -> Counts | None:
    """The weights of the classes that occur and are of the tree's kind, as the tree writes them."""
    own = tree_of(subject).stats.labels
    truths = truths_for(Categories("", np.empty(0, np.int32), totals.labels), own)
    masses: Any = Counter()
    for truth, mass in zip(truths, totals.mass, strict=True):
        masses[truth] += mass
    labels = sorted((k for k in +masses if kind(k) == kind(own[0])), key=sort_key)
    return Counts(tuple(labels), [masses[k] for k in labels]) if labels else None


def _check_numbers(objective: Objective, data: Dataset) -> int:
    check_amounts(objective, data)
    return len(data)
