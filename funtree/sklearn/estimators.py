"""Any builder and pruner as a scikit-learn estimator."""

from collections.abc import Callable, Sequence
from math import fsum
from operator import mul
from typing import Any, Self, cast

import narwhals as nw
import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from funtree.core.model import Model, TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.costs import impurity
from funtree.data.assemble import dataset
from funtree.data.dataset import Dataset
from funtree.data.sources import unnamed
from funtree.errors import DataError, message_of
from funtree.grow.builders import criterion_of, innermost, tree_built
from funtree.grow.cart import cart
from funtree.grow.model import model
from funtree.infer.conformal import conformal
from funtree.infer.covering import predict_interval, predict_set
from funtree.infer.evaluate import evaluate, score
from funtree.infer.importances import importances
from funtree.infer.predict import predict, proba, proportions, reached, root_counts
from funtree.infer.segments import leaf_ids
from funtree.objectives.hazards import survival_objective
from funtree.objectives.plain import class_objective_of, objective_of
from funtree.objectives.terms import predicts_target
from funtree.pruning.shrink import shrink
from funtree.sklearn.outcomes import target_and_columns
from funtree.stage import taken_apart
from funtree.support.numbers import Exact, Number

_STAGES = ("grow", "prune")


class TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """All that the estimators share. Fitting leaves one value, `model_`."""

    model_: Model

    def __init__(
        self,
        grow: Callable[[Dataset], Any] = cart,
        prune: Callable[[Any], TreeOrModel] | None = None,
        *,
        categorical: Sequence[str] = (),
        objective: Objective | None = None,
        shrink: Number = 0,
        fill: bool = False,
    ) -> None:
        self.grow = grow
        self.prune = prune
        self.categorical = categorical
        self.objective = objective
        self.shrink = shrink
        self.fill = fill

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. The stages' chosen options are among the deep ones."""
        params: dict[str, Any] = super().get_params(deep)
        nested = {
            f"{name}__{option}": value
            for name in _STAGES
            for option, value in taken_apart(params[name])[1].items()
        }
        return params | nested if deep else params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and the stages' options by names such as `grow__max_depth`."""
        prefixes = tuple(f"{name}__" for name in _STAGES)
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(prefixes)})
        for name, prefix in zip(_STAGES, prefixes, strict=True):
            changes = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
            if changes:
                setattr(self, name, _reconfigured(name, getattr(self, name), changes))
        return self

    @property
    def tree_(self) -> Tree:
        """The tree of `model_`. It may be replaced, as by a pruning of itself."""
        return self.model_.tree

    @tree_.setter
    def tree_(self, tree: Tree) -> None:
        self.model_ = self.model_.with_tree(tree)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree removes, by the criterion of `grow`."""
        check_is_fitted(self)
        shares = importances(self.model_, cost=impurity(self.tree_.stats, criterion_of(self.grow)))
        return np.array([float(shares.get(name, 0)) for name in feature_names(self)])

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The place of each row's leaf in `leaves(tree_)` and `rules(tree_)`."""
        rows = self._columns(X, reset=False)
        return leaf_ids(self._predicting, rows)

    def calibrate(self, X: Any, y: Any, *, level: Number = 0.9, seed: int = 0) -> Self:
        """Apply `conformal` to `model_`, on rows that `fit` has not seen."""
        check_is_fitted(self)
        data = self._table(X, y, None, self.tree_.stats.task, reset=False)
        self.model_ = conformal(self.model_, data=data, level=level, seed=seed)
        return self

    @property
    def _predicting(self) -> TreeOrModel:
        """The Model if it fills cells in. A bare tree spares each fold a warning on new values."""
        return self.model_ if self.model_.fillers else self.tree_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: Any, weight: Any, groups: Any, task: Task) -> Self:
        trends = innermost(self.grow)[1].get("monotone") or {}
        if self.shrink and trends:
            raise ValueError("shrink cannot be combined with monotone, whose trends it can break")
        data = _under(self._table(X, y, weight, task, reset=True), self.objective)
        if not innermost(self.grow)[1].get("min_weight"):  # which gives the weights a unit
            data = _in_cases(data)
        grow = self.grow if groups is None else _reconfigured("grow", self.grow, {"groups": groups})
        grown = grow(data)
        fitted = tree_built(grown, "grow") if self.prune is None else self.prune(grown)
        fitted = shrink(fitted, strength=self.shrink) if self.shrink else fitted
        if self.fill or not isinstance(fitted, Model):
            fitted = model(fitted, data=data, fill=self.fill, monotone=trends)
        self.model_ = fitted
        return self

    def _table(self, X: Any, y: Any, weight: Any, task: Task, *, reset: bool) -> Dataset:
        """The rows with their targets, and any columns of the objective that `y` holds."""
        y, name, read = target_and_columns(y, self.objective)
        y, columns = self._target(y), self._columns(X, reset=reset) | read
        if weight is not None:  # scikit-learn pairs weights by position, whatever their name
            weight = np.full(len(y), weight) if np.isscalar(weight) else np.asarray(weight)
        data = dataset(
            columns, target=y, task=task, categorical=self.categorical, keep=columns, weight=weight
        )
        if isinstance(name, str) and name not in columns:
            data = evolve(data, target=evolve(data.target, name=name))
        return data

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return cast("NDArray[Any]", column_or_1d(y, warn=True))

    def _columns(self, X: Any, *, reset: bool) -> dict[str, Any]:
        """The columns of X under the names that they had in `fit`. A frame keeps its types."""
        if not reset:
            check_is_fitted(self)
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            columns = [column.to_native() for column in frame.iter_columns()]
        else:
            # numpy would turn the numbers in a list of mixed rows into text.
            kind = object if isinstance(X, list | tuple) else None
            X = check_array(X, dtype=kind, ensure_all_finite=False, estimator=self)
            columns = list(X.T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return dict(zip(feature_names(self), columns, strict=True))


class TreeClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """A classifier that fits `prune(grow(data))`, and keeps the result as `tree_`.

    `categorical` names columns of numbers to read as categories. `objective` is as for `dataset`,
    `shrink` is the strength of shrinkage after pruning, and `fill` is as for `model`, whose result
    is kept as `model_`. The `groups` of `fit` go to `grow`, such as `cross_validate`.

    >>> model = TreeClassifier(cart(max_depth=1)).fit([[1], [2], [9]], ["a", "a", "b"])
    >>> model.predict([[7]]).tolist(), model.tree_.test
    (['b'], AtMost(feature='x0', threshold=5.5))
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        check_classification_targets(labels := self._target(y))
        self._fit(X, y if hasattr(y, "name") else labels, sample_weight, groups, "classification")
        self.classes_ = np.array(root_counts(self.tree_, "TreeClassifier").labels, labels.dtype)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._columns(X, reset=False)
        return predict(self._predicting, rows).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Class shares under the objective's weights, as under scikit-learn's `class_weight`.

        The largest is thus the label that `predict` gives, on which ensembles rely.
        """
        rows = self._columns(X, reset=False)
        if not objective_of(self.tree_.stats).judges_labels or not self.tree_.stats.objective:
            return proba(self._predicting, rows)
        found = reached(self._predicting, rows)
        visited, places = np.unique(found.positions, return_inverse=True)
        by_leaf = [proportions(_votes(leaf)) for leaf in found.table.stats.take(visited)]
        return np.reshape(by_leaf, (len(visited), len(self.classes_)))[places]

    def predict_set(self, X: Any) -> NDArray[np.object_]:
        """A frozenset of labels for each row, after `calibrate`."""
        rows = self._columns(X, reset=False)
        return predict_set(self.model_, rows)


class TreeRegressor(RegressorMixin, TreeEstimator):  # type: ignore[misc]
    """A regressor that fits `prune(grow(data))`, and keeps the result as `tree_`.

    Its options are those of `TreeClassifier`. Under `objectives.survival`, `y` is a frame or a
    structured array that holds the time and the event.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        return self._fit(X, y, sample_weight, groups, "regression")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or for censored times the concordance.

        Under another objective that reads columns, such as uplift, it is minus the mean loss.
        """
        if predicts_target(self.objective):
            return float(super().score(X, y, sample_weight))
        data = self._table(X, y, sample_weight, "regression", reset=False)
        if survival_objective(self.objective):
            return score(self._predicting, data)
        return -evaluate(self._predicting, data.with_objective(self.objective)).loss

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._columns(X, reset=False)
        return predict(self._predicting, rows)

    def predict_interval(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The low and high ends of each row's interval, after `calibrate`."""
        rows = self._columns(X, reset=False)
        return predict_interval(self.model_, rows)


def _votes(leaf: Any) -> list[Exact]:
    """For each label, what predicting it saves at a leaf, beside each row's dearest mistake.

    Where a row's mistakes all cost the same, that is the label's share times its class weight.
    """
    objective, labels = class_objective_of(leaf), leaf.labels
    if not objective.mistakes_differ:
        return list(map(mul, leaf.odds, objective.decision_weights(labels)))
    savings = [
        [max(row) - price for price in row] for row in objective.price_matrix(labels, labels) or ()
    ]
    return [sum(map(mul, leaf.odds, column)) for column in zip(*savings, strict=True)]


def _under(data: Dataset, objective: Objective | None) -> Dataset:
    """The table under an objective, whose labels an ensemble may have replaced by numbers."""
    try:
        return data.with_objective(objective or data.objective)
    except DataError as error:
        labels = getattr(data.target, "levels", ()) if data.task == "classification" else ()
        if not labels or labels != tuple(range(len(labels))):
            raise
        advice = "; inside an ensemble, name each label by its place in the sorted labels, from 0"
        raise DataError(message_of(error) + advice) from None


def _in_cases(data: Dataset) -> Dataset:
    """Weights that average less than half a case, as a booster's do, scaled to a mean of 1.

    They are shares, and a pruner's alpha is a number of cases.
    """
    if data.weights is None or not (values := data.weights.values).any():
        return data
    mean = fsum(values) / np.count_nonzero(values)
    exposure = objective_of(data).weights_are_exposure
    return data.with_weights(values / mean) if mean < 0.5 and not exposure else data


def _reconfigured(name: str, stage: Any, changes: dict[str, Any]) -> Any:
    if stage is None:
        raise ValueError(
            f"cannot set {', '.join(f'{name}__{option}' for option in changes)}, since this "
            f"estimator has no pruner: give it {name}=funtree.prune, or another pruner whose "
            "options those are"
        )
    function, options = taken_apart(stage)
    try:
        return function(**options | changes)
    except TypeError as error:
        raise ValueError(f"cannot set {', '.join(changes)} on {name}={stage!r}: {error}") from None


def feature_names(estimator: Any) -> list[str]:
    """The names of a fitted estimator's columns; x0, x1, … if they had none."""
    return list(getattr(estimator, "feature_names_in_", unnamed(estimator.n_features_in_)))
