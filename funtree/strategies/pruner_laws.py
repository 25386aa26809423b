"""What a pruner's result must satisfy, given what it was asked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from funtree.core.nodes import Tree
from funtree.core.stats import Counts
from funtree.core.tree_table import Address
from funtree.core.walk import leaf_count, walk
from funtree.costs import Cost, exactly, traits
from funtree.data.dataset import Dataset
from funtree.laws.paths import envelope, least_costs, monotone, nested, optimal
from funtree.laws.trees import additive
from funtree.laws.violation import Violation
from funtree.pruning.path import Step
from funtree.pruning.penalised import Penalty
from funtree.routing.router import reach
from funtree.support.numbers import Number, exact
from funtree.verify.equivalence import is_pruning_of


class Request(NamedTuple):
    """A pruner's tree, and those of its options that the laws understand."""

    tree: Tree
    cost: Cost
    alpha: Number | None = None
    data: Dataset | None = None
    max_leaves: int | None = None
    penalty: Penalty | None = None


def of_pruner(asked: Request, result: object, *, best: bool) -> Violation | None:
    """The first law broken by a pruner's tree, its path, or its collection of trees."""
    if isinstance(result, Tree):
        parts: list[Any] = [result]
    elif isinstance(result, Iterable) and not isinstance(result, str):
        parts = list(result.values() if isinstance(result, Mapping) else result)
    else:
        return _no_tree(result)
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


def _no_tree(result: object) -> Violation:
    return Violation("pruner", f"the result is {type(result).__name__}, not a tree", result)


def _of_path(asked: Request, steps: list[Step]) -> Violation | None:
    if steps[0].tree != asked.tree:
        return Violation("pruner", "T0 is not the tree that was given", 0)
    fault = nested(steps) if asked.penalty is None else None
    return fault or monotone(steps) or optimal(steps, cost=asked.cost, penalty=asked.penalty)


def _of_tree(asked: Request, small: object) -> Violation | None:
    if not isinstance(small, Tree):
        return _no_tree(small)
    if fault := additive(small):
        return fault
    if not is_pruning_of(small, asked.tree):
        return Violation("pruning", "the result is not a pruning of the tree that was given", small)
    if asked.max_leaves is not None and (size := leaf_count(small)) > asked.max_leaves:
        message = f"the result has {size} leaves, though max_leaves is {asked.max_leaves}"
        return Violation("size", message, asked.max_leaves)
    return None


def _minimiser_faults(asked: Request, results: Iterable[Tree]) -> Iterator[Violation]:
    """No pruning may lose less, or as little with fewer leaves; within `max_leaves` it may tie."""
    if asked.alpha is None and asked.data is None and asked.max_leaves is None:
        raise ValueError("optimal=True needs a pruner that takes alpha, data or max_leaves")
    alpha, price = exact(asked.alpha or 0), _pricing(asked)
    if asked.data is None and asked.max_leaves is None:
        costs = {piece.leaves: piece.cost for piece in envelope(asked.tree, exactly(asked.cost))}
    else:
        costs = _within_budget(asked, price)
    least, fewest = min((cost + alpha * size, size) for size, cost in costs.items())
    doubt = leaf_count(asked.tree) * traits(asked.cost).tolerance(asked.tree.stats)
    ties_pass = asked.alpha is None and asked.max_leaves is not None
    for small in results:
        size = leaf_count(small)
        loss = _cost_of(small, price) + alpha * size
        if loss > least + doubt or (size > fewest and not ties_pass):
            where = "" if asked.alpha is None else f"at alpha {alpha} "
            rows = "" if asked.data is None else " on the data"
            message = (
                f"{where}the result's loss{rows} is {loss} with leaves = {size}, "
                f"and another pruning's is {least} with leaves = {fewest}"
            )
            yield Violation("optimal", message, small if asked.alpha is None else alpha)


def _by_size_faults(
    asked: Request, trees: Mapping[Any, Tree], *, best: bool
) -> Iterator[Violation]:
    """Each key is its tree's leaf count. The best result has the cheapest tree of every size."""
    for key, small in trees.items():
        if (size := leaf_count(small)) != key:
            yield Violation("size", f"the tree under the key {key!r} has {size} leaves", key)
    if not best:
        return
    price = _pricing(asked)
    for size, least in sorted(_within_budget(asked, price).items()):
        if size not in trees:
            yield Violation("optimal", f"the result lacks a pruning with leaves = {size}", size)
        elif (cost := _cost_of(trees[size], price)) > least:
            message = f"with leaves = {size} the result costs {cost}, and another pruning {least}"
            yield Violation("optimal", message, size)


Pricing = Callable[[Address, Tree], Fraction]  # what the node at an address loses as a leaf


def _pricing(asked: Request) -> Pricing:
    """The cost, or else the error on the data: each row is charged to every node on its way."""
    if asked.data is None:
        cost = exactly(asked.cost)
        return lambda _, node: cost(node.stats)
    data, addresses = asked.data, [address for address, _ in walk(asked.tree)]
    weights = map(exact, data.weights.cells() if data.weights else [1] * len(data))
    passing: defaultdict[Address, list[tuple[Any, Fraction]]] = defaultdict(list)
    for end, y, weight in zip(reach(asked.tree, data), data.target.cells(), weights, strict=True):
        for depth in range(len(addresses[end]) + 1):
            passing[addresses[end][:depth]].append((y, weight))

    def miss(node: Tree, y: Any) -> Fraction:
        if isinstance(node.stats, Counts):
            return Fraction(y != node.stats.prediction)
        return (exact(y) - node.stats.estimate) ** 2

    return lambda address, node: sum((w * miss(node, y) for y, w in passing[address]), Fraction(0))


def _cost_of(small: Tree, price: Pricing) -> Fraction:
    return sum((price(*place) for place in walk(small) if not place[1].children), Fraction(0))


def _within_budget(asked: Request, price: Pricing) -> dict[int, Fraction]:
    as_leaf = [price(*place) for place in walk(asked.tree)]
    costs = least_costs(asked.tree, lambda _: as_leaf.pop())  # a fold meets the last node first
    return {size: cost for size, cost in costs.items() if size <= (asked.max_leaves or size)}
