"""The options of `cart`: checked once, and restated for its kernels."""

from collections.abc import Mapping
from decimal import Decimal
from math import ceil
from numbers import Integral, Real
from operator import mul
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from funtree import costs
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.dataset import Dataset
from funtree.errors import DataError, option, whole
from funtree.grow.candidates import Grouping, one_against_rest
from funtree.grow.linear import default_min_leaf
from funtree.grow.monotone import trends_of
from funtree.grow.training import (
    NO_LIMIT,
    class_factors,
    depth_limit,
)
from funtree.kernels.tally import Settings
from funtree.objectives.plain import objective_of
from funtree.support.numbers import Number, exact, non_negative
from funtree.support.threads import thread_count

Criterion: TypeAlias = Literal["gini", "entropy", "squared_error"]


class CartOptions(NamedTuple):
    """The options of `cart`, as they were given."""

    criterion: Criterion | None
    max_depth: int | None
    min_split: int
    min_leaf: Number | None
    min_weight: Number
    min_impurity: Number
    categories: Grouping
    min_level: int
    monotone: Mapping[str, int] | None
    label: Value
    threads: int | None

    def settings(self, data: Dataset, rows: int, by_class: ArrayLike) -> Settings:
        """Check the options, and state them for a table like `data` that has so many rows."""
        criterion = self.criterion_for(data)
        non_negative("min_impurity", self.min_impurity)
        min_weight = non_negative("min_weight", self.min_weight)
        rows_needed = min(ceil(min_weight), rows) if data.weights is None else 0
        thread_count(self.threads, cells=0)
        objective = objective_of(data)
        trends = self.monotone if objective.actions else trends_of(self.monotone, data, self.label)
        if trends and (objective.term_loss or objective.fits_equations):
            raise DataError(f"monotone does not work with the objective {data.objective}")
        usual = default_min_leaf(rows) if objective.fits_equations else 1
        min_leaf = usual if self.min_leaf is None else leaf_size(self.min_leaf, rows)
        return Settings(
            classes=int(np.count_nonzero(by_class)),
            entropy=criterion == "entropy",
            weighted=data.weights is not None or class_factors(data) is not None,
            one_against_rest=one_against_rest(self.categories),
            max_depth=depth_limit(self.max_depth),
            min_split=min(whole("min_split", self.min_split, least=1), NO_LIMIT),
            min_leaf=max(min_leaf, rows_needed),
            min_level=min(whole("min_level", self.min_level, least=1), NO_LIMIT),
        )

    def criterion_for(self, data: Dataset) -> str:
        """The criterion that was asked for, or else the one that suits the table."""
        criterion = self.criterion
        suitable = ("gini", "entropy") if data.task == "classification" else ("squared_error",)
        if criterion is None:
            return objective_of(data).criterion
        if criterion not in (known := get_args(Criterion)):
            raise ValueError(f"criterion must be one of {', '.join(known)}, not {criterion!r}")
        if objective_of(data).actions:
            raise DataError("rewards choose their own splits, and take no " + option("criterion"))
        if criterion not in suitable:
            raise DataError(
                f"the criterion {criterion} does not suit {data.task} on "
                f"{data.target.name!r}: use {' or '.join(suitable)}"
            )
        return criterion

    def stopped(self, table: TreeTable, data: Dataset) -> TreeTable:
        """The tree under `min_impurity`, which is compared exactly and so not in the kernel."""
        if not (floor := exact(self.min_impurity)):
            return table
        root: Any = table.stats[0]
        cost = costs.impurity(root.bare if root.equation else root, self.criterion_for(data))
        weights = objective_of(root).class_weights(root.labels) if class_factors(data) else None

        def is_pure_enough(stats: Any) -> bool:
            weight = sum(map(mul, stats.mass, weights)) if weights else stats.n
            return bool(cost(stats) <= floor * weight)

        stops = np.zeros(len(table), bool)
        stops[table.inner] = table.stats.take(table.inner).each(is_pure_enough, bool)
        return table.collapsed(stops)


def leaf_size(min_leaf: Number, rows: int) -> int:
    """`min_leaf` as a number of rows."""
    if isinstance(min_leaf, Integral) or not isinstance(min_leaf, Real | Decimal):
        return min(whole("min_leaf", min_leaf, least=1), rows)
    if not 0 < min_leaf < 1:
        raise ValueError(
            f"min_leaf must be a whole number of at least 1, or a share below 1, not {min_leaf!r}"
        )
    return ceil(exact(min_leaf) * rows)
