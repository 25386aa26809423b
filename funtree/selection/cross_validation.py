"""Breiman's cross-validation: one tree and one path per fold, however long the path.

Step i of the whole table's path is stood in for, in each fold, by that fold's optimal subtree at
the geometric mean of the step's interval. Costs are totals, so that alpha is first scaled by the
share of the weight that the fold's tree was grown on.

Where the builder gives a tree for each size, a fold's tree of at most that size stands in.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from funtree.core.nodes import Tree
from funtree.costs import Cost, error, traits
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.stored import Stored
from funtree.grow.builders import on_one_thread
from funtree.grow.cart import cart
from funtree.grow.training import with_ranks
from funtree.kernels.tally import Floats
from funtree.pruning.holdout import Holdout, Integers, holdout
from funtree.pruning.path import Step, path_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.pruning.screening import SAFE, SLACK
from funtree.selection.folds import NO_FOLD, Folds, Indices, assign, started, without_folds
from funtree.selection.losses import Totals, mean_losses, step_sums, totals, tree_sums
from funtree.selection.scores import Scored, scored
from funtree.selection.sizes import Family, distinct, steps_of
from funtree.stage import stage
from funtree.support.table import Table

Builder: TypeAlias = Callable[[Dataset], Tree | Family]
FoldBuilder: TypeAlias = Callable[[Dataset], Tree | Family]

# Each fold that runs holds its own sorted copy of the table.
_ROWS_AT_ONCE = 500_000
_FOLDS_AT_ONCE = 4


class Trial(NamedTuple):
    """All that comes back from a fold: its alphas or sizes, their held-out sums, and no tree."""

    share: Fraction
    alphas: Sequence[Fraction]
    floats: Floats  # the alphas, nearly
    sizes: Sequence[int]
    sums: Integers
    weight: int  # of the held-out rows


@stage
def cross_validate(
    data: Dataset | Stored,
    /,
    *,
    grow: Builder = cart,
    cost: Cost = error,
    folds: Folds = 10,
    seed: int = 0,
    executor: Executor | None = None,
) -> Table[Scored]:
    """Every step of the path of `grow(data)`, with its cross-validated error.

    `folds` is a count, dealt at random from `seed` and evenly within each class; one label per
    row; or the name of a column that holds each row's fold or group, and is then no feature. Folds
    run on `executor` if there is one, with the same result. If `grow` gives a mapping from sizes to
    trees, as `search` does, each of those is a step.

    The last step is scored by each fold's root. Folds send back sums, never trees. If one fails,
    its exception is raised and those not started are cancelled.
    """
    if not callable(grow):
        raise ValueError(f"grow must be a builder, such as cart(min_leaf=5), not {grow!r}")
    if isinstance(data, Stored):
        options = {"grow": grow, "cost": cost, "folds": folds, "seed": seed, "executor": executor}
        return cast("Table[Scored]", data.cross_validate(**options))
    check_dataset(data)
    data = with_ranks(data)
    held = holdout(without_folds(data, folds))
    assigned = assign(data, folds, seed)
    own_grow, threads = _for_folds(grow, data)
    trials = [partial(_trial, held, assigned, k, own_grow, cost) for k in range(assigned.max() + 1)]
    with started(trials, executor, threads=threads if traits(cost).thread_safe else 1) as results:
        grown = own_grow(held.data)
        if not isinstance(grown, Mapping):
            return pooled_scores(schedule(grown, cost), results, totals(held))
        family = distinct(grown)
        stand_ins = partial(_within, sizes=list(family))
        return _pooled(steps_of(family, cost), stand_ins, results, totals(held))


def _for_folds(grow: Builder, data: Dataset) -> tuple[FoldBuilder, int]:
    """The builder of each fold's tree, and how many folds may run at once."""
    single, threads = on_one_thread(grow, cells=len(data) * len(data.features))
    if threads > 1 and len(data) <= _ROWS_AT_ONCE:
        return single, min(threads, _FOLDS_AT_ONCE)
    return grow, 1


def trial_of(plan: Schedule, share: Fraction, sums: Integers, weight: int) -> Trial:
    """The trial of a fold whose tree has this path."""
    return Trial(share, plan.alphas, plan.float_alphas, (), sums, weight)


def pooled_scores(plan: Schedule, trials: Iterable[Trial], whole: Totals) -> Table[Scored]:
    """The steps of the whole table's path, scored by the folds."""
    return _pooled(path_of(plan), partial(_probed, plan=plan), trials, whole)


def _pooled(
    steps: Sequence[Step],
    stand_ins: Callable[[Trial], Indices],
    trials: Iterable[Trial],
    whole: Totals,
) -> Table[Scored]:
    sums, by_fold = np.zeros((), object), []
    for trial in trials:
        own = trial.sums[stand_ins(trial)]
        sums = sums + own
        by_fold.append(mean_losses(own, trial.weight, whole))
    return scored(steps, sums, whole, by_fold)


def _trial(held: Holdout, assigned: Indices, fold: int, grow: FoldBuilder, cost: Cost) -> Trial:
    training = np.flatnonzero((assigned != fold) & (assigned != NO_FOLD))
    grown = grow(held.data.take(training))
    share = Fraction(held.weights[training].sum(), held.weights.sum())
    rows = held.take(np.flatnonzero(assigned == fold))
    if isinstance(grown, Mapping):
        family = distinct(grown)
        sums = tree_sums(family.values(), rows)
        return Trial(share, (), np.empty(0), list(family), sums, rows.weights.sum())
    plan = schedule(grown, cost)
    return trial_of(plan, share, step_sums(plan, rows), rows.weights.sum())


def _within(trial: Trial, sizes: Sequence[int]) -> Indices:
    """The fold's largest tree within each size, or its smallest if none is."""
    return np.array([sum(own > size for own in trial.sizes[:-1]) for size in sizes])


def _probed(trial: Trial, plan: Schedule) -> Indices:
    """The fold's step at the geometric mean of each of the plan's intervals, and then its last.

    Floats narrow each search, nearly always to one step. The rest compares squares, to stay exact.
    """
    last = len(trial.alphas) - 1
    probes = np.sqrt(plan.float_alphas[:-1].clip(*SAFE)) * np.sqrt(
        plan.float_alphas[1:].clip(*SAFE)
    )
    starts, probes = trial.floats, probes * float(trial.share)
    low = np.searchsorted(starts, probes * (1 - 4 * SLACK)).clip(min=1)
    high = np.searchsorted(starts, probes * (1 + 4 * SLACK), side="right")
    clipped = (
        (plan.float_alphas[:-1] < SAFE[0])
        | (plan.float_alphas[1:] > SAFE[1])
        | (trial.share < 1e-9)
    )
    low[clipped], high[clipped] = 1, last + 1
    for i in np.flatnonzero(low < high).tolist():
        probe = plan.alphas[i] * plan.alphas[i + 1] * trial.share**2
        low[i] = bisect_right(trial.alphas, probe, low[i], high[i], key=lambda alpha: alpha**2)
    return np.append(low - 1, last)
