"""What a builder's tree must satisfy, given its data."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

from funtree.core.nodes import Leaf, Tree, nodes
from funtree.core.stats import Counts, Moments, Stats, combined
from funtree.core.walk import walk
from funtree.data.dataset import Dataset
from funtree.infer.rules import rules
from funtree.laws.trees import additive, exclusive_and_complete
from funtree.laws.violation import Violation, spell_stats
from funtree.routing.router import reach
from funtree.support.numbers import exact


def of_builder(data: Dataset, tree: object) -> Violation | None:
    """The first law that a tree grown on this data breaks."""
    if not isinstance(tree, Tree):
        return Violation("builder", f"the result is {type(tree).__name__}, not a tree", tree)
    return additive(tree) or exclusive_and_complete(rules(tree)) or _faithful(tree, data)


def _faithful(tree: Tree, data: Dataset) -> Violation | None:
    """The root holds all the rows, and each leaf those that reach it.

    Leaves are excused if cells are missing, since C4.5 shares such rows among its branches.
    """
    rows = _row_stats(data)
    expected: dict[int, list[Stats]] = {0: [stats for stats in rows if stats]}
    if not any(None in column.cells() for column in data.features):
        arrivals: defaultdict[int, list[Stats]] = defaultdict(list)
        for position, stats in zip(reach(tree, data).tolist(), rows, strict=True):
            arrivals[position] += [stats] if stats else []
        expected |= {i: arrivals[i] for i, node in enumerate(nodes(tree)) if isinstance(node, Leaf)}
    for position, (address, node) in enumerate(walk(tree)):
        if position in expected and _content([node.stats]) != _content(expected[position]):
            found = spell_stats(combined(expected[position])) if expected[position] else "nothing"
            where = f"the leaf at {address}" if address else "the root"
            message = f"{where} holds {spell_stats(node.stats)}, but its rows come to {found}"
            return Violation("faithful", message, address)
    return None


def _row_stats(data: Dataset) -> list[Stats | None]:
    """Each row's own stats; `None` for a row of no weight."""
    targets = data.target.cells()
    weights = map(exact, data.weights.cells() if data.weights else [1] * len(data))
    labels = tuple(sorted(set(targets)))

    def own(target: Any, weight: Fraction) -> Stats:
        if data.task == "classification":
            return Counts(labels, [weight * (label == target) for label in labels])
        return Moments(weight, weight * exact(target), weight * exact(target) ** 2)

    return [own(y, w) if w else None for y, w in zip(targets, weights, strict=True)]


def _content(parts: list[Stats]) -> object:
    """The sum of some stats, in a form that ignores labels with no weight."""
    if not any(part.n for part in parts):
        return {}
    total = combined(parts).bare
    if isinstance(total, Moments):
        return total
    return {label: mass for label, mass in zip(total.labels, total.mass, strict=True) if mass}
