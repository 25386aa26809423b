"""Path-dependent Shapley values: how much of a row's prediction each feature accounts for.

`by_definition` says what they are, and `kernels/shapley` gets the same for a whole table at once.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb, fsum
from typing import Any, final

import numpy as np
from attrs import cmp_using, field, frozen

from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf, Tree, tree_table
from funtree.core.route import child_index
from funtree.core.schema import implied_schema
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.core.walk import fold
from funtree.core.wording import format_value
from funtree.data.columns import Column, sealed
from funtree.data.labels import label_meant
from funtree.errors import TreeError, option
from funtree.infer.blend import population_mixing
from funtree.infer.predict import Routed, proportions, reached
from funtree.kernels.shapley import Game, credit
from funtree.objectives.plain import objective_of
from funtree.routing.layout import Floats, layout_of
from funtree.routing.router import Blocks, share_out
from funtree.stage import stage
from funtree.support.figures import counted, figure
from funtree.support.jit import runner

_LANES = 128  # rows that are worked on together
_SCRATCH = 1 << 22  # the most nodes × lanes
_LARGEST = 1e300
_ROUNDING = 1e-13  # of the amounts that a value is worked out from


def by_definition(tree: Tree, row: Mapping[str, Value]) -> dict[str, float]:
    """The values of a regression tree: what each feature adds, on average, to a set of the others.

    >>> from funtree import cart, dataset
    >>> both = cart(dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0.5, 0.5, 0.5, 8.5]}))
    >>> by_definition(both, {"a": 1, "b": 0})
    {'a': 1.0, 'b': -3.0}
    """
    features = list(implied_schema(tree))

    def expected(*known: str) -> float:
        def outcome(node: Tree, below: Sequence[float]) -> float:
            if isinstance(node, Leaf):
                return float(node.stats.prediction)
            if node.feature in known:
                return below[child_index(node, row[node.feature])]
            return float(np.dot(proportions([child.stats.n for child in node.children]), below))

        return fold(tree, outcome)

    def value(feature: str) -> float:
        others = [name for name in features if name != feature]
        return fsum(
            (expected(feature, *known) - expected(*known)) / comb(len(others), size)
            for size in range(len(features))
            for known in combinations(others, size)
        ) / len(features)

    return {feature: value(feature) for feature in features}


@final
@frozen(repr=False)
class Contributions:
    """Shapley values: `values` has a row for each row, and a column for each of `features`.

    `base` plus a row's values is its prediction, or its probability of `label`. `quantity` says
    which in words, and `columns` holds each feature's cells as they came.
    """

    base: float
    features: tuple[str, ...]
    values: Floats = field(converter=sealed, eq=cmp_using(eq=np.array_equal), hash=False)
    label: Value
    quantity: str = field(eq=False)
    columns: tuple[Column, ...] = field(eq=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Go through the constructor, so that a copy's values are read-only too."""
        return Contributions, tuple(getattr(self, name) for name in self.__match_args__)

    def __repr__(self) -> str:
        return (
            f"<Contributions of {list(self.features)} to the {self.quantity} "
            f"in {counted(len(self.values), 'row')}, from a base of {figure(self.base)}>"
        )


@stage
def shapley(
    tree: TreeOrModel, rows: Any, *, label: Value = None, decision: bool = False
) -> Contributions:
    """The exact Shapley value, in each row, of each feature that the tree asks about.

    They add up, with the base, to `predict`, or to `proba` of `label`: by default the second of
    two. With `decision`, and for a policy tree, they add up to 1 if that label is predicted, and
    else to 0. A feature that is left out sends a row down every branch, in proportion to the tree's
    counts.

    >>> from funtree import cart, dataset
    >>> both = cart(dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0.5, 0.5, 0.5, 8.5]}))
    >>> found = shapley(both, {"a": [1, 1], "b": [0, 1]})
    >>> found.base, found.features, found.values.tolist()
    (2.5, ('a', 'b'), [[1.0, -3.0], [3.0, 3.0]])
    """
    ready, found = explainer(tree, label, decision), reached(tree, rows)
    values = ready.values(found)
    copies = tuple(found.columns[name].take(np.arange(len(values))) for name in ready.features)
    return Contributions(ready.base, ready.features, values, ready.label, ready.quantity, copies)


@final
@frozen(eq=False)
class Explainer:
    """All the work that depends on the tree and the label alone. Outcomes are less the `base`."""

    table: TreeTable
    label: Value
    quantity: str
    base: float
    spread: float  # the outcomes' mean distance from the base
    features: tuple[str, ...]
    asked: Positions  # for each node, the place among those of its parent's feature
    game: Game

    def values(self, rows: Routed) -> Floats:
        """The values of a batch of rows. One that is within rounding of 0 is 0."""
        credits = self.credits(len(rows.positions), rows.completed, self.asked)
        values = credits[:, : len(self.features)]  # a lone leaf has an account, but no feature
        sizes = np.abs(values)
        values[sizes <= _ROUNDING * (self.spread + sizes.sum(axis=1, keepdims=True))] = 0
        return values

    def credits(self, count: int, columns: Mapping[str, Column], accounts: Positions) -> Floats:
        """What the branches earn in each of some filled rows, added up by their nodes' accounts."""
        nodes, layout = len(self.table), layout_of(self.table)
        work = count * nodes * (1 + 4 * len(self.game.points))
        run, credits = runner(credit, work=work), np.empty((count, accounts.max() + 1))
        lanes = max(1, min(_LANES, count, _SCRATCH // nodes))

        def serve(blocks: Blocks) -> None:
            amounts, earned = np.empty((nodes + 1, lanes)), np.empty((credits.shape[1], lanes))
            scratch = np.empty((nodes, lanes), np.uint8), amounts, earned
            for span, cells in blocks:
                run(layout.routes, cells, self.game, accounts, scratch, credits[span])

        share_out(serve, layout, count, columns, work=work)
        return credits


def explainer(
    subject: TreeOrModel, label: Value, decision: bool, purpose: str = "shapley"
) -> Explainer:
    """The tree made ready, or refused in the name of a `purpose`."""
    check_counts(subject, purpose)
    tree = tree_of(subject)
    table, features = tree_table(tree), tuple(implied_schema(tree))
    if table.has_equations:
        raise TreeError(f"{purpose} needs constant leaves, and this tree's are linear equations")
    label, quantity, by_leaf = _explained(table, label, decision)

    portions, asked = np.ones(len(table)), np.zeros(len(table), np.intp)
    portions[table.heads] = table.derived(population_mixing).portions
    places = {name: place for place, name in enumerate(features)}
    by_question = [places[test.feature] for test in table.tests]
    asked[table.heads] = np.repeat(by_question, table.arities[table.inner])
    earlier, covers, reach, most = _paths(table, asked.tolist(), portions.tolist())

    if np.abs(by_leaf).max() > _LARGEST:
        raise TreeError(f"{purpose} would overflow on predictions beyond {_LARGEST}")
    outcomes = np.zeros(len(table))
    outcomes[table.leaves] = by_leaf
    base = fsum(reach * outcomes)
    outcomes[table.leaves] -= base  # or a large offset would drown the differences
    points, weights = np.polynomial.legendre.leggauss((most + 1) // 2 or 1)
    shape = table.inner, table.first_edges, table.heads
    game = Game(*shape, outcomes, portions, earlier, covers, (points + 1) / 2, weights / 2)
    spread = fsum(reach * np.abs(outcomes))
    return Explainer(table, label, quantity, base, spread, features, asked, game)


def _explained(table: TreeTable, label: Value, decision: bool) -> tuple[Value, str, Floats]:
    """The label that is meant, and the quantity to explain: in words, and at each leaf."""
    root, stats = table.stats[0], table.stats.take(table.leaves)
    if root.task == "regression":
        if label is not None or decision:
            name = option("decision" if decision else "label")
            raise ValueError(name + " is for classes, and this is a regression tree")
        return None, "prediction", stats.numbers()
    label = label_meant(root.labels, label)
    place, word = root.labels.index(label), format_value(label)
    if decision or objective_of(root).actions:
        return label, f"decision for {word}", stats.each(lambda s: s.predicted == place, float)
    return label, f"probability of {word}", stats.each(lambda s: s.shares[place], float)


def _paths(
    table: TreeTable, asked: Sequence[int], portions: Sequence[float]
) -> tuple[Positions, Floats, Floats, int]:
    """`Game.earlier` and `covers`, each node's share of the root, and a path's most features."""
    count, ends = len(table), table.ends.tolist()
    earlier, covers, reach, features = [0] * count, [1.0] * count, [1.0] * count, [0] * count
    trails = {feature: [0] for feature in asked}  # each feature's branches above the node
    for node, parent in enumerate(table.parents.tolist()[1:], 1):
        trail = trails[asked[node]]
        while ends[trail[-1]] <= node:
            trail.pop()
        earlier[parent] = trail[-1]
        covers[node] = covers[trail[-1]] * portions[node]
        reach[node] = reach[parent] * portions[node]
        features[node] = features[parent] + (len(trail) == 1)
        trail.append(node)
    return np.array(earlier), np.array(covers), np.array(reach), max(features)
