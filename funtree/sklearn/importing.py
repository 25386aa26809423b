"""A tree that scikit-learn has fitted, as a funtree tree.

scikit-learn compares cells in float32, and keeps rounded means where funtree keeps exact sums.
Thresholds are moved to undo the first, and sums are rebuilt from the leaves.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from math import floor, inf, log2, log10, nextafter
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from funtree.core.nodes import Tree, tree_from
from funtree.core.questions import AtMost, IsKnown, Question
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.tree_table import TreeTable
from funtree.core.values import category, is_missing
from funtree.core.verdicts import Objective, Verdict
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import TreeError
from funtree.grow.refit import refit
from funtree.objectives import absolute, poisson
from funtree.objectives.plain import normalised
from funtree.sklearn import estimators
from funtree.sklearn.pipelines import Input, after, check_step, steps_of
from funtree.support.numbers import exact

_OBJECTIVES: dict[str, Objective] = {"poisson": poisson, "absolute_error": absolute}  # by criterion
_NOISE = 2**-46  # what rounding leaves of a pure leaf's impurity, relative to its value
_CLOSE = 1e-7  # a share is found from its impurity to about the square root of a float's precision


def from_sklearn(
    estimator: Any,
    *,
    feature_names: Iterable[str] | None = None,
    data: Dataset | None = None,
    ignore_spread: bool = False,
) -> Tree:
    """A fitted scikit-learn decision tree as a tree that predicts exactly as it does.

    A Pipeline may have feature selectors and `SimpleImputer`s before its tree, and no other steps.
    The result takes the rows that the Pipeline takes. `feature_names` names their columns, where
    the estimator's own names will not do.

    A poisson or absolute_error tree gets that objective, with its true losses. scikit-learn keeps
    no `squares` for those, nor a `total` under absolute error, so these two sums are as if every
    row had the value predicted. Given `data`, the training table, every sum is counted on its rows.

    A monotone tree keeps its clipped values as verdicts. Its true counts are recovered where only
    one set fits; otherwise, as for most regression trees, it needs `data`. `ignore_spread` imports
    it without, as if no value had been clipped: its predictions are right, and its costs are not.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from_sklearn(DecisionTreeClassifier().fit([[1], [2], [9]], ["a", "a", "b"])).stats
    Counts(labels=('a', 'b'), mass=(2, 1))
    """
    steps = list(steps_of(estimator))
    *before, last = [step for _, step in steps] or [estimator]
    _check_fitted(last)
    for name, step in steps[:-1]:
        check_step(name, step)
    names = _names(steps[0][1], feature_names)
    inputs = reduce(after, before, list(map(Input, names)))
    if data is None:
        return _as_tree(last.tree_, inputs, _stats(last, trusting=ignore_spread))
    check_dataset(data)
    stats = _counts if is_classifier(last) else _moments
    stated = _as_tree(last.tree_, inputs, stats(last, stated=True))
    return refit(stated, data=data, keep_predictions=True)


def _check_fitted(estimator: Any) -> None:
    kind = type(estimator).__name__
    if not isinstance(estimator, BaseDecisionTree):
        hint = ": import its best_estimator_" * hasattr(estimator, "best_estimator_")
        raise TreeError(f"expected one of scikit-learn's decision trees, not {kind}{hint}")
    if not hasattr(estimator, "tree_"):
        raise TreeError(f"this {kind} has no tree yet: fit it first")
    if estimator.n_outputs_ != 1:
        raise TreeError(f"a tree predicts one target, and this {kind} has {estimator.n_outputs_}")


def _names(estimator: Any, given: Iterable[str] | None) -> list[str]:
    if given is None:
        return estimators.feature_names(estimator)
    names, count = list(map(str, given)), estimator.n_features_in_
    if isinstance(given, str) or not len(set(names)) == len(names) == count:
        raise TreeError(f"feature_names must be {count} distinct names, one for each column")
    return names


def _stats(estimator: Any, *, trusting: bool) -> Sequence[Stats]:
    classifies = is_classifier(estimator)
    if _is_clipped(estimator):
        if classifies and (found := _unclipped_counts(estimator)):
            return found
        if not trusting:
            raise TreeError(
                "monotonic_cst has clipped this tree's values, and scikit-learn keeps no others: "
                "pass data=, its training table, or ignore_spread=True if its costs do not matter"
            )
    return (_counts if classifies else _moments)(estimator, stated=False)


def _as_tree(source: Any, inputs: Sequence[Input], stats: Sequence[Stats]) -> Tree:
    """The tree with these verdicts and leaves. A parent's sums are exactly its children's."""
    left, right = source.children_left.tolist(), source.children_right.tolist()
    totals = list(stats)
    for node in reversed(range(source.node_count)):  # children are numbered after their parents
        if left[node] >= 0:
            below = totals[left[node]].bare + totals[right[node]].bare
            totals[node] = below.with_verdict(stats[node].verdict)
    preorder, pending = [], [0]  # a tree grown best first is numbered in another order
    while pending:
        preorder.append(node := pending.pop())
        pending += [right[node], left[node]] if left[node] >= 0 else []
    inner = [node for node in preorder if left[node] >= 0]
    defaults = np.where(source.missing_go_to_left[inner], 0, 1).tolist()
    asked, thresholds = [inputs[i] for i in source.feature[inner]], source.threshold[inner].tolist()
    tests = list(map(_question, [each.name for each in asked], thresholds, defaults))
    defaults = [
        default if is_missing(each.fill) else int(float(np.float32(each.fill)) > threshold)
        for each, threshold, default in zip(asked, thresholds, defaults, strict=True)
    ]
    arities = [2 * (left[node] >= 0) for node in preorder]
    return tree_from(TreeTable(arities, [totals[node] for node in preorder], tests, defaults))


def _question(feature: str, threshold: float, default: int) -> Question:
    if threshold == inf and default == 1:
        return IsKnown(feature)
    return AtMost(feature, _before_rounding(threshold))


def _before_rounding(threshold: float) -> float:
    """The largest number that is at most `threshold` once it is rounded to float32."""
    if threshold >= float(np.finfo(np.float32).max):
        return inf
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-inf))
    halfway = (float(below) + float(np.nextafter(below, np.float32(inf)))) / 2
    if np.float32(halfway) == below:
        return halfway
    # Out here there are 64-bit integers between one float and the next.
    return int(halfway) - 1 if 2**53 < abs(halfway) < 2**64 else nextafter(halfway, -inf)


def _is_clipped(estimator: Any) -> bool:
    """Whether a monotone constraint may have moved a node's value off that of its rows."""
    if estimator.monotonic_cst is None or not np.any(estimator.monotonic_cst):
        return False
    source = estimator.tree_
    inner = np.flatnonzero(source.children_left >= 0)
    if estimator.criterion == "absolute_error":  # medians do not add up, so nothing would show it
        return bool(len(inner))
    sums = source.value[:, 0, -1] * source.weighted_n_node_samples
    left, right = sums[source.children_left[inner]], sums[source.children_right[inner]]
    return bool((abs(left + right - sums[inner]) > 1e-11 * (abs(left) + abs(right))).any())


def _counts(estimator: Any, *, stated: bool) -> list[Counts]:
    """Each node's counts, if its value is its class shares. `stated` makes that a verdict too."""
    source, labels = estimator.tree_, tuple(map(category, estimator.classes_))
    shares, weights = source.value[:, 0].tolist(), source.weighted_n_node_samples.tolist()
    return [
        Counts(labels, _totals(each, weight), _stating(labels, each) if stated else None)
        for each, weight in zip(shares, weights, strict=True)
    ]


def _stating(labels: tuple[Any, ...], shares: list[float]) -> Verdict:
    return Verdict(labels[shares.index(max(shares))], normalised(list(map(exact, shares))))


def _unclipped_counts(estimator: Any) -> list[Counts] | None:
    """The true counts of a monotone tree of two classes; `None` if several would fit.

    A node's impurity is never clipped, and leaves two shares possible: p and 1 - p. From the root
    down, the children's are the pair that adds up to the parent's, in the order of their values.
    """
    source = estimator.tree_
    values, n = source.value[:, 0, 1].tolist(), source.weighted_n_node_samples.tolist()
    possible = [_shares_of(each, estimator.criterion) for each in source.impurity.tolist()]
    true = {0: values[0]}
    for node in np.flatnonzero(source.children_left >= 0).tolist():
        a, b = int(source.children_left[node]), int(source.children_right[node])
        fitting = [
            (p, q)
            for p, q in product(possible[a], possible[b])
            if abs(p * n[a] + q * n[b] - true[node] * n[node]) <= _CLOSE * n[node]
            and (p - q) * (values[a] - values[b]) >= -_CLOSE
        ]
        if len(fitting) != 1:
            return None
        true[a], true[b] = fitting[0]
    found = []
    for node, stated in enumerate(_counts(estimator, stated=True)):
        if abs(true[node] - values[node]) <= _CLOSE:
            # Under a constraint a share may be a bit off, even where it was not clipped.
            second = min(Fraction(f"{values[node] * n[node]:.12g}"), exact(n[node]))
            own = Counts(stated.labels, (exact(n[node]) - second, second))
            found.append(
                own if own.prediction == stated.prediction else own.with_verdict(stated.verdict)
            )
        else:
            places = 7 - floor(log10(n[node]))  # no more are known, and these recover whole counts
            second = min(exact(round(true[node] * n[node], places)), exact(n[node]))
            found.append(Counts(stated.labels, (exact(n[node]) - second, second), stated.verdict))
    return found


def _shares_of(impurity: float, criterion: str) -> tuple[float, ...]:
    low, high = 0.0, 0.5
    for _ in range(60):
        p = (low + high) / 2
        found = 2 * p * (1 - p) if criterion == "gini" else -p * log2(p) - (1 - p) * log2(1 - p)
        low, high = (p, high) if found < impurity else (low, p)
    return (0.5,) if 0.5 - low < _CLOSE else (low, 1 - low)


def _moments(estimator: Any, *, stated: bool) -> list[Moments]:
    """Each node's sums, if its value is its mean. `stated` makes that value a verdict too.

    Under an objective, the impurity is the mean loss, and the verdict holds it.
    """
    source, objective = estimator.tree_, _OBJECTIVES.get(estimator.criterion)
    values, weights = source.value[:, 0, 0].tolist(), source.weighted_n_node_samples.tolist()
    found = []
    for value, weight, impurity in zip(values, weights, source.impurity.tolist(), strict=True):
        n, (total,) = exact(weight), _totals([value], weight)
        if objective is None:
            spread = n * exact(max(impurity, 0))
            found.append(
                Moments(n, total, total**2 / n + spread, Verdict(value) if stated else None)
            )
            continue
        factor = 2 if estimator.criterion == "poisson" else 1  # it keeps half of the deviance
        loss = factor * _totals([impurity], weight)[0] if impurity > _NOISE * abs(value) else 0
        found.append(Moments(n, total, total**2 / n, Verdict(value, None, objective, loss)))
    return found


def _totals(means: list[float], weight: float) -> list[Fraction]:
    """Sums from the means that scikit-learn keeps, such that they give just those means back.

    Short decimals are tried first, which recovers whole counts.
    """
    n = exact(weight)
    short = [Fraction(f"{mean * weight:.12g}") for mean in means]
    # Under a monotone constraint, one share is 1 less the other, and so a rounding away.
    whole = len(means) > 1 and sum(short) == n and all(each.denominator == 1 for each in short)
    agree = short.index(max(short)) == means.index(max(means))
    if [float(total / n) for total in short] == means or (whole and agree):
        return short
    return [exact(mean) * n for mean in means]
