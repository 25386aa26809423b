"""funtree in scikit-learn's pipelines, and scikit-learn's trees in funtree."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import inf, nextafter
from typing import Any, Self, cast

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from funtree.core.nodes import Binary, Leaf, Tree, check_tree
from funtree.core.numbers import exact
from funtree.core.questions import AtMost, IsKnown, Question
from funtree.core.stats import Counts, Moments, Stats, combined
from funtree.core.values import category
from funtree.data.dataset import dataset
from funtree.data.model import Dataset, Task
from funtree.errors import TreeError, missing_extra
from funtree.grow.cart import cart
from funtree.infer.importances import importances
from funtree.infer.outcomes import root_counts
from funtree.infer.predict import predict, proba
from funtree.stage import Configured

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.tree import BaseDecisionTree
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise missing_extra("funtree.sklearn", "sklearn") from error

__all__ = ["TreeClassifier", "TreeRegressor", "from_sklearn"]

_STAGES = ("grow", "prune")


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        grow: Callable[[Dataset], Tree] = cart,
        prune: Callable[[Tree], Tree] | None = None,
        *,
        categorical: Sequence[str] = (),
    ) -> None:
        self.grow = grow
        self.prune = prune
        self.categorical = categorical

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. The stages' chosen options are among the deep ones."""
        params: dict[str, Any] = super().get_params(deep)
        nested = {
            f"{name}__{option}": value
            for name in _STAGES
            for option, value in _taken_apart(params[name])[1].items()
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
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree removes."""
        check_is_fitted(self)
        shares = importances(self.tree_)
        return np.array([float(shares.get(name, 0)) for name in _feature_names(self)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: NDArray[Any], weight: Any, task: Task) -> Self:
        columns = self._columns(X, reset=True)
        if weight is not None and np.isscalar(weight):  # dataset would take it for a column's name
            weight = np.full(len(y), weight)
        data = dataset(columns, target=y, task=task, categorical=self.categorical, weight=weight)
        grown = self.grow(data)
        tree = grown if self.prune is None else self.prune(grown)
        check_tree(tree)
        self.tree_ = tree
        return self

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
        return dict(zip(_feature_names(self), columns, strict=True))


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classifier that fits `prune(grow(data))`, and keeps the result as `tree_`.

    `categorical` names columns of numbers to read as categories.

    >>> model = TreeClassifier(cart(max_depth=1)).fit([[1], [2], [9]], ["a", "a", "b"])
    >>> model.predict([[7]]).tolist(), model.tree_.test
    (['b'], AtMost(feature='x0', threshold=5.5))
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._target(y)
        check_classification_targets(y)
        self._fit(X, y, sample_weight, "classification")
        self.classes_ = np.array(root_counts(self.tree_, "TreeClassifier").labels, y.dtype)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._columns(X, reset=False)
        return predict(self.tree_, rows).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        rows = self._columns(X, reset=False)
        return proba(self.tree_, rows)


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regressor that fits `prune(grow(data))`, and keeps the result as `tree_`.

    `categorical` names columns of numbers to read as categories.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, self._target(y), sample_weight, "regression")

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._columns(X, reset=False)
        return predict(self.tree_, rows)


def _taken_apart(stage: Any) -> tuple[Any, dict[str, Any]]:
    return (stage.function, dict(stage.options)) if isinstance(stage, Configured) else (stage, {})


def _reconfigured(name: str, stage: Any, changes: dict[str, Any]) -> Any:
    function, options = _taken_apart(stage)
    try:
        return function(**options | changes)
    except TypeError as error:
        raise ValueError(f"cannot set {', '.join(changes)} on {name}={stage!r}: {error}") from None


def _feature_names(estimator: Any) -> list[str]:
    unnamed = (f"x{i}" for i in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", unnamed))


def from_sklearn(estimator: Any) -> Tree:
    """A fitted scikit-learn decision tree as a tree that predicts exactly as it does.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from_sklearn(DecisionTreeClassifier().fit([[1], [2], [9]], ["a", "a", "b"])).stats
    Counts(labels=('a', 'b'), mass=(2, 1))
    """
    kind = type(estimator).__name__
    if not isinstance(estimator, BaseDecisionTree):
        raise TreeError(f"expected one of scikit-learn's decision trees, not {kind}")
    if not hasattr(estimator, "tree_"):
        raise TreeError(f"this {kind} has no tree yet: fit it first")
    if estimator.n_outputs_ != 1:
        raise TreeError(f"a tree predicts one target, and this {kind} has {estimator.n_outputs_}")

    source, names, stats_at = estimator.tree_, _feature_names(estimator), _leaf_stats(estimator)
    built: dict[int, Tree] = {}
    for node in reversed(range(source.node_count)):  # children are numbered after their parents
        if source.children_left[node] < 0:
            built[node] = Leaf(stats_at(node))
            continue
        left, right = built.pop(source.children_left[node]), built.pop(source.children_right[node])
        default = 0 if source.missing_go_to_left[node] else 1
        test = _question(names[source.feature[node]], float(source.threshold[node]), default)
        built[node] = Binary(combined([left.stats, right.stats]), test, left, right, default)
    return built[0]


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


def _leaf_stats(estimator: Any) -> Callable[[int], Stats]:
    source = estimator.tree_
    values, weights = source.value[:, 0].tolist(), source.weighted_n_node_samples.tolist()
    if is_classifier(estimator):
        labels = tuple(map(category, estimator.classes_))
        return lambda node: Counts(labels, _totals(values[node], weights[node]))

    # Under other criteria, the impurity says nothing of a leaf's squared error.
    squared = estimator.criterion in ("squared_error", "friedman_mse")
    variances = (np.maximum(source.impurity, 0) * squared).tolist()

    def moments(node: int) -> Moments:
        n, (total,) = exact(weights[node]), _totals(values[node], weights[node])
        return Moments(n, total, total**2 / n + n * exact(variances[node]))

    return moments


def _totals(means: list[float], weight: float) -> list[Fraction]:
    """Sums from the means that scikit-learn keeps, such that they give just those means back.

    Short decimals are tried first, which recovers whole counts.
    """
    n = exact(weight)
    short = [Fraction(f"{mean * weight:.12g}") for mean in means]
    if [float(total / n) for total in short] == means:
        return short
    return [exact(mean) * n for mean in means]
