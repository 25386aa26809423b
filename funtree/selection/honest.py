"""Honest trees, whose questions are chosen by some rows and answered by others.

A split is chosen because its rows happen to differ, so on those rows every leaf looks better than
it is. Rows that had no say in the choice are free of that bias.
"""

from functools import partial

import numpy as np

from funtree.core.guarantees import Honesty
from funtree.core.labels import for_table
from funtree.core.model import Model, TreeOrModel, fillers_of, guaranteed, tree_of, unguaranteed
from funtree.core.stats_column import Positions
from funtree.core.walk import leaf_count
from funtree.data.dataset import Dataset, Stored, check_dataset, scaled_weights
from funtree.data.digests import digest_of
from funtree.data.weighting import weighed_for
from funtree.errors import DataError
from funtree.grow.builders import innermost, tree_built
from funtree.grow.model import model
from funtree.grow.refit import refit
from funtree.infer.holdout import HeldRows, Holdout, census_of, weights_by
from funtree.infer.intervals import predicts_rates
from funtree.infer.predict import routed
from funtree.infer.samples import power_sums, samples_of
from funtree.infer.training_rows import has_learnt_from
from funtree.objectives.plain import objective_of
from funtree.selection.copies import copies_in
from funtree.selection.cross_validation import Builder, pruned_cart
from funtree.selection.folds import Groups, row_groups, without_folds
from funtree.selection.holding_back import rows_held_back
from funtree.stage import stage
from funtree.support.numbers import Number, proportion


@stage
def honest(
    data: Dataset,
    /,
    *,
    grow: Builder | None = None,
    share: Number = 0.5,
    seed: int = 0,
    groups: Groups = None,
) -> Model:
    """A Model whose splits are chosen on some rows, and whose leaves are counted on the rest.

    Its rates and means are then unbiased, and `segments` gives their confidence intervals. `share`
    is the part of the rows that chooses the splits, and `seed` fixes which rows those are.

    `grow` is any builder, and should prune too. By default it is `cart`, pruned by
    cross-validation. If it gives a tree for each size, the largest is taken. `groups`, a column or
    one label per row, keeps related rows on one side, and each group counts as one row in an
    interval.

    >>> from funtree import dataset, to_text
    >>> print(to_text(honest(dataset({"x": [1, 9] * 20, "y": ["a", "b"] * 20}))))
    all rows  [a: 7, b: 13]
    ├─ x <= 5* → a  [7 of 7; rate 65% to 100%]
    └─ x > 5 → b  [13 of 13; rate 77% to 100%]
    * also takes missing and unseen values
    honest counts, with 95% intervals
    """
    if not (grow is None or callable(grow)):
        raise ValueError(f"grow must be a builder, such as cart(min_leaf=5), not {grow!r}")
    if innermost(grow)[1].get("monotone"):
        raise ValueError("honest cannot keep monotone trends, which other rows' answers can break")
    check_dataset(data)
    numbers = None if groups is None else row_groups(data, groups)
    table = without_folds(data, groups)
    choosing, answering = rows_held_back(table, 1 - proportion("share", share), seed, numbers)
    units = copies_in(table) if numbers is None else numbers
    if grow is None:
        grow = partial(pruned_cart, groups=_at(units, choosing), seed=seed)
    grown = for_table(tree_built(grow(table.take(choosing)), "grow"), table)
    if has_learnt_from(grown, table):
        raise DataError("grow must use only the rows that it is given, not the whole table")
    whole = Model(tree_of(grown), table.schema, fillers_of(grown), digests=[digest_of(table)])
    return _answered(whole, table.take(answering), _at(units, answering))


@stage
def honest_refit(tree: TreeOrModel, /, data: Dataset | Stored, *, groups: Groups = None) -> Model:
    """`refit` on rows that played no part in choosing the tree, which makes its counts honest.

    Use it for a division of your own, such as last year's rows and this year's. The training table
    is refused, but rows that only overlap it cannot be recognised. `groups` is as for `honest`.
    """
    data, units = weighed_for(tree, data), None
    if groups is not None or not isinstance(data, Stored):
        check_dataset(data)
        assert isinstance(data, Dataset)
        units = copies_in(data) if groups is None else row_groups(data, groups)
        data = without_folds(data, groups)
    if has_learnt_from(tree, data):
        raise DataError("the tree has learnt from these rows, so their counts would not be honest")
    if isinstance(tree, Model):
        return _answered(unguaranteed(tree, Honesty), data, units)
    return _answered(model(tree, data), data, units)


def _answered(questions: Model, data: Dataset | Stored, groups: Positions | None) -> Model:
    counted = refit(questions, data)
    held = Holdout(data, census_of(data), objective_of(data))
    (sums,) = held.sums([counted], partial(_block_sums, counted))
    sizes, _, skewnesses = zip(*samples_of(sums, is_rate=predicts_rates(counted)), strict=True)
    if groups is not None:
        assert isinstance(data, Dataset)
        sizes = tuple(map(min, sizes, _effective_groups(counted, data, groups)))
    return guaranteed(counted, Honesty(sizes, skewnesses))


def _block_sums(model: Model, rows: HeldRows) -> list[object]:
    leaf = routed(model, rows.data).leaf_ids()
    return [power_sums(rows, leaf, leaf_count(model))]


def _effective_groups(model: Model, data: Dataset, groups: Positions) -> list[float]:
    """Kish's size for each leaf, as if the rows that a group has in it were one."""
    leaf, count = routed(model, data).leaf_ids(), leaf_count(model)
    _, numbers = np.unique(groups, return_inverse=True)
    cells, places = np.unique(numbers * count + leaf, return_inverse=True)
    weights = weights_by(places, scaled_weights(data)[0], len(cells))
    totals, squares = (weights_by(cells % count, weights**k, count) for k in (1, 2))
    return list(totals**2 / np.maximum(squares, 1))


def _at(groups: Positions | None, rows: Positions) -> Positions | None:
    return None if groups is None else groups[rows]
