"""Breiman's cross-validation: one tree and one path per fold, however long the path.

Step i of the whole table's path is stood in for, in each fold, by that fold's optimal subtree at
the geometric mean of the step's interval. Costs are totals, so that alpha is first scaled by the
share of the weight that the fold's tree was grown on.

If even alpha 0 prunes T0, then its importances and AUC are those of each fold's own T0.

Where the builder gives a tree for each size, a fold's tree of at most that size stands in.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypedDict, Unpack, cast, overload

import numpy as np

from funtree.core.model import Model, tree_of
from funtree.core.nodes import Tree
from funtree.core.stats_column import Positions
from funtree.costs import Cost, error, traits
from funtree.data.dataset import Dataset, Stored
from funtree.grow.builders import (
    Built,
    HoldsTree,
    is_thread_safe,
    on_one_thread,
    tree_built,
    trees_built,
)
from funtree.grow.cart import cart
from funtree.infer.holdout import census_of, check_target
from funtree.infer.scorer import Measured, along_path, measured, one_step_each, pooled
from funtree.objectives.plain import Floats
from funtree.pruning.path import path_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.pruning.screening import SAFE, SLACK
from funtree.selection.fold_concordance import FoldRankings, mean_concordance, rankings
from funtree.selection.fold_importances import FoldImportances, FoldSavings, of_family, of_path
from funtree.selection.folds import Fold, Folds, Groups, divided, reads_as_it_is, started
from funtree.selection.scores import Scored, scored, select, steps_of
from funtree.stage import Configured, stage
from funtree.support.table import Table
from funtree.support.threads import taking_turns

Builder: TypeAlias = Callable[[Dataset], Built]
_Data: TypeAlias = Dataset | Stored
_GivesTrees: TypeAlias = Callable[[Dataset], Tree | Mapping[int, Tree] | HoldsTree]
_GivesModels: TypeAlias = Callable[[Dataset], Model | Mapping[int, Model]]

# Each fold that runs holds its own sorted copy of the table.
_ROWS_AT_ONCE = 500_000
_FOLDS_AT_ONCE = 4
_SHORT = 6000  # rows, in which only growth gains from running beside another fold


class _FoldPath(NamedTuple):
    """What is needed of a fold's pruning path to match its steps with the whole table's."""

    share: Fraction  # of the weight, which the fold's tree was grown on
    alphas: Sequence[Fraction]
    float_alphas: Floats


class _Options(TypedDict, total=False):
    cost: Cost
    folds: Folds
    groups: Groups
    seed: int
    executor: Executor | None
    importances: bool


class _CrossValidate(Protocol):
    """The type of the stage, whose steps hold Models if the builder gives Models."""

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, data: _Data, /, *, grow: _GivesModels, **options: Unpack[_Options]
    ) -> Table[Scored[Model]]: ...
    @overload
    def __call__(
        self, data: _Data, /, *, grow: _GivesTrees = ..., **options: Unpack[_Options]
    ) -> Table[Scored]: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, *, grow: _GivesModels, **options: Unpack[_Options]
    ) -> Configured[_Data, Table[Scored[Model]]]: ...
    @overload
    def __call__(
        self, *, grow: _GivesTrees = ..., **options: Unpack[_Options]
    ) -> Configured[_Data, Table[Scored]]: ...


@cast("Callable[..., _CrossValidate]", stage)
def cross_validate(
    data: Dataset | Stored,
    /,
    *,
    grow: Builder = cart,
    cost: Cost = error,
    folds: Folds = 10,
    groups: Groups = None,
    seed: int = 0,
    executor: Executor | None = None,
    importances: bool = False,
) -> Table[Scored[Any]]:
    """Choose a tree's size: each step of the pruning path, with its cross-validated error.

    The path is that of `grow(data)` under `cost`, as for `pruning_path`. Pass the result to
    `select` to get the best tree. `folds` may be:

    - a number of folds, to which rows are assigned at random from `seed`, stratified by class;
    - the name of a column that holds each row's fold or group, and is then not a feature;
    - one fold label for each row;
    - one of scikit-learn's splitters, or (train, test) pairs of indices;
    - `Forward`, to test later dates on earlier ones.

    `groups` is a column, or one label for each row. It is passed to a splitter, or with a number of
    folds it keeps each group in one fold. Testing a row more than once does not shrink the standard
    errors. With `importances`, each score also has the feature importances that the folds' trees
    show on their held-out rows, and their `concordance`, which for two classes is the AUC.

    `grow` is any builder. If it gives a tree for each size, as `search` does, each of those is a
    step. If it gives Models, the steps hold Models, and each fold's rows pass through that fold's
    fillers. Of an `Optimum`, the tree is taken. The last step is scored by each fold's root.

    Folds run on any `executor`, with the same result, and send back losses but never trees. If one
    fails, its exception is raised and those not yet started are cancelled.
    """
    if not callable(grow):
        raise ValueError(f"grow must be a builder, such as cart(min_leaf=5), not {grow!r}")
    if isinstance(data, Stored) and executor is not None:
        raise ValueError("the folds of a Scan run where its parts are: give scan the executor")
    data, each_fold = divided(data, folds, seed, groups)
    own_grow, threads = _for_folds(grow, data)
    as_grown = is_thread_safe(grow) and reads_as_it_is(data)
    tasks: list[Callable[[], Any]] = [
        partial(_of_fold, fold, own_grow, cost, importances, as_grown) for fold in each_fold
    ]
    is_short = isinstance(data, Dataset) and len(data) <= _SHORT
    if executor is None and threads > 1 and is_short and data.objective is None:
        tasks = taking_turns(tasks)  # under an objective, numpy may do the search itself
    with started(tasks, executor, threads=threads if traits(cost).thread_safe else 1) as results:
        grown = trees_built(own_grow(cast("Dataset", data)), "grow")
        stand_ins: Callable[[Any], Positions]
        if isinstance(grown, Mapping):
            steps, stand_ins = steps_of(grown, cost), partial(_within_sizes, list(grown))
        else:
            plan = schedule(tree_of(grown), cost)
            steps, stand_ins = path_of(plan, grown), partial(_at_geometric_means, plan)
        is_unpruned = not isinstance(grown, Mapping) and steps[0].until == 0
        by_fold: list[Floats] = []
        saved: list[tuple[FoldSavings, Positions]] = []
        ranked: list[tuple[FoldRankings, Positions]] = []

        def matched() -> Iterator[Measured]:
            for own_steps, found, savings, ranking in results:
                part = found.at(places := stand_ins(own_steps))
                if is_unpruned:  # splits that change no prediction still change probabilities
                    places = np.append(0, places[1:])
                if savings:
                    saved.append((savings, places))
                if ranking:
                    ranked.append((ranking, places))
                by_fold.append(part.sums.losses.over(part.sums.weight))
                yield part

        found = pooled(matched())
    extras: dict[str, Callable[[int], Any]] = {
        "fold_errors": lambda step: tuple(errors.item(step) for errors in by_fold)
    }
    if saved:
        extras["importances"] = partial(FoldImportances, saved)
    if ranked:
        extras["_concordance"] = partial(partial, mean_concordance, ranked)
    return scored(steps, found, each_fold[0].repeats, **extras)


def pruned_cart(data: Dataset, *, groups: Positions | None = None, seed: int = 0) -> Tree:
    """The step of `cart`'s path with the least error in ten folds, or one for each row or group."""
    units = census_of(data).by_class.sum() if groups is None else len(np.unique(groups))
    if units < 2:
        return cart(data, max_depth=0)
    return select(cross_validate(data, folds=min(10, int(units)), groups=groups, seed=seed))


def _for_folds(grow: Builder, data: Dataset | Stored) -> tuple[Builder, int]:
    """The builder of each fold's tree, and how many folds may run at once."""
    if isinstance(data, Dataset) and len(data) <= _ROWS_AT_ONCE:
        single, threads = on_one_thread(grow, cells=len(data) * len(data.features))
        if threads > 1:
            return single, min(threads, _FOLDS_AT_ONCE)
    return grow, 1


def _of_fold(
    fold: Fold, grow: Builder, cost: Cost, importances: bool, as_grown: bool
) -> tuple[_FoldPath | list[int], Measured, FoldSavings | None, FoldRankings | None]:
    """A fold's path or the sizes of its family, and what its steps lose on its held-out rows."""
    grown = trees_built(grow(fold.training()), "grow")
    held = fold.held_out().against(tree_built(grown))._replace(as_grown=as_grown)
    own_steps: _FoldPath | list[int]
    if isinstance(grown, Mapping):
        check_target(trees := list(grown.values()), held.census)
        own_steps, leaves = list(grown), one_step_each(trees)
        savings = of_family(trees, fold, held) if importances else None
    else:
        check_target([grown], held.census)
        plan = schedule(tree_of(grown), cost)
        own_steps = _FoldPath(fold.training_share(held), plan.alphas, plan.float_alphas)
        leaves = along_path(grown, plan.collapse_steps)
        savings = of_path(grown, plan.collapse_steps, fold, held) if importances else None
    ranking = rankings(leaves, held, float(fold.share_of(held))) if importances else None
    return own_steps, measured(leaves, held), savings, ranking


def _within_sizes(sizes: Sequence[int], own_sizes: Sequence[int]) -> Positions:
    """The fold's largest tree within each size, or its smallest if none is."""
    return np.array([sum(own > size for own in own_sizes[:-1]) for size in sizes])


def _at_geometric_means(plan: Schedule, fold: _FoldPath) -> Positions:
    """The fold's step at the geometric mean of each of the plan's intervals, and then its last.

    Floats narrow each search, nearly always to one step. The rest compares squares, to stay exact.
    """
    last, starts, ends = len(fold.alphas) - 1, plan.float_alphas[:-1], plan.float_alphas[1:]
    means = np.sqrt(starts.clip(*SAFE)) * np.sqrt(ends.clip(*SAFE)) * float(fold.share)
    low = np.searchsorted(fold.float_alphas, means * (1 - 4 * SLACK)).clip(min=1)
    high = np.searchsorted(fold.float_alphas, means * (1 + 4 * SLACK), side="right")
    tiny = fold.share < 1e-9
    low[(starts < SAFE[0]) | tiny] = 1  # where clipping may have raised the mean
    high[(ends > SAFE[1]) | tiny] = last + 1
    for i in np.flatnonzero(low < high).tolist():
        square = plan.alphas[i] * plan.alphas[i + 1] * fold.share**2
        low[i] = bisect_right(fold.alphas, square, low[i], high[i], key=lambda alpha: alpha**2)
    return np.append(low - 1, last)
