"""How well a tree does on labelled rows, by its objective and by the usual measures.

Every mean loss comes from the scorer, under one objective or another. The confusion matrix and the
curves come from the weight of each true label in each leaf.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain, compress
from math import sqrt
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from toolz import groupby

from funtree import objectives
from funtree.core.labels import for_table
from funtree.core.model import TreeOrModel, tree_of, unguaranteed
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories, Numbers
from funtree.data.decimals import scaled
from funtree.errors import TreeError
from funtree.infer.covering import coverage
from funtree.infer.earnings import earnings
from funtree.infer.evaluation import Evaluation, Group, areas
from funtree.infer.exact_sums import Scaled
from funtree.infer.holdout import (
    HeldRows,
    Holdout,
    holdout,
    note_absent_classes,
    truths_for,
    weights_by,
    with_labels_met,
)
from funtree.infer.predict import proportions, routed
from funtree.infer.scorer import estimate, total_loss, tree_sums
from funtree.infer.survival import censoring, concordance
from funtree.objectives.hazards import survival_objective
from funtree.objectives.plain import PLAIN_OBJECTIVES
from funtree.objectives.terms import predicts_target
from funtree.stage import stage
from funtree.support.numbers import nearest

_Measure: TypeAlias = Callable[[HeldRows, Positions], Any]  # of rows and the leaves that they reach


@stage
def evaluate(tree: TreeOrModel, /, data: Any) -> Evaluation:
    """How the tree does on a Dataset or a Scan. A Model also takes a plain table with its target.

    The objective is the table's, or else the tree's.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    >>> found = evaluate(tree, dataset({"x": [0, 3, 4, 8], "y": ["a", "a", "b", "b"]}))
    >>> found.accuracy, found.recall["b"], found.confusion["b", "a"]
    (0.75, 0.5, 1.0)
    """
    tree = for_table(tree, data)
    held = holdout([tree], data)
    return evolve(_evaluated(unguaranteed(tree), held), **coverage(tree, held))


def _evaluated(tree: TreeOrModel, held: Holdout) -> Evaluation:
    if held.objective.actions:
        own, earned = _tally(tree, held, partial(tree_sums, tree), partial(earnings, tree))
        return Evaluation(held.rows, held.objective, *estimate(own), **earned)
    if held.objective.task == "classification":
        return _of_classes(with_labels_met(tree, held), held)
    if timed := survival_objective(held.objective):
        own, ordered = _tally(tree, held, partial(tree_sums, tree), partial(concordance, tree))
        return Evaluation(held.rows, timed, *estimate(own), concordance=ordered)
    if not predicts_target(held.objective):
        (own,) = _tally(tree, held, partial(tree_sums, tree))
        return Evaluation(held.rows, held.objective, *estimate(own))
    losses = (
        partial(_loss, tree, each) for each in (PLAIN_OBJECTIVES["regression"], objectives.absolute)
    )
    own, moments, squared, absolute = _tally(
        tree, held, partial(tree_sums, tree), _moments, *losses
    )
    return Evaluation(
        held.rows,
        held.objective.recorded,
        *estimate(own),
        rmse=sqrt(nearest(squared / own.weight)),
        mae=nearest(absolute / own.weight),
        r2=_r_squared(squared, *moments),
    )


@stage
def score(tree: TreeOrModel, data: Any) -> float:
    """The accuracy of a classification tree, or the R² of a regression tree, under the weights.

    Where the target is constant, R² is 1 for exact predictions and 0 for any others. It takes the
    same tables as `evaluate`, and under priors is for the stated population too. The score of a
    survival tree is its concordance, or a half if no two rows can be compared. Under rewards it is
    the mean reward.
    """
    tree = for_table(tree, data)
    if survival_objective(tree_of(tree).stats.objective) or censoring(data):
        (ordered,) = _tally(tree, holdout([tree], data), partial(concordance, tree))
        return 0.5 if ordered is None else float(ordered)
    if not predicts_target(objective := tree_of(tree).stats.objective):
        raise TreeError(
            f"R² compares predictions with the target, which a tree under {objective} does not "
            "predict: use the loss that evaluate gives"
        )
    held = holdout([tree], data, plain=True)
    if held.objective.actions:
        return float(_tally(tree, held, partial(earnings, tree))[0]["reward"])
    if held.objective.task == "classification":
        errors, weight = _tally(tree, held, partial(total_loss, tree), _weight)
        return float(1 - errors / weight)
    squared, moments = _tally(tree, held, partial(total_loss, tree), _moments)
    return _r_squared(squared, *moments)


def _tally(tree: TreeOrModel, held: Holdout, *measures: _Measure) -> Sequence[Any]:
    """The total of each measure, from one routing of the rows."""
    new, *totals = held.sums([tree], partial(_tally_block, tree, measures))
    new.note()
    note_absent_classes(tree, held)
    return totals


def _tally_block(tree: TreeOrModel, measures: Sequence[_Measure], rows: HeldRows) -> list[Any]:
    found = routed(tree, rows.data)
    return [found.novelty, *(measure(rows, found.positions) for measure in measures)]


def _loss(tree: TreeOrModel, objective: Objective, rows: HeldRows, at: Positions) -> Fraction:
    return total_loss(tree, rows._replace(objective=objective), at)


def _weight(rows: HeldRows, _: Positions) -> Fraction:
    return rows.total()


def _moments(rows: HeldRows, _: Positions) -> NDArray[Any]:
    """Σ w, Σ wy and Σ wy², exactly."""
    target, weights = rows.data.target, rows.float_weights
    if isinstance(target, Numbers) and target.exact is None:
        y = Scaled(target.values, 0)
        return np.array([rows.total(), rows.total(y), rows.total(y, y)])
    assert not isinstance(target, Categories)
    numerators, unit = scaled(target)  # numbers that floats would round
    w = np.frompyfunc(int, 1, 1)(weights.values) << weights.exponent if weights else 1
    return np.array(
        [Fraction((w * numerators.astype(object) ** k).sum(), unit**k) for k in range(3)]
    )


def _r_squared(errors: Fraction, weight: Fraction, total: Fraction, squares: Fraction) -> float:
    spread = squares - total**2 / weight
    return nearest(1 - errors / spread) if spread else float(not errors)


def _label_weights(rows: HeldRows, positions: Positions) -> Counter[tuple[int, int]]:
    """The weight of the rows by the position of their leaf and the code of their label."""
    target = rows.data.target
    assert isinstance(target, Categories)
    keys, which = np.unique(positions * len(target.levels) + target.codes, return_inverse=True)
    cells = (divmod(key, len(target.levels)) for key in keys.tolist())
    return Counter(dict(zip(cells, weights_by(which, rows.weights, len(keys)), strict=True)))


def _of_classes(tree: TreeOrModel, held: Holdout) -> Evaluation:
    own, counted = _tally(tree, held, partial(tree_sums, tree), _label_weights)
    target = held.census.columns.target
    assert isinstance(target, Categories)
    stats: Any = tree_table(tree_of(tree)).stats
    known = stats[0].labels
    truths, cells = truths_for(target, known), sorted(counted)
    factors = held.objective.population_weights(truths)
    weights = {cell: counted[cell] * factors[cell[1]] for cell in cells}
    total, right = sum(weights.values()), 0
    leaves: list[list[Group]] = []
    log_losses, briers = [], []
    for position, in_leaf in groupby(0, cells).items():
        node, labels = stats[position], [truths[code] for _, code in in_leaf]
        places, odds = node.odds_by_place()
        places, shares = tuple(compress(places, odds)), tuple(proportions(list(filter(None, odds))))
        predicted, zeros = node.prediction, len(known) - len(places)
        leaves.append([])
        for cell, truth in zip(in_leaf, labels, strict=True):
            weight = nearest(weights[cell] * held.census.unit)
            leaves[-1].append(Group(truth, predicted, shares, weight, zeros, places))
            right += weights[cell] if truth == predicted else 0
        log_losses += objectives.log_loss.prices(labels, node)
        briers += objectives.brier.prices(labels, node)
    parts = [float(weights[cell] / total) for cell in cells]
    met = {truths[code] for _, code in cells}
    ranked = {label: place for place, label in enumerate(known) if label in met}
    aucs = list(areas(leaves, {known[1]: 1} if len(known) == 2 else ranked))
    return Evaluation(
        held.rows,
        held.objective.recorded,
        *estimate(own),
        accuracy=float(right / total),
        auc=fmean(aucs) if aucs else None,
        log_loss=fmean(map(float, log_losses), parts),
        brier=fmean(map(float, briers), parts),
        labels=(*known, *sorted(met - set(known), key=str)),
        groups=tuple(chain.from_iterable(leaves)),
    )
