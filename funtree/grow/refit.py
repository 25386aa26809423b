"""New rows on a tree that is already grown: counted on its questions, or grown on at one node.

Stats add up only over the same labels, so the tree and the rows are first given the labels of both.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.labels import all_labels, for_table, with_labels
from funtree.core.model import Model, TreeOrModel, fillers_of, lifted, schema_of, tree_of
from funtree.core.nodes import Leaf, Tree, tree_from, tree_table
from funtree.core.rewards import no_rewards
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.sums import Sums
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Objective, Verdict
from funtree.core.walk import graft, subtree_at
from funtree.data.auxiliary import check_actions
from funtree.data.columns import MISSING, Categories
from funtree.data.dataset import Dataset, Stored, check_dataset
from funtree.data.rows import check_labels, check_task, label_places
from funtree.data.sources import find_columns
from funtree.data.weighting import weighed_for
from funtree.errors import TreeError
from funtree.grow.builders import Built, tree_built
from funtree.grow.cart import cart
from funtree.grow.model import table_for, widened
from funtree.grow.regressions import with_equations_of
from funtree.grow.sums import RowsOfNodes, node_stats
from funtree.grow.totals import completed
from funtree.grow.training import training, without_zero_weights
from funtree.objectives import linear
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.routing.router import complete_columns, reach
from funtree.routing.spans import Spans
from funtree.stage import stage


@stage
def stats_of(data: Dataset | Stored, /) -> Stats:
    """The exact stats of all the rows: what a leaf that held them would know.

    >>> from funtree import dataset
    >>> stats_of(dataset({"x": [1, 2, 4], "y": ["a", "b", "b"]}))
    Counts(labels=('a', 'b'), mass=(1, 2))
    """
    if isinstance(data, Stored):
        return data.stats()
    if not len(without_zero_weights(data)):
        if actions := objective_of(data).actions:
            return no_rewards(actions)
        if isinstance(data.target, Categories):
            return Counts(data.target.levels, [0] * len(data.target.levels))
        if objective := terms_objective(data.objective):
            return Sums(0, [0] * len(data.terms(objective)))
        return Moments(0, 0, 0)
    rows = training(data)
    root = TreeTable([0], node_stats(rows, Spans.of_all(len(rows))), [], [])
    return completed(root, rows).stats[0]


@lifted(Model.with_tree, sees_model=True, prepare=widened)
def refit(tree: TreeOrModel, /, data: Dataset | Stored, *, keep_predictions: bool = False) -> Tree:
    """The same splits, with each node's counts and prediction taken from these rows.

    A node that no row reaches predicts as its parent does. With `keep_predictions`, only the counts
    change, which is how to count rows on a written or combined tree. The labels are those of the
    tree and of the data together. The objective is the data's, or else the tree's.

    A Model weighs the rows as its own table was weighed, and fills in their missing values. Its
    schema widens to include their categories and ranges.
    """
    data = weighed_for(tree, data)
    if isinstance(data, Stored):
        return data.refit(tree, keep_predictions=keep_predictions)
    check_dataset(data)
    common, data = in_common(tree_of(tree), data)
    has_equations = tree_table(common).has_equations  # which a root made by hand may not show
    data = data.under(common.stats.objective or (linear() if has_equations else None))
    rows = rows_of_nodes(tree, data)
    if objective_of(data).fits_equations:
        rows = rows._replace(rows=evolve(rows.rows, data=_as_equations_read(tree, data)))
    counted = completed(tree_table(common).with_stats(node_stats(*rows)), rows.rows).stats
    return restated(common, counted, objective_of(data), rows, keep_predictions)


def rows_of_nodes(tree: TreeOrModel, data: Dataset) -> RowsOfNodes:
    """The rows that reach each node of a tree."""
    rows, table = training(data), tree_table(tree_of(tree))
    runs = np.stack([np.arange(len(table)), table.ends])
    return RowsOfNodes(rows, Spans.of(reach(tree, data)[rows.source], runs))


def _as_equations_read(tree: TreeOrModel, data: Dataset) -> Dataset:
    """The table with its features as the tree reads them. A Model keeps to those that it knows."""
    known, asked = schema_of(tree), complete_columns(tree, data)[1]
    own = table_for(tree, data) if isinstance(tree, Model) else data
    taken = find_columns(asked, own.names, known).values()
    others = [c for c in own.features if c.name not in taken]
    if isinstance(tree, Model):
        others = [c for c in others if c.name in known and c.kind == known[c.name].kind]
    places = {name: place for place, name in enumerate(own.names)}
    features = sorted([*asked.values(), *others], key=lambda c: places.get(c.name, -1))
    return evolve(data, features=tuple(features))


def restated(
    tree: Tree, counted: Sequence[Stats], objective: Any, rows: RowsOfNodes | None, keep: bool
) -> Tree:
    """The tree with new stats, which are already judged. An objective on numbers reads `rows`."""
    table = tree_table(tree)
    kept = counted = list(counted)
    if keep and table.has_equations:
        if not objective.fits_equations or rows is None:
            raise TreeError("equations are kept only under objectives.linear, on rows in memory")
        kept = list(with_equations_of(table.stats, counted, objective, *rows))
    elif keep and objective.task == "regression":
        kept = objective.predicting(counted, table.stats.numbers().tolist(), rows)
    olds = table.stats if keep else counted  # they are read only to be kept
    stats: list[Stats] = []
    for old, new, same, parent, arity in zip(
        olds, counted, kept, table.parents.tolist(), table.arities.tolist(), strict=True
    ):
        # The inner nodes of a policy never had a prediction of their own.
        if keep and (old.n or not arity):
            stats.append(_predicting_as(old, same, objective.recorded))
        else:
            stats.append(new if new.n else stats[parent].emptied())
    return tree_from(table.with_stats(stats))


def _predicting_as(old: Stats, new: Stats, objective: Objective | None) -> Stats:
    if new.task == "regression" and new.n:
        return new
    stated = None
    if isinstance(old, Counts) and isinstance(new, Counts):
        stated = old.shares if old.n and not new.n else old.verdict.shares if old.verdict else None
    return new.with_verdict(Verdict(old.prediction, stated, objective, equation=old.equation))


@lifted(Model.with_tree, sees_model=True, prepare=widened)
def regrow(
    tree: TreeOrModel,
    /,
    data: Dataset,
    *,
    at: Sequence[int] = (),
    grow: Callable[[Dataset], Built] = cart,
) -> Tree:
    """The tree with one node grown afresh by the builder `grow`, on the rows that reach it.

    `at` is the node's address, a tuple of child indices. Its ancestors' stats are updated. If no
    row reaches it, it becomes a leaf that predicts as its parent. If `grow` gives a tree for each
    size, the largest is taken. Below the root, the rows are judged by the tree's own objective and
    class weights. A Model treats the rows as in `refit`.
    """
    subtree_at(tree_of(tree), at)
    check_dataset(data)
    if isinstance(tree, Model):
        data = table_for(tree, weighed_for(tree, data))
    common, data = in_common(tree_of(tree), data)
    data = _judged_as(common.stats, data) if at else data.under(common.stats.objective)
    table, position = tree_table(common), 0
    for index in at:
        position = table.children_of(position)[index]
    reached = reach(tree, data)
    rows = data.part((position <= reached) & (reached < table.ends[position]))
    if at and not len(without_zero_weights(rows)):
        return graft(common, at, Leaf(subtree_at(common, at[:-1]).stats.emptied()))
    if fillers_of(grown := tree_built(grow(rows), "grow")):
        raise TreeError("grow gave a Model with fillers, which cannot serve just one node's rows")
    return graft(common, at, tree_of(grown))


def _judged_as(root: Stats, data: Dataset) -> Dataset:
    """Rows that join a tree's own: under its very objective, unless they have a different one.

    An objective such as `balanced` holds figures of the table that it was settled on.
    """
    if data.objective == root.objective:  # and a loaded tree's would lack its user's functions
        return data
    alike = evolve(data, objective=None).under(root.objective).objective
    return evolve(data, objective=root.objective) if data.objective in (None, alike) else data


def in_common(tree: Tree, data: Dataset, *, is_block: bool = False) -> tuple[Tree, Dataset]:
    """The tree and the table over one set of labels, written as the tree writes them.

    Labels that the tree never saw are noted, but not in a block of a table that is judged whole.
    """
    if (objective := objective_of(data)).actions:
        check_actions(tree.stats, objective)
        return tree, data
    if tree.stats.task == "classification" and isinstance(data.target, Categories):
        own, target = tree.stats.labels, data.target
        if own == target.levels:
            return tree, data
        rows = np.bincount(target.codes, minlength=len(target.levels))
        if not is_block:
            check_labels(target, rows, tree.stats)
        places = label_places(target, own).tolist()
        pairs = zip(target.levels, places, strict=True)
        names = [level if place == MISSING else own[place] for level, place in pairs]
        labels = all_labels(own, compress(names, rows))
        index = {label: i for i, label in enumerate(labels)}
        recode = np.array([index.get(name, MISSING) for name in names], dtype=np.int32)
        relabelled = Categories(target.name, recode[target.codes], labels)
        return with_labels(tree, labels), evolve(data, target=relabelled)
    check_task(tree := for_table(tree, data), data)
    return tree, data
