"""Several methods on the same folds, and how sure their differences are.

Folds share most of their training rows, so their errors are correlated, and the usual s²/k makes
differences look surer than they are. Nadeau and Bengio (2003, "Inference for the generalization
error") add s² times the held-out rows over the training rows, which for k folds is s²/(k − 1).
That term stays however often the folds are repeated.

A single split has no spread over folds. Its test rows are dealt into blocks, whose errors under the
same trees are independent.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from math import hypot, sqrt
from operator import sub
from statistics import fmean
from typing import NamedTuple, final

from attrs import field, frozen

from funtree.core.walk import leaf_count
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import DataError
from funtree.grow.builders import Built, tree_built
from funtree.infer.holdout import Holdout, census_of, check_target
from funtree.infer.scorer import mean_losses, measured, one_step_each
from funtree.selection.folds import Fold, Folds, Groups, divided, shuffled, started
from funtree.stage import stage
from funtree.support.table import Record, Table

Methods = Mapping[str, Callable[[Dataset], Built]]

_BLOCKS = 30


class Estimate(NamedTuple):
    """A mean over folds, and its standard error."""

    mean: float
    se: float


class _Sample(NamedTuple):
    """Errors on several sets of held-out rows."""

    errors: tuple[float, ...]
    shares: tuple[float, ...]  # of all the held-out weight
    overlap: float  # the held-out weight over the training weight; 0 for the blocks of one split

    def estimate(self) -> Estimate:
        k, mean = len(self.errors), fmean(self.errors, self.shares)
        pairs = zip(self.errors, self.shares, strict=True)
        spread = hypot(*(sqrt(p) * (x - mean) for x, p in pairs))
        return Estimate(mean, spread * sqrt(k / (k - 1) * (1 / k + self.overlap)))

    def less(self, other: "_Sample") -> "_Sample":
        return self._replace(errors=tuple(map(sub, self.errors, other.errors)))


class _Tested(NamedTuple):
    """What the methods did in one fold."""

    training_share: Fraction
    shares: list[Fraction]  # of the table's weight, in each block of the held-out rows
    errors: list[list[float]]  # by block and method
    leaves: list[int]  # by method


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
    _sample: _Sample = field(repr=False)

    def versus(self, other: "Compared") -> Estimate:
        """This method's error less that of any other in the same comparison."""
        if other._sample.shares != self._sample.shares:
            raise ValueError(f"{self.method!r} and {other.method!r} did not have the same folds")
        return self._sample.less(other._sample).estimate()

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
    groups: Groups = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Table[Compared]:
    """Cross-validate several ways of making a tree on the same folds, each against the first.

    `methods` maps a name to a builder, which is any function from a Dataset to a tree. It sees only
    its fold's training rows, so any tuning that it does cannot flatter its error. If it gives a
    tree for each size, the largest is scored. If it gives a Model, the held-out rows pass through
    its fillers.

    `folds`, `groups`, `seed`, `executor` and the loss are as for `cross_validate`. Standard errors
    allow for the overlap of the training sets.
    """
    if not isinstance(methods, Mapping) or not methods or not all(map(callable, methods.values())):
        raise ValueError(
            'methods must name functions from a Dataset to a tree, as in {"cart": cart}, '
            f"not {methods!r}"
        )
    check_dataset(data)
    _, each_fold = divided(data, folds, seed, groups)
    blocks = _BLOCKS if len(each_fold) == 1 else 1
    tasks = [partial(_of_fold, fold, dict(methods), blocks, seed) for fold in each_fold]
    with started(tasks, executor) as results:
        tested = list(results)
    held = [share for each in tested for share in each.shares]
    total, trained = sum(held), sum(each.training_share for each in tested)
    shares = tuple(float(share / total) for share in held)
    overlap = float(total / trained) if blocks == 1 else 0
    by_method = zip(*(errors for each in tested for errors in each.errors), strict=True)
    samples = [_Sample(errors, shares, overlap) for errors in by_method]
    sizes = zip(*(each.leaves for each in tested), strict=True)

    def compared(name: str, sample: _Sample, leaves: tuple[int, ...]) -> Compared:
        own, difference = sample.estimate(), sample.less(samples[0]).estimate()
        errors, weights = (sample.errors, shares) if blocks == 1 else ((own.mean,), (1.0,))
        return Compared(name, *own, fmean(leaves), *difference, errors, leaves, weights, sample)

    return Table(map(compared, methods, samples, sizes))


def _of_fold(fold: Fold, methods: Methods, blocks: int, seed: int) -> _Tested:
    training = fold.training()
    trees = [tree_built(grow(training), f"the method {name!r}") for name, grow in methods.items()]
    held = fold.held_out().against(trees[0])
    parts = [held] if blocks == 1 else _in_blocks(held, min(blocks, held.rows), seed)
    check_target(trees, held.census)
    errors = [mean_losses(measured(one_step_each(trees), part)).tolist() for part in parts]
    shares, leaves = list(map(fold.share_of, parts)), list(map(leaf_count, trees))
    return _Tested(fold.training_share(held), shares, errors, leaves)


def _in_blocks(held: Holdout, count: int, seed: int) -> list[Holdout]:
    if count < 2:
        raise DataError("a standard error needs two test rows, and the folds have one")
    data = held.in_memory().data
    order = shuffled(data, seed)
    parts = (data.part(order[block::count]) for block in range(count))
    return [held._replace(data=part, census=census_of(part)) for part in parts]
