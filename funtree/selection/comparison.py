"""Several methods on the same folds, and how sure their differences are.

Folds share most of their training rows, so their errors are correlated, and the usual s²/k makes
differences look surer than they are. Nadeau and Bengio (2003, "Inference for the generalization
error") add s² times the held-out rows over the training rows, which for k folds is s²/(k − 1).
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from math import hypot, sqrt
from statistics import fmean
from typing import NamedTuple, final

from attrs import field, frozen

from funtree.core.walk import leaf_count
from funtree.data.dataset import Dataset, check_dataset
from funtree.grow.builders import Built, tree_built
from funtree.infer.holdout import check_target
from funtree.infer.scorer import mean_losses, measured, one_step_each
from funtree.selection.folds import Fold, Folds, divided, started
from funtree.stage import stage
from funtree.support.table import Record, Table

Methods = Mapping[str, Callable[[Dataset], Built]]


class Estimate(NamedTuple):
    """A mean over folds, and its standard error."""

    mean: float
    se: float


@final
@frozen
class Compared:
    """A method's mean held-out loss and size, and the figures of each fold.

    `difference` is its error less that of the first method, and `difference_se` the standard error
    of that, from the folds in pairs. A fold counts by its share of the weight, in `fold_shares`.
    """

    method: str
    error: float
    se: float
    leaves: float
    difference: float
    difference_se: float
    fold_errors: tuple[float, ...] = field(repr=False)
    fold_leaves: tuple[int, ...] = field(repr=False)
    fold_shares: tuple[float, ...] = field(repr=False)

    def versus(self, other: "Compared") -> Estimate:
        """This method's error less that of any other in the same comparison."""
        if other.fold_shares != self.fold_shares:
            raise ValueError(f"{self.method!r} and {other.method!r} did not have the same folds")
        return _paired(self.fold_errors, other.fold_errors, self.fold_shares)

    def cells(self) -> Record:
        names = "method", "error", "se", "leaves", "difference", "difference_se"
        return {name: getattr(self, name) for name in names}

    def record(self) -> Record:
        folds = {"fold_errors": list(self.fold_errors), "fold_leaves": list(self.fold_leaves)}
        return self.cells() | folds


@stage
def compare(
    data: Dataset,
    /,
    *,
    methods: Methods,
    folds: Folds = 10,
    seed: int = 0,
    executor: Executor | None = None,
) -> Table[Compared]:
    """Cross-validate named functions from a Dataset to a tree, each against the first.

    The folds and the loss are those of `cross_validate`. A method sees only its fold's training
    rows, so any choosing that it does among them is paid for. Standard errors allow for the overlap
    of the training sets. A method may be any builder. If it gives a mapping from sizes to trees,
    the largest is scored; if it gives a Model, the held-out rows pass through its fillers.
    """
    if not isinstance(methods, Mapping) or not methods or not all(map(callable, methods.values())):
        raise ValueError(
            'methods must name functions from a Dataset to a tree, as in {"cart": cart}, '
            f"not {methods!r}"
        )
    check_dataset(data)
    tasks = [partial(_of_fold, fold, dict(methods)) for fold in divided(data, folds, seed)[1]]
    with started(tasks, executor) as results:
        shares, errors_by_fold, leaves_by_fold = zip(*results, strict=True)
    by_method = list(
        zip(zip(*errors_by_fold, strict=True), zip(*leaves_by_fold, strict=True), strict=True)
    )
    baseline, _ = by_method[0]
    return Table(
        Compared(
            name,
            *_estimate(errors, shares),
            fmean(leaves),
            *_paired(errors, baseline, shares),
            errors,
            leaves,
            shares,
        )
        for name, (errors, leaves) in zip(methods, by_method, strict=True)
    )


def _of_fold(fold: Fold, methods: Methods) -> tuple[float, list[float], list[int]]:
    """A fold's share of the weight, and each method's error and leaves in it."""
    training, held = fold.training(), fold.held_out()
    trees = [tree_built(grow(training), f"the method {name!r}") for name, grow in methods.items()]
    check_target(trees, held.census)
    errors = mean_losses(measured(one_step_each(trees), held))
    return float(fold.share_of(held)), errors.tolist(), list(map(leaf_count, trees))


def _paired(a: Sequence[float], b: Sequence[float], shares: Sequence[float]) -> Estimate:
    return _estimate([x - y for x, y in zip(a, b, strict=True)], shares)


def _estimate(values: Sequence[float], shares: Sequence[float]) -> Estimate:
    k, mean = len(values), fmean(values, shares)
    spread = hypot(*(sqrt(p) * (x - mean) for x, p in zip(values, shares, strict=True)))
    return Estimate(mean, spread * sqrt(k / (k - 1) * (1 / k + 1 / (k - 1))))
