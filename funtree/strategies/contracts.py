"""What a builder's trees must satisfy given their data, and a pruner's given what it was asked.

Sums and losses are worked out a row at a time, in fractions, by no code of a builder or pruner.
"""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, cast

import numpy as np

from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Moments, Stats, combined
from funtree.core.sums import Sums
from funtree.core.tree_table import Address
from funtree.core.verdicts import Verdict
from funtree.core.walk import is_pruning_of, leaf_count, walk
from funtree.core.wording import format_stats
from funtree.costs import Cost, exactly, traits
from funtree.data.dataset import Dataset
from funtree.grow.builders import trees_built
from funtree.infer.holdout import holdout
from funtree.infer.losses import visits
from funtree.infer.rules import rules
from funtree.laws.paths import envelope, least_costs, monotone, nested, optimal
from funtree.laws.trees import Violation, additive, exclusive_and_complete
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.pruning.path import Step
from funtree.pruning.penalised import Penalty
from funtree.routing.router import complete_columns, reach
from funtree.support.numbers import Number, exact


def of_builder(data: Dataset, result: object) -> Violation | None:
    """The first law broken by any tree that a builder gave for this data."""
    try:
        built = trees_built(result)
    except ValueError:
        return _no_tree("builder", result)
    # Every tree of a family is checked, even one that is no larger than the one before.
    trees: Iterable[Any] = result.values() if isinstance(result, Mapping) else [built]
    faults = (
        additive(tree)
        or exclusive_and_complete(rules(tree))
        or _under_objective(tree, data)
        or _faithful(tree, data)
        for tree in trees
    )
    return next(filter(None, faults), None)


def _under_objective(tree: TreeOrModel, data: Dataset) -> Violation | None:
    """Each node that has rows is judged by the table's objective, if it has one."""
    for address, node in walk(tree_of(tree)) if data.objective else ():
        if node.stats.n and node.stats.objective != data.objective:
            where = f"the node at {address}" if address else "the root"
            own = node.stats.objective
            found = "one with other totals" if str(own) == str(data.objective) else own or "none"
            message = f"the table's objective is {data.objective}, but {where} has {found}"
            return Violation("objective", message, address)
    return None


def _faithful(tree: TreeOrModel, data: Dataset) -> Violation | None:
    """The root holds all the rows, and each leaf those that reach it.

    Leaves are excused if cells are missing, since C4.5 shares such rows among its branches.
    """
    data = data.under(terms_objective(tree_of(tree).stats.objective))
    rows, places = _row_stats(data), list(walk(tree_of(tree)))
    expected: dict[int, list[Stats]] = {}
    if not any(None in column.cells() for column in data.features):
        expected = {position: [] for position, (_, node) in enumerate(places) if not node.children}
        for position, stats in zip(reach(tree, data).tolist(), rows, strict=True):
            expected[position] += [stats] if stats else []
    expected[0] = [stats for stats in rows if stats]
    for position, own in sorted(expected.items()):
        address, node = places[position]
        if _content([node.stats]) != _content(own):
            found = format_stats(combined(own)) if own else "nothing"
            where = f"the leaf at {address}" if address else "the root"
            message = f"{where} holds {format_stats(node.stats)}, but its rows come to {found}"
            return Violation("faithful", message, address)
    return None


def _row_stats(data: Dataset) -> list[Stats | None]:
    """Each row's own stats; `None` for a row of no weight."""
    labels = tuple(sorted(set(data.target.cells())))
    if objective := terms_objective(data.objective):
        rows = zip(data.terms(objective).T.tolist(), _targets_and_weights(data), strict=True)
        return [Sums(w, [w * exact(t) for t in terms]) if w else None for terms, (_, w) in rows]

    if actions := objective_of(data).actions:
        rewards, unit = data.rewards()
        pairs = zip(rewards.tolist(), _targets_and_weights(data), strict=True)
        totals = ((w, [w * reward / unit for reward in row]) for row, (_, w) in pairs)
        return [Rewards(actions, w, own, max(own)) if w else None for w, own in totals]

    def own(target: Any, weight: Fraction) -> Stats:
        if data.task == "classification":
            return Counts(labels, [weight * (label == target) for label in labels])
        return Moments(weight, weight * exact(target), weight * exact(target) ** 2)

    return [own(y, w) if w else None for y, w in _targets_and_weights(data)]


def _content(parts: list[Stats]) -> object:
    """The sum of some stats, in a form that ignores labels with no weight."""
    if not any(part.n for part in parts):
        return {}
    total = combined(parts).bare
    if not isinstance(total, Counts):
        return total
    return {label: mass for label, mass in zip(total.labels, total.mass, strict=True) if mass}


class Request(NamedTuple):
    """A pruner's tree, and those of its options that the laws understand."""

    tree: TreeOrModel
    cost: Cost
    alpha: Number | None = None
    data: Dataset | None = None
    max_leaves: int | None = None
    penalty: Penalty | None = None


def of_pruner(asked: Request, result: object, *, best: bool) -> Violation | None:
    """The first law broken by a pruner's tree, its path, or its collection of trees."""
    if isinstance(result, TreeOrModel):
        parts: list[Any] = [result]
    elif isinstance(result, Iterable) and not isinstance(result, str):
        parts = list(result.values() if isinstance(result, Mapping) else result)
    else:
        return _no_tree("pruner", result)
    if not parts:
        return Violation("pruner", "the result holds no tree", result)
    if all(isinstance(part, Step) for part in parts):
        return _of_path(asked, parts)
    if fault := next(filter(None, (_of_tree(asked, part) for part in parts)), None):
        return fault
    if isinstance(result, Mapping) and asked.max_leaves is not None:
        faults = _by_size_faults(asked, result, best=best)
    else:
        faults = _minimiser_faults(asked, parts) if best else iter(())
    return next(faults, None)


def _no_tree(law: str, result: object) -> Violation:
    return Violation(law, f"the result is {type(result).__name__}, not a tree", result)


def _of_path(asked: Request, steps: list[Step]) -> Violation | None:
    if tree_of(steps[0].tree) != tree_of(asked.tree):
        return Violation("pruner", "T0 is not the tree that was given", 0)
    fault = nested(steps) if asked.penalty is None else None
    return fault or monotone(steps) or optimal(steps, cost=asked.cost, penalty=asked.penalty)


def _of_tree(asked: Request, small: object) -> Violation | None:
    if not isinstance(small, TreeOrModel):
        return _no_tree("pruner", small)
    if fault := additive(small):
        return fault
    if not is_pruning_of(small, asked.tree):
        return Violation("pruning", "the result is not a pruning of the tree that was given", small)
    if _loses_its_table(asked.tree, small):
        return Violation("model", "the result lacks the schema or fillers that it was given", small)
    if asked.max_leaves is not None and (size := leaf_count(small)) > asked.max_leaves:
        message = f"the result has {size} leaves, though max_leaves is {asked.max_leaves}"
        return Violation("size", message, asked.max_leaves)
    return None


def _loses_its_table(given: TreeOrModel, small: TreeOrModel) -> bool:
    are_models = isinstance(given, Model) and isinstance(small, Model)
    return are_models and small != cast("Model", given).with_tree(tree_of(small))


def _minimiser_faults(asked: Request, results: Iterable[TreeOrModel]) -> Iterator[Violation]:
    """No pruning may lose less, or as little with fewer leaves; within `max_leaves` it may tie."""
    if asked.alpha is None and asked.data is None and asked.max_leaves is None:
        raise ValueError("optimal=True needs a pruner that takes alpha, data or max_leaves")
    tree, alpha, as_leaf = tree_of(asked.tree), exact(asked.alpha or 0), _costs_as_leaf(asked)
    if asked.data is None and asked.max_leaves is None:
        costs = {piece.leaves: piece.cost for piece in envelope(tree, exactly(asked.cost))}
    else:
        costs = _least_by_size(asked, as_leaf)
    least, fewest = min((cost + alpha * size, size) for size, cost in costs.items())
    tolerance = leaf_count(tree) * traits(asked.cost).tolerance(tree.stats)
    ties_pass = asked.alpha is None and asked.max_leaves is not None
    for small in results:
        size = leaf_count(small)
        loss = _cost_of(small, as_leaf) + alpha * size
        if loss > least + tolerance or (size > fewest and not ties_pass):
            where = "" if asked.alpha is None else f"at alpha {alpha} "
            rows = "" if asked.data is None else " on the data"
            message = (
                f"{where}the result's loss{rows} is {loss} with leaves = {size}, "
                f"and another pruning's is {least} with leaves = {fewest}"
            )
            yield Violation("optimal", message, small if asked.alpha is None else alpha)


def _by_size_faults(
    asked: Request, trees: Mapping[Any, TreeOrModel], *, best: bool
) -> Iterator[Violation]:
    """Each key is its tree's leaf count. The best result has the cheapest tree of every size."""
    for key, small in trees.items():
        if (size := leaf_count(small)) != key:
            yield Violation("size", f"the tree under the key {key!r} has {size} leaves", key)
    if not best:
        return
    as_leaf = _costs_as_leaf(asked)
    for size, least in sorted(_least_by_size(asked, as_leaf).items()):
        if size not in trees:
            yield Violation("optimal", f"the result lacks a pruning with leaves = {size}", size)
        elif (cost := _cost_of(trees[size], as_leaf)) > least:
            message = f"with leaves = {size} the result costs {cost}, and another pruning {least}"
            yield Violation("optimal", message, size)


def _costs_as_leaf(asked: Request) -> dict[Address, Fraction]:
    """What each node loses as a leaf: its cost, or else its loss on the rows that pass it."""
    places = list(walk(tree_of(asked.tree)))
    if asked.data is None:
        return {address: exactly(asked.cost)(node.stats) for address, node in places}
    nodes, costs = dict(places), {address: Fraction(0) for address, _ in places}
    objective = holdout([asked.tree], asked.data).objective
    if objective.term_loss:  # whose loss does not follow from a row's target alone
        return _scored_as_leaves(asked.tree, asked.data, list(costs))
    cells = {name: c.cells() for name, c in complete_columns(asked.tree, asked.data)[1].items()}
    rows = zip(reach(asked.tree, asked.data), _targets_and_weights(asked.data), strict=True)
    for row, (position, (y, weight)) in enumerate(rows):
        leaf, _ = places[position]
        for address in (leaf[:depth] for depth in range(len(leaf) + 1)):
            if equation := (stats := nodes[address].stats).equation:
                stats = stats.with_verdict(Verdict(equation({f: cells[f][row] for f in cells})))
            costs[address] += weight * _row_loss(objective, stats, y)
    return costs


def _scored_as_leaves(
    tree: TreeOrModel, data: Dataset, addresses: list[Address]
) -> dict[Address, Fraction]:
    held, everywhere = holdout([tree], data), np.arange(len(addresses))
    rows = held.in_memory()
    found = visits(tree, everywhere, rows, reach(tree, rows.data))
    (losses,), _ = found.sums()
    unit = held.census.unit / 2**-losses.finest
    costs = dict(zip(found.nodes.tolist(), losses.integers(losses.finest), strict=True))
    return {address: costs.get(place, 0) * unit for place, address in enumerate(addresses)}


def _row_loss(objective: Any, node: Stats, truth: Any) -> Fraction:
    """What one row loses by a node's prediction. An irrational loss is defined as its float."""
    if node.task == "classification":
        return exact(objective.prices([truth], node)[0])
    if objective.degree is None:
        return Fraction(objective.losses(np.array([truth]), np.array([node.prediction]))[0])
    (loss,), denominator = objective.exact_losses(np.array([exact(truth) - node.estimate]))
    return Fraction(loss, denominator)


def _cost_of(small: TreeOrModel, as_leaf: Mapping[Address, Fraction]) -> Fraction:
    leaves = (address for address, node in walk(tree_of(small)) if not node.children)
    return sum((as_leaf[address] for address in leaves), Fraction(0))


def _least_by_size(asked: Request, as_leaf: Mapping[Address, Fraction]) -> dict[int, Fraction]:
    upwards = reversed(list(as_leaf.values()))  # a fold meets the last node first
    costs = least_costs(tree_of(asked.tree), lambda _: next(upwards))
    return {size: cost for size, cost in costs.items() if size <= (asked.max_leaves or size)}


def _targets_and_weights(data: Dataset) -> Iterator[tuple[Any, Fraction]]:
    weights = data.weights.cells() if data.weights else [1] * len(data)
    return zip(data.target.cells(), map(exact, weights), strict=True)
