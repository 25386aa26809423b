"""A policy tree as a scikit-learn estimator, whose `y` has a reward for each action."""

from collections.abc import Mapping
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from funtree.core.schema import Task
from funtree.data.assemble import dataset
from funtree.data.dataset import Dataset
from funtree.errors import DataError
from funtree.infer.evaluate import score
from funtree.infer.predict import predict
from funtree.sklearn.estimators import TreeEstimator


class TreePolicy(TreeEstimator):
    """An estimator that predicts the action of the greatest reward, by `prune(grow(data))`.

    `y` has a column of rewards for each action. A frame's or a mapping's names are the actions, and
    an array's are 0, 1 and so on. The options are those of `TreeClassifier`, but for `objective`.

    >>> policy = TreePolicy().fit([[1], [2], [9]], [[0, -1], [0, -3], [0, 8]])
    >>> policy.predict([[0], [7]]).tolist(), policy.score([[0], [7]], [[1, 0], [0, 5]])
    ([0, 1], 3.0)
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.objective is not None:
            raise ValueError("TreePolicy takes no objective, since its loss is regret")
        self._fit(X, y, sample_weight, groups, "classification")
        self.actions_ = self.tree_.stats.labels
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._columns(X, reset=False)
        return predict(self._predicting, rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean reward of the predicted actions."""
        data = self._table(X, y, sample_weight, "classification", reset=False)
        return score(self._predicting, data)

    def _table(self, X: Any, y: Any, weight: Any, task: Task, *, reset: bool) -> Dataset:
        columns = self._columns(X, reset=reset)
        return dataset(
            columns,
            rewards=_by_action(y),
            categorical=self.categorical,
            keep=columns,
            weight=None if weight is None else np.broadcast_to(weight, len(X)),
        )


def _by_action(y: Any) -> dict[Any, NDArray[Any]]:
    """The rewards as arrays, to pair them with the rows by position."""
    frame = nw.from_native(y, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {column.name: column.to_numpy() for column in frame.iter_columns()}
    if isinstance(y, Mapping):
        return {action: np.asarray(rewards) for action, rewards in y.items()}
    if np.ndim(y) != 2:
        raise DataError(f"y must have a column of rewards for each action, not shape {np.shape(y)}")
    return dict(enumerate(np.asarray(y).T))
