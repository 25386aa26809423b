"""Split conformal prediction (Papadopoulos and others, 2002; Lei and others, 2018).

A score says how badly a target fits a row. If n held-out rows and a new one are drawn alike, the
new one's score is as likely to have any of the n + 1 ranks. So it is at most the ⌈(n + 1)·level⌉-th
of the n with a probability of at least `level`, and the targets that score no more than that are
the row's interval or set. All that this asks of the score is that it be fixed without those rows.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.calibration import LabelSets, Margins, level_text
from funtree.core.labels import for_table
from funtree.core.model import Model, TreeOrModel, guaranteed, tree_of
from funtree.core.schema import implied_schema
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Objective
from funtree.data.columns import MISSING, Categories, as_array
from funtree.data.dataset import Dataset
from funtree.data.rows import label_places
from funtree.errors import DataError, TreeError, whole
from funtree.infer.borrowing import leaf_scales, leaf_shares
from funtree.infer.holdout import holdout
from funtree.infer.predict import Routed, reached
from funtree.infer.ties import tie_for
from funtree.infer.training_rows import has_learnt_from
from funtree.objectives.plain import objective_of
from funtree.stage import stage
from funtree.support.figures import counted, figure
from funtree.support.numbers import Number, proportion

_OUTWARDS = 1 + 2**-50  # so that no rounding leaves out a target whose score is just the limit
_JITTER = 2**-36  # enough to part equal probabilities, and too little to matter to others


@stage
def conformal(tree: TreeOrModel, /, data: Any, *, level: Number = 0.9, seed: int = 0) -> Model:
    """A Model that also gives each row a prediction interval, or a set of labels.

    That holds the true target with a probability of at least `level`, by split conformal
    prediction. Read it with `predict_interval` or `predict_set`. `data` is labelled rows that
    played no part in growing or choosing the tree, from the same population as future rows. `seed`
    breaks ties between labels, or rows, that are equally likely.

    >>> from funtree import dataset, leaf, predict_interval
    >>> held_out = dataset({"x": range(9), "y": [6.5, 7, 8, 9, 10, 10, 11, 12, 13]})
    >>> low, high = predict_interval(conformal(leaf(10.0), data=held_out, level=0.8), {"x": [5]})
    >>> low.round(9).tolist(), high.round(9).tolist()
    ([7.0], [13.0])
    """
    share, seed = proportion("level", level), whole("seed", seed, least=0)
    tree = for_table(tree, data)
    _check_objective(objective_of(tree_of(tree).stats))
    rows = _calibration_rows(tree, data)
    _check_enough(len(rows), share)
    model = tree
    if not isinstance(model, Model):
        model = Model(model, evolve(implied_schema(model), target=rows.schema.target))
    found = reached(tree, rows)
    if isinstance(rows.target, Categories):
        return guaranteed(model, _label_sets(model, found, rows.target, share, seed))
    return guaranteed(model, _margins(found, np.asarray(as_array(rows.target), float), share))


def _margins(found: Routed, truths: NDArray[np.float64], level: Fraction) -> Margins:
    """The score is the size of the residual, in units of the leaf's noise."""
    scales = leaf_scales(found.table)
    scores = np.abs(truths - found.predictions()) / scales[found.leaf_ids()]
    limit = np.sort(scores)[_rank(len(scores), level) - 1]
    return Margins(level, len(scores), limit * scales * _OUTWARDS)


def _label_sets(
    model: Model, found: Routed, target: Categories, level: Fraction, seed: int
) -> LabelSets:
    """Every label up to the limit. The one that scores just the limit is shared out by a `Tie`."""
    labels, leaves = model.tree.stats.labels, found.leaf_ids()
    places = label_places(target, labels)[target.codes]
    rank = _rank(len(places), level)
    _check_labels_known(int(np.count_nonzero(places == MISSING)), len(places), level)

    scores = np.empty(len(places))
    by_leaf = np.split(leaves.argsort(), np.bincount(leaves).cumsum()[:-1])
    for rows, own in zip(by_leaf, _label_scores(found.table, seed), strict=False):
        scores[rows] = np.where(places[rows] == MISSING, np.inf, own[places[rows]])
    limit = np.sort(scores)[rank - 1]
    sets = [np.flatnonzero(own <= limit).tolist() for own in _label_scores(found.table, seed)]
    if limit == -np.inf:
        return LabelSets(level, len(places), sets)

    leaf, place = max(np.column_stack([leaves, places])[scores == limit].tolist())
    tied = np.flatnonzero((leaves == leaf) & (places == place))
    columns = {name: column.take(tied) for name, column in found.completed.items()}
    surplus = int(np.count_nonzero(scores <= limit)) - rank
    if tie := tie_for(model, leaf, place, max(len(tied) - surplus, 1), columns, seed):
        sets[leaf].remove(place)
    return LabelSets(level, len(places), sets, tie)


def _label_scores(table: TreeTable, seed: int) -> Iterator[NDArray[np.float64]]:
    """For each leaf, how unlikely each label is. Its prediction comes first, so no set is empty."""
    random = np.random.default_rng(seed)
    for stats, shares in zip(table.stats.take(table.leaves), leaf_shares(table), strict=True):
        scores = _JITTER * random.random(len(shares)) - shares
        scores[stats.labels.index(stats.prediction)] = -np.inf
        yield scores


def _rank(rows: int, level: Fraction) -> int:
    return ceil((rows + 1) * level)


def rows_needed(level: Fraction) -> int:
    """The fewest rows among which that rank exists.

    >>> rows_needed(Fraction("0.9")), rows_needed(Fraction("0.995"))
    (9, 199)
    """
    return ceil(level / (1 - level))


def _check_enough(rows: int, level: Fraction) -> None:
    if rows < rows_needed(level):
        raise DataError(
            f"covering {level_text(level)} takes at least {counted(rows_needed(level), 'row')} "
            f"that the tree has not seen, not {figure(rows)}: give more rows, or a lower level"
        )


def _check_objective(objective: Objective) -> None:
    """Refuse an objective under which coverage could not be promised."""
    if objective.why_no_coverage:
        raise TreeError(
            f"conformal cannot promise coverage under {objective}: {objective.why_no_coverage}"
        )


def check_table(data: Dataset) -> None:
    """Refuse rows that do not all count alike."""
    _check_objective(objective_of(data))
    if data.exposure is not None:
        raise DataError(
            f"conformal cannot promise coverage under the exposure {data.exposure.name!r}: "
            "a row's rate is the noisier for a short one, which the tree is not told"
        )
    weights = data.weights
    if weights is not None and len(np.unique(weights.values[weights.values > 0])) > 1:
        raise DataError(
            f"conformal covers a share of the rows, and cannot promise coverage by the weights "
            f"{weights.name!r}: to count rows alike, leave that column out"
        )


def _calibration_rows(tree: TreeOrModel, data: Any) -> Dataset:
    held = holdout([tree], data)
    rows = held.in_memory().data
    check_table(rows)
    if has_learnt_from(tree, rows):
        raise DataError(
            "these are the rows that the tree was trained on, which it fits too well to show its "
            "errors: give conformal rows that were held out"
        )
    return rows


def _check_labels_known(unknown: int, rows: int, level: Fraction) -> None:
    if rows - unknown < _rank(rows, level):
        raise DataError(
            f"no sets can cover {level_text(level)}, since {figure(unknown)} of "
            f"{counted(rows, 'row')} have a label that the tree does not know: give a lower level, "
            "or refit the tree on rows that have those labels"
        )
