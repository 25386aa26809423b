"""How much of a tree would stay if the table had come out differently.

Each tree is grown on a random half of the rows, drawn without replacement. A figure varies between
halves about as it does between bootstrap samples, and between fresh tables of the full size. But no
row is there twice, to fall on both sides of a builder's own folds or to count twice towards
`min_leaf`, and no weights are needed to stand for its copies.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from math import fsum, sqrt
from operator import attrgetter
from typing import Any, NamedTuple, final

import numpy as np
from attrs import asdict, field, frozen
from numpy.typing import NDArray

from funtree.core.model import tree_of
from funtree.core.nodes import tree_table
from funtree.core.questions import AtMost
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, plain, sort_key
from funtree.core.wording import format_value
from funtree.data.columns import Column, Mask, Numbers, factorised, keys
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import check_task
from funtree.errors import DataError, whole
from funtree.grow.builders import tree_built
from funtree.grow.sorted_once import sorted_once, subset
from funtree.grow.training import without_zero_weights
from funtree.infer.predict import routed
from funtree.objectives.plain import Floats
from funtree.selection.copies import copies_in
from funtree.selection.cross_validation import Builder, pruned_cart
from funtree.selection.folds import Groups, row_groups, started, without_folds
from funtree.selection.holding_back import groups_drawn, rows_drawn
from funtree.selection.splitters import has_weight
from funtree.stage import stage
from funtree.support.figures import counted, figure, percent
from funtree.support.table import Record, Table, aligned

_LISTED = 20  # features, in short


@final
@frozen
class FeatureUse:
    """The shares of the trees that read a feature at all, and that split on it at the root.

    `thresholds` are in order. Each tree gives that of its heaviest node with one on this feature.
    `threshold` is their median, nine in ten lie from `low` to `high`, and `between` is the share of
    the table's weight that those two send different ways. `positions` has, for each threshold, the
    share that is at or below it. Shares are of the rows whose cell is known.
    """

    feature: str
    used: float
    at_root: float
    threshold: Value = None
    low: Value = None
    high: Value = None
    between: float | None = None
    thresholds: tuple[Value, ...] = field(default=(), repr=False)
    positions: tuple[float, ...] = field(default=(), repr=False)

    def record(self) -> Record:
        return asdict(self, filter=lambda each, _: bool(each.repr))

    def cells(self) -> Record:
        shares = {"used": percent(self.used), "at root": percent(self.at_root)}
        if self.between is None:
            return {"feature": self.feature, **shares}
        middle, low, high = map(_brief, (self.threshold, self.low, self.high))
        moves = {
            "threshold": middle,
            "from": low,
            "to": high,
            "rows between": percent(self.between),
        }
        return {"feature": self.feature, **shares, **moves}


def _brief(threshold: Value) -> str:
    return figure(threshold, 10) if isinstance(threshold, float) else format_value(threshold)


@final
@frozen(repr=False)
class Stability:
    """What trees on resampled tables have in common. `leaves` has each tree's size.

    Trees are compared in pairs, on the rows that neither was grown on. For labels, `agreement` is
    how often two predict the same. For numbers, it is the correlation of their predictions, and
    `spread` is the standard deviation of one row's predictions, in their own unit. Both are `None`
    if no row was left out twice.
    """

    features: Table[FeatureUse]
    leaves: tuple[int, ...]
    agreement: float | None
    spread: float | None

    def __repr__(self) -> str:
        return self.text(short=True)

    def text(self, *, short: bool = False) -> str:
        """The report; if `short`, with only the features that are used most."""
        used = [each for each in self.features if each.used]
        shown = used[:_LISTED] if short else used
        lines = [self.summary(), *(["", aligned(each.cells() for each in shown)] if shown else [])]
        if len(shown) < len(used):
            lines.append(f"… and {figure(len(used) - len(shown))} more")
        if unused := len(self.features) - len(used):
            lines.append(f"Never used: {counted(unused, 'feature')}.")
        return "\n".join(lines)

    def summary(self) -> str:
        """The trees' sizes and how far their predictions agree, in two lines."""
        least, most = min(self.leaves), max(self.leaves)
        sizes = f"{figure(least)} to " * (least < most) + counted(most, "leaf", "leaves")
        trees = f"{figure(len(self.leaves))} trees, each on half of the rows, have {sizes}."
        return f"{trees}\n{self._agreement_text()}"

    def _agreement_text(self) -> str:
        if self.agreement is None:
            return "No row was left out twice, so no predictions can be compared."
        if self.spread is None:
            return f"Two of them agree on {percent(self.agreement)} of the rows that neither saw."
        return (
            f"On rows that they did not see, their predictions correlate at "
            f"{figure(self.agreement, 3)} and vary by ± {figure(self.spread, 3)}."
        )

    def record(self) -> Record:
        """All of it but the single thresholds, in plain values."""
        figures = {"agreement": self.agreement, "spread": self.spread, "leaves": list(self.leaves)}
        return {**figures, "features": self.features.records()}


class Resampling(NamedTuple):
    """How far `stability` has got, from 0 to 1, and how many trees it has."""

    done: float
    trees: int


class _Shape(NamedTuple):
    """What is kept of one tree."""

    leaves: int
    root: str | None
    features: frozenset[str]
    thresholds: dict[str, Value]


@stage
def stability(
    data: Dataset,
    /,
    *,
    grow: Builder | None = None,
    repeats: int = 30,
    groups: Groups = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Callable[[Resampling], object] | None = None,
) -> Stability:
    """Grow trees on random halves of a table, and compare their splits and their predictions.

    There are `repeats` trees, and `seed` fixes their rows. `grow` is any builder, by default `cart`
    pruned by cross-validation. If it gives a tree for each size, the largest is taken. It is given
    the rows in their order, each at most once, with their own weights. With `groups`, as for
    `cross_validate`, it is given half of the groups.

    Trees are grown on `executor` if there is one, with the same result. `progress` is called after
    each tree.

    >>> from funtree import cart, dataset
    >>> data = dataset({"x": [1, 9] * 20, "y": ["a", "b"] * 20})
    >>> found = stability(data, grow=cart, repeats=5)
    >>> found.agreement, found.features[0].at_root, found.features[0].threshold
    (1.0, 1.0, 5.0)
    """
    if not (grow is None or callable(grow)):
        raise ValueError(f"grow must be a builder, such as cart(min_leaf=5), not {grow!r}")
    if not (progress is None or callable(progress)):
        raise ValueError(f"progress must be a function, not {progress!r}")
    repeats, seed = whole("repeats", repeats, least=2), whole("seed", seed, least=0)
    check_dataset(data)
    members = copies_in(data) if groups is None else row_groups(data, groups)
    members = None if members is None else members[has_weight(data)]
    data = sorted_once(without_zero_weights(without_folds(data, groups)))
    if len(data) < 2:
        raise DataError("stability needs at least two rows of positive weight")
    tasks = [partial(_of_half, data, members, grow, (seed, repeat)) for repeat in range(repeats)]
    weights = np.ones(len(data)) if data.weights is None else data.weights.values
    weights = weights / weights.max()
    shapes, predictions = [], (_Votes if data.task == "classification" else _Amounts)(weights)
    with started(tasks, executor) as results:
        for shape, unseen, predicted in results:
            shapes.append(shape)
            predictions.add(np.flatnonzero(unseen), predicted)
            if progress:
                progress(Resampling(len(shapes) / repeats, len(shapes)))
    uses = (_use_of(column, weights, shapes) for column in data.features)
    features = Table(sorted(uses, key=lambda use: (-use.used, -use.at_root)))
    return Stability(features, tuple(shape.leaves for shape in shapes), *predictions.figures())


def _of_half(
    data: Dataset, groups: NDArray[Any] | None, grow: Builder | None, seed: Sequence[int]
) -> tuple[_Shape, Mask, NDArray[Any]]:
    """A tree's shape, the rows that it did not see, and its predictions for them."""
    half, random = Fraction(1, 2), np.random.default_rng(seed)
    unseen = (
        rows_drawn(data, half, random) if groups is None else groups_drawn(groups, half, random)
    )
    grow = grow or partial(pruned_cart, groups=None if groups is None else groups[~unseen])
    tree, rows = tree_built(grow(subset(data, ~unseen)), "grow"), data.part(unseen)
    check_task(tree_of(tree), rows)
    return _shape_of(tree_table(tree_of(tree))), unseen, routed(tree, rows).predictions()


def _shape_of(table: TreeTable) -> _Shape:
    topics, thresholds = table.tests.by_topic, {}
    for topic, places in topics.items():
        if topic.kind is AtMost:
            weights = table.stats.take(table.inner[places]).each(attrgetter("n"))
            (thresholds[topic.feature],) = table.tests.limits(places[[weights.argmax()]]).tolist()
    tested = [topic.feature for topic in topics]
    used = frozenset(tested).union(*(each.features for each in table.stats.equations()))
    return _Shape(len(table.leaves), next(iter(tested), None), used, thresholds)


def _use_of(column: Column, weights: Floats, shapes: Sequence[_Shape]) -> FeatureUse:
    name = column.name
    used = sum(name in shape.features for shape in shapes) / len(shapes)
    at_root = sum(name == shape.root for shape in shapes) / len(shapes)
    found = sorted((s.thresholds[name] for s in shapes if name in s.thresholds), key=sort_key)
    if not found:
        return FeatureUse(name, used, at_root)
    positions, outer = tuple(_positions(column, weights, found)), len(found) // 20
    ends = found[(len(found) - 1) // 2], found[outer], found[-1 - outer]
    between = positions[-1 - outer] - positions[outer]
    return FeatureUse(name, used, at_root, *ends, between, tuple(found), positions)


def _positions(column: Column, weights: Floats, thresholds: Sequence[Value]) -> Iterator[float]:
    """For each threshold, the share of the known cells' weight that is at or below it."""
    order = np.lexsort((weights, keys(column)))
    order = order[~column.missing()[order]]
    below = np.append(0, np.cumsum(weights[order]))

    def cell(row: int) -> Any:
        key = keys(column)[row]
        return sort_key(plain(key if isinstance(column, Numbers) else column.levels[key]))

    for threshold in thresholds:
        yield float(below[bisect_right(order, sort_key(threshold), key=cell)] / (below[-1] or 1))


class _Votes:
    """For each label and row, how many trees have predicted it."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._votes = defaultdict[Value, NDArray[np.int32]](
            lambda: np.zeros(len(weights), np.int32)
        )

    def add(self, rows: NDArray[np.intp], predicted: NDArray[Any]) -> None:
        codes, labels = factorised(predicted.tolist())
        for code, label in enumerate(labels):
            self._votes[label][rows[codes == code]] += 1

    def figures(self) -> tuple[float | None, None]:
        def pairs(trees: Any) -> float:
            return fsum(self._weights * trees * (trees - 1))

        every = pairs(sum(self._votes.values()))
        agreeing = fsum(map(pairs, self._votes.values()))
        return (min(agreeing / every, 1.0) if every else None), None


class _Amounts:
    """For each row, the number of its predictions, their mean and their squares about it."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._count, self._mean, self._squares = np.zeros((3, len(weights)))

    def add(self, rows: NDArray[np.intp], predicted: NDArray[Any]) -> None:
        """Welford's update, which an offset does not drown."""
        self._count[rows] += 1
        change = predicted - self._mean[rows]
        self._mean[rows] += change / self._count[rows]
        self._squares[rows] += change * (predicted - self._mean[rows])

    def figures(self) -> tuple[float | None, float | None]:
        """Over all ordered pairs, in which each prediction of a row meets each of the others."""
        partners = self._weights * (self._count - 1).clip(min=0)
        pairs = partners * self._count
        if not (every := fsum(pairs)):
            return None, None
        about = self._mean - self._mean[pairs > 0].min()
        about -= fsum(pairs * about) / every
        within = fsum(self._weights * self._count * self._squares) / every
        total = fsum(partners * self._squares + pairs * about**2) / every
        return (1 - within / total if total else 1.0), sqrt(within)
