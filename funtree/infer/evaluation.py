"""How well a tree does on labelled rows, by its objective and by the usual measures."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import prod, sqrt
from statistics import fmean
from types import MappingProxyType
from typing import Any, NamedTuple, cast, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray
from toolz import groupby

from funtree import objectives
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree, nodes
from funtree.core.stats import Counts
from funtree.core.values import Value, kind, sort_key
from funtree.core.verdicts import Objective
from funtree.data.columns import Numbers, Ranks
from funtree.data.dataset import scaled_weights
from funtree.data.rows import labels_for
from funtree.data.stored import Stored
from funtree.errors import DataError, TreeError, whole
from funtree.infer import ranking
from funtree.infer.labelled import labelled
from funtree.infer.outcomes import as_label, label_meant, predicted_labels, proportions
from funtree.infer.predict import predict, reached
from funtree.infer.report import report
from funtree.infer.tally import Tally, tallied
from funtree.objectives.classes import OnClasses
from funtree.stage import stage
from funtree.support.numbers import Exact, nearest, total
from funtree.support.table import Record, Table

__all__ = ["Evaluation", "evaluate", "evaluation", "score", "tallied"]


class Group(NamedTuple):
    """The rows of one true label that were given one prediction, with these probabilities."""

    truth: Value
    said: Value
    shares: tuple[float, ...]
    weight: float


@final
@frozen(repr=False)
class Evaluation:
    """`loss` is the mean loss under `objective`, and `se` its standard error.

    Without an objective that is the error rate, or the mean squared error. Every figure is
    weighted, and is `None` where the task has no such measure or the rows leave it undefined.
    `labels` are the tree's, then any others that the rows hold. Among more than two, `auc` is the
    mean of each label's against the rest.
    """

    rows: int
    objective: Objective | None
    loss: float
    se: float
    accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    labels: tuple[Value, ...] = ()
    _groups: tuple[Group, ...] = field(default=())

    @property
    def confusion(self) -> Mapping[tuple[Value, Value], float]:
        """The weight of each pair `(truth, said)`, and 0 for any that does not occur."""
        return MappingProxyType(self._weights(lambda group: (group.truth, group.said)))

    @property
    def precision(self) -> Mapping[Value, float | None]:
        """For each label, the share of the rows said to have it that do."""
        return self._right_among(self._weights(lambda group: group.said))

    @property
    def recall(self) -> Mapping[Value, float | None]:
        """For each label, the share of the rows that have it that were said to."""
        return self._right_among(self._weights(lambda group: group.truth))

    def label(self, label: Value = None) -> Value:
        """The tree's label that is meant: by default the second of two."""
        return label_meant(self.known, label)

    def roc(self, label: Value = None) -> Table[ranking.Point]:
        """The ROC curve of a label against the rest, by default the second of two."""
        return ranking.roc(self._scores(self.known.index(self.label(label))))

    def calibration(self, label: Value = None, *, bins: int = 10) -> Table[ranking.Bin]:
        """Predicted against observed rates of a label.

        By default that is the second of two, or among more, each row's likeliest.
        """
        known = self.known
        place = None if label is None and len(known) > 2 else known.index(self.label(label))
        return ranking.calibration(self._scores(place), whole("bins", bins, least=1))

    def record(self) -> Record:
        """The single figures that the task has, as a row of a `Table`."""
        names = ("accuracy", "auc", "log_loss", "brier") if self.labels else ("rmse", "mae", "r2")
        return {name: getattr(self, name) for name in ("rows", "loss", "se", *names)}

    def __repr__(self) -> str:
        return report(self)

    @property
    def known(self) -> tuple[Value, ...]:
        """The labels that the tree gives probabilities to."""
        if not self._groups:
            raise TreeError("probabilities need classes, and this is a regression tree")
        return self.labels[: len(self._groups[0].shares)]

    def _scores(self, place: int | None) -> ranking.Scores:
        def case(group: Group) -> tuple[float, bool, float]:
            at = group.shares.index(max(group.shares)) if place is None else place
            return group.shares[at], group.truth == self.labels[at], group.weight

        return ranking.scores_of(map(case, self._groups))

    def _weights(self, key: Any) -> Any:
        weights: Any = Counter()
        for group in self._groups:
            weights[key(group)] += group.weight
        return weights

    def _right_among(self, totals: Mapping[Value, float]) -> Mapping[Value, float | None]:
        pairs = self.confusion
        shares = {k: pairs[k, k] / totals[k] if totals[k] else None for k in self.labels}
        return MappingProxyType(shares)


@stage
def evaluate(tree: TreeOrModel, /, *, data: Any) -> Evaluation:
    """How the tree does on a Dataset; a Model also takes a plain table that holds its target.

    The objective is the Dataset's, or else the tree's.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    >>> found = evaluate(tree, data=dataset({"x": [0, 3, 4, 8], "y": ["a", "a", "b", "b"]}))
    >>> found.accuracy, found.recall["b"], found.confusion["b", "a"]
    (0.75, 0.5, 1.0)
    """
    root = tree_of(tree).stats
    if isinstance(data, Stored):
        return cast("Evaluation", data.evaluate(tree))
    held = labelled(tree, data)
    if isinstance(root, Counts):
        labels_for(held, root.labels)  # for what it says of labels that the tree never saw
    return evaluation(tree, tallied(tree, held))


def evaluation(tree: TreeOrModel, tally: Tally) -> Evaluation:
    """The measures that follow from a tree's tally."""
    if not tally.rows:
        raise DataError("there are no rows of positive weight to score")
    root = tree_of(tree)
    if isinstance(root.stats, Counts):
        return _of_classes(root, tally)
    sums, n = tally.sums, tally.sums["w"]
    spread = sums["wyy"] - Fraction(sums["wy"] ** 2, n)
    return Evaluation(
        tally.rows,
        tally.objective or root.stats.objective,
        *_mean(n, sums["wl"], sums["ww"], sums["wwl"], sums["wwll"]),
        rmse=sqrt(sums["wee"] / n),
        mae=float(sums["we"] / n),
        r2=nearest(1 - sums["wee"] / spread) if spread else float(not sums["wee"]),
    )


def _mean(w: Exact, wl: Exact, ww: Exact, wwl: Exact, wwll: Exact) -> tuple[float, float]:
    """The weighted mean loss, and its standard error: √Σ (w (l - mean))² over Σ w."""
    mean = Fraction(wl, w)
    variance = nearest((wwll - 2 * mean * wwl + mean**2 * ww) / w**2)
    return nearest(mean), sqrt(max(variance, 0))


def _of_classes(tree: Tree, tally: Tally) -> Evaluation:
    known, sums = tree.stats.labels, tally.sums
    stats: list[Any] = [node.stats for node in nodes(tree)]
    cells = sorted((cell for name, cell in sums if name == "w"), key=lambda c: (c[0], str(c[1])))
    spelt = {truth: as_label(known, truth) for truth in {cell.truth for cell in cells}}
    by_leaf = groupby(0, cells)
    w, ww = ([sums[name, cell] for cell in cells] for name in ("w", "ww"))

    def mean(pricing: OnClasses) -> tuple[float, float]:
        lost = [
            price
            for position, own in by_leaf.items()
            for price in pricing.prices([spelt[cell.truth] for cell in own], stats[position])
        ]
        return _mean(sum(w), _dot(w, lost), sum(ww), _dot(ww, lost), _dot(ww, lost, lost))

    objective, plain = tally.objective or _settled(tree.stats, tally, spelt), objectives.matrix({})
    shares = {position: tuple(proportions(stats[position].odds)) for position in by_leaf}
    groups = tuple(
        Group(spelt[truth], stats[position].prediction, shares[position], nearest(weight))
        for (position, truth), weight in zip(cells, w, strict=True)
    )
    found = Evaluation(
        tally.rows,
        objective,
        *mean(cast("OnClasses", objective or plain)),
        accuracy=nearest(_dot(w, (g.truth == g.said for g in groups)) / sum(w)),
        log_loss=mean(objectives.log_loss)[0],
        brier=mean(objectives.brier)[0],
        labels=(*known, *sorted(set(spelt.values()) - set(known), key=str)),
        groups=groups,
    )
    ranked = known[-1:] if len(known) == 2 else [k for k in known if k in spelt.values()]
    areas = [ranking.area(curve) for curve in map(found.roc, ranked) if curve]
    return evolve(found, auc=fmean(areas) if areas else None)


def _dot(*columns: Iterable[Exact]) -> Fraction:
    return total(cast("Iterable[Fraction]", map(prod, zip(*columns, strict=True))))


def _settled(root: Any, tally: Tally, spelt: Mapping[Value, Value]) -> Objective | None:
    """The tree's objective, on the class shares of these rows."""
    masses: Any = Counter()
    for (name, cell), amount in tally.sums.items():
        masses[spelt[cell.truth]] += amount * (name == "w")
    labels = sorted((k for k in masses if kind(k) == kind(root.labels[0])), key=sort_key)
    objective: Objective | None = root.objective
    if objective is None or not labels:
        return objective
    return objective.settled(Counts(tuple(labels), [masses[k] for k in labels]), tally.rows)


@stage
def score(tree: TreeOrModel, data: Any) -> float:
    """The accuracy of a classification tree, or the R² of a regression tree, under the weights.

    Where the target is constant, R² is 1 for exact predictions and 0 for any others. A Model also
    takes a plain table that holds its target.
    """
    root, data = tree_of(tree).stats, labelled(tree, data)
    weights = np.ones(len(data)) if data.weights is None else data.weights.values
    if not weights.any():
        raise DataError("there are no rows of positive weight to score")
    if isinstance(root, Counts):
        table, positions = reached(tree, data)
        right = predicted_labels(table.stats.take(positions), root) == labels_for(data, root.labels)
        amounts = scaled_weights(data)[0]
        return int(amounts[right].sum()) / int(amounts.sum())
    counted = weights > 0
    target: Any = data.target.take(counted)
    return _r_squared(target, predict(tree, data)[counted], weights[counted])


def _r_squared(
    target: Numbers | Ranks, predicted: NDArray[np.float64], weights: NDArray[np.float64]
) -> float:
    if isinstance(target, Ranks):  # shifted while still integers, which floats would round
        origin = float(target.levels[target.codes[0]])
        actual = (target.levels.astype(object) - int(origin)).astype(np.float64)[target.codes]
        predicted = predicted - origin
    else:
        actual = target.values
    if actual.min() == actual.max():
        return float((actual == predicted).all())
    # R² has no unit. A power of two rounds nothing, and keeps the squares within a float's range.
    _, exponent = np.frexp(np.abs(actual).max())
    with np.errstate(over="ignore"):
        actual, predicted = np.ldexp(actual, -exponent), np.ldexp(predicted, -exponent)
        weights = weights / weights.max()
        missed = (weights * (actual - predicted) ** 2).sum()
    offsets = actual - actual[0]
    spread = (weights * (offsets - np.average(offsets, weights=weights)) ** 2).sum()
    return float(1 - missed / spread)
