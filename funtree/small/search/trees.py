"""The best small trees: a local search over all sizes at once, with a teacher.

It starts from CART's tree. At each node of each size's best tree it tries other first tests and
completes each greedily, and then chooses each test again with its subtrees fixed (`moves`). What
it finds goes into one graph, which combines the pieces into the cheapest tree of every size.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import accumulate, pairwise
from types import MappingProxyType
from typing import Any, final

import numpy as np
from attrs import evolve, frozen
from toolz import valmap

from funtree.core.bulk import opens_older_pickles
from funtree.core.nodes import Binary, Leaf, Tree, tree_from, tree_table
from funtree.core.route import child_index
from funtree.core.walk import leaf_count
from funtree.costs import error
from funtree.data.columns import Numbers, is_nominal
from funtree.data.dataset import Dataset
from funtree.errors import DataError, option, whole
from funtree.grow.cart import cart
from funtree.grow.cart_options import leaf_size
from funtree.grow.refit import refit
from funtree.grow.sums import node_stats, predicting
from funtree.grow.training import Training, training
from funtree.infer.evaluate import score
from funtree.kernels.histograms import FEATURE
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.pruning.by_size import BySize, cheapest_by_size
from funtree.pruning.optimal import Priced, prune
from funtree.routing.spans import Spans
from funtree.selection.scores import Scored, steps_of, validate
from funtree.small.ranks import (
    RankedRows,
    Separator,
    binned,
    class_weighted,
    leaf_cost_for,
    pooled_levels,
    ranked_rows,
    real_rows,
)
from funtree.small.search.moves import BestTree, LocalSearch, Vertex
from funtree.small.search.surrogate import Imitation, Teacher, imitation
from funtree.small.search.teacher import augmented, counts_errors, shrunk_means, voted
from funtree.stage import stage
from funtree.support.figures import counted
from funtree.support.numbers import Number, compact
from funtree.support.table import Table, aligned

_STEPS = {False: 5e8, True: 20e8}  # by whether it is taught
_CELLS = {False: 3e5, True: 12e5}  # larger tables get more steps, nearly in proportion


@final
@opens_older_pickles
@frozen(eq=False, repr=False)
class Sizes(Mapping[int, Tree]):
    """For each number from 1 to `max_leaves`, a tree of at most so many leaves.

    If they imitate a teacher, `held_back` has the places in the table of the rows that chose none
    of their questions or predictions. On those rows, `scores` are each tree's errors against the
    teacher, for `select`.
    """

    # Users pickle this, so it keeps its name and its module.
    _trees: tuple[Tree, ...]  # the last serves all larger sizes
    _max_leaves: int
    _agreements: tuple[float, ...] = ()  # one for each of the trees
    scores: Sequence[Scored] = ()
    held_back: tuple[int, ...] = ()

    def __iter__(self) -> Iterator[int]:
        return iter(range(1, self._max_leaves + 1))

    def __len__(self) -> int:
        return self._max_leaves

    def __getitem__(self, size: int) -> Tree:
        if size not in range(1, self._max_leaves + 1):
            raise KeyError(size)
        return self._trees[min(int(size), len(self._trees)) - 1]

    @property
    def agreement(self) -> Mapping[int, float]:
        """By size, the share of held-back rows that get the teacher's label, or for numbers R²."""
        if not (known := self._agreements):
            raise AttributeError("agreement is with a teacher, and search was given none")
        return MappingProxyType({size: known[min(size, len(known)) - 1] for size in self})

    def __repr__(self) -> str:
        if not self._agreements:
            return (
                f"<the best trees found, with {sorted(set(map(leaf_count, self._trees)))} leaves>"
            )
        measure = "agreement" if self[1].stats.task == "classification" else "R²"
        by_leaves = dict(zip(map(leaf_count, self._trees), self._agreements, strict=True))
        table = aligned({"leaves": size, measure: round(x, 4)} for size, x in by_leaves.items())
        return f"Against the teacher, on {counted(len(self.held_back), 'held-back row')}:\n{table}"


@stage
def search(
    data: Dataset,
    /,
    *,
    max_leaves: int = 32,
    taught: bool = True,
    min_leaf: Number = 1,
    seed: int = 0,
    teacher: Teacher | None = None,
) -> Sizes:
    """For each size up to `max_leaves`, the best tree found with at most so many leaves.

    Unlike `cart`, it does not just take the best split at each node. If `taught`, it first fits a
    random forest, which labels extra rows that are made up from `seed`. The search then fits both
    the real and the made-up rows. That does better on new rows, and worse on the training rows.
    Counts are of the real rows alone, and a leaf has at least `min_leaf` of them. Without an
    objective, both kinds of row vote on a leaf's class. Predicted numbers are shrunk towards the
    forest's. With `taught=False`, no tree has a higher training loss than the one of its size in
    `best_by_size(cart(data))`.

    To imitate another model, pass as `teacher` any function from a frame of rows to predictions. It
    takes the place of both the forest and the target. The trees then predict as it does, while
    their counts are still of the table's own targets. A fifth of the rows is held back, to measure
    the result's `agreement`.

    >>> from funtree import cart, dataset, loss
    >>> table = {"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "c": [0, 1, 1, 0, 0, 1, 0, 1]}
    >>> data = dataset(table | {"y": list("noon" * 2)})
    >>> int(loss(cart(data, max_depth=2))), int(loss(search(data, taught=False)[4]))
    (2, 0)
    """
    rows = training(data)
    if teacher is None and not objective_of(data).additive:
        raise DataError(
            f"search needs a loss that follows from sums over rows, unlike {data.objective}: use "
            + option("learner", "cart", python="best_by_size on the tree that cart grows")
        )
    if teacher is None and terms_objective(data.objective):
        raise DataError(
            f"search cannot lower the loss of {data.objective}: use "
            + option("learner", "cart", python="best_by_size on the tree that cart grows")
        )
    most, least = whole("max_leaves", max_leaves, least=1), leaf_size(min_leaf, len(rows))
    seed = whole("seed", seed, least=0)
    if taught not in (True, False):
        raise ValueError(f"taught must be True or False, not {taught!r}")
    best = partial(_best_trees, most=most, least=least, seed=seed if taught else None)
    if teacher is None:
        return Sizes(best(rows, None), most)
    parts = imitation(data, teacher, seed)
    return _surrogates(best(training(parts.kept), teacher), most, parts, data)


def _best_trees(
    rows: Training, teacher: Teacher | None, *, most: int, least: int, seed: int | None
) -> tuple[Tree, ...]:
    possible = max(1, min(most, len(rows) // least))
    greedy = greedy_sizes(cart(rows.data, max_depth=possible - 1, min_leaf=least), possible)
    if len(greedy) == 1:
        return (greedy[1],)
    found = _searched(rows, greedy[max(greedy)], possible, least, seed, teacher)
    return tuple(each.tree for each in (_no_worse(found, greedy) if seed is None else found))


def _surrogates(trees: Sequence[Tree], most: int, parts: Imitation, data: Dataset) -> Sizes:
    """Trees that learnt the teacher's answers, judged by those and then counted on the table."""
    recounted = cache(refit(data=data, keep_predictions=True))
    agreement = cache(score(data=parts.held))
    family = dict(enumerate(trees, 1))
    steps = steps_of(valmap(recounted, family))
    scores = zip(validate(family, parts.held), steps, strict=True)
    return Sizes(
        tuple(map(recounted, trees)),
        most,
        tuple(map(agreement, trees)),
        Table(evolve(each, step=step) for each, step in scores),
        tuple(parts.held_back.tolist()),
    )


def greedy_sizes(grown: Tree, max_leaves: int) -> BySize:
    """`best_by_size`, without a look at the many nodes that cost too little to matter.

    Splitting a node saves at most its cost. If each further leaf saves at least θ among the nodes
    that cost more than θ, then no leaf is better spent on one that costs less.
    """
    for power in range(1, 4):
        floor = error(grown.stats) / (max_leaves * 6**power)
        sizes = cheapest_by_size(_costlier_than(floor, grown), max_leaves, error)
        savings = [a - b for a, b in pairwise(map(sizes.cost, sizes))]
        if len(sizes) == max_leaves and min(savings, default=floor) >= floor:
            return sizes
    return cheapest_by_size(grown, max_leaves, error)


def _costlier_than(floor: Fraction, tree: Tree) -> Tree:
    """The tree without the splits of nodes that cost no more than this."""
    table, reached = tree_table(tree), [0]
    cheap = np.zeros(len(table), bool)
    for position in reached:
        cheap[position] = error(table.stats[position]) <= floor
        reached += [] if cheap[position] else table.children_of(position)
    return tree_from(table.collapsed(cheap))


def _searched(
    rows: Training,
    start: Tree,
    max_leaves: int,
    min_leaf: int,
    seed: int | None,
    teacher: Teacher | None,
) -> list[Priced]:
    """The best tree within each size, for as long as more leaves help. No seed means no teacher."""
    table, taught = ranked_rows(rows, pooled_levels(rows)), seed is not None
    sample = real_rows(table)
    sample = sample if seed is None else augmented(sample, table.rows, seed, teacher)
    bins = binned(class_weighted(sample, rows), rows)
    cost = leaf_cost_for(bins, rows, min_leaf)
    local = LocalSearch(bins, cost, max_leaves, start, partial(_in_ranks, table))
    subtrees = local.improve(_STEPS[taught] * max(1, bins.ranks.size / _CELLS[taught]) ** 0.8)
    trees = _as_trees(subtrees, _as_leaves(local, table.rows, taught), local, table)
    found = [trees[subtree] for subtree in local.root.by_size()]
    # A tree that lost splits which save nothing may serve a smaller size than it was meant for.
    latest = {leaf_count(each.tree): place for place, each in enumerate(found)}
    places = accumulate((latest.get(size + 1, 0) for size in range(len(found))), max)
    return [found[place] for place in places]


def _in_ranks(table: RankedRows, node: Binary) -> list[int]:
    """The cells of the `RankTest` that sends every value where this node does."""
    feature = table.rows.data.names.index(node.feature)
    column, examples = table.rows.data.features[feature], table.examples[feature]
    if is_nominal(column):
        sides = [child_index(node, cell) for cell in column.take(examples).cells()]
        return [feature, 0, node.default, *sides]

    def side(rank: int) -> int:
        return child_index(node, column.take(examples[[rank]]).cells()[0])

    return [feature, bisect_left(range(len(examples)), 1, key=side), node.default]


def _as_leaves(local: LocalSearch, rows: Training, taught: bool) -> dict[Vertex, Priced]:
    """Each vertex of the best trees as a leaf, with the exact stats of its real rows.

    Where a teacher has a say in the labels, losses are those of its rows too, in their own unit.
    """
    vertices, sets = list(local.rows), list(local.rows.values())
    real = [own[: own.searchsorted(len(rows))] for own in sets]
    spans = Spans.between(np.concatenate(real), np.cumsum([0, *map(len, real)]))
    own_stats: list[Any] = list(node_stats(rows, spans))
    stats, losses = own_stats, [compact(error(own)) for own in own_stats]
    if taught and counts_errors(rows):
        stats, losses = map(list, zip(*map(voted, own_stats, map(local.sums, sets)), strict=True))
    elif taught and isinstance(rows.data.target, Numbers):
        made_up = [local.sums(own[own >= len(rows)]) for own in sets]
        stats = predicting(own_stats, shrunk_means(own_stats, made_up, rows), rows, spans)
    stats[0] = own_stats[0]  # the root keeps its own prediction
    return dict(zip(vertices, map(Priced, map(Leaf, stats), losses), strict=True))


def _as_trees(
    subtrees: Sequence[BestTree], leaves: Mapping[Vertex, Priced], local: LocalSearch,
    table: RankedRows,
) -> dict[BestTree, Priced]:  # fmt: skip
    """Each subtree with real questions, less the splits that save nothing."""

    @cache
    def separator(feature: int, left: Vertex, right: Vertex) -> Separator:
        heavier = int(leaves[right].tree.stats.n > leaves[left].tree.stats.n)
        ranks, rows = local.table.ranks[feature], local.rows
        return table.separator(feature, ranks.take(rows[left]), ranks.take(rows[right]), heavier)

    made: dict[BestTree, Priced] = {}
    for subtree in sorted(subtrees, key=lambda each: each.vertex.key):  # fewest rows first
        made[subtree] = leaf = leaves[subtree.vertex]
        below = [made[child] for child in subtree.children]
        if below and (loss := below[0].loss + below[1].loss) < leaf.loss:
            edge = subtree.edge
            test, default, swapped = separator(int(edge.test[FEATURE]), edge.left, edge.right)
            left, right = (each.tree for each in (reversed(below) if swapped else below))
            made[subtree] = Priced(Binary(leaf.tree.stats, test, left, right, default), loss)
    return made


def _no_worse(found: list[Priced], greedy: BySize) -> list[Priced]:
    """The search weighs impurity too, so a greedy or a smaller tree may yet lose less."""
    kept = found[:1]
    for size in range(2, max(len(found), len(greedy)) + 1):
        best = min(found[min(size, len(found)) - 1], kept[-1], key=lambda each: each.loss)
        if size in greedy and greedy.cost(size) < best.loss:
            best = Priced(prune(greedy[size], alpha=0), greedy.cost(size))
        kept.append(best)
    return kept
