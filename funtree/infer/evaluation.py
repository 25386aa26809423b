"""What `evaluate` finds, the curves that follow from it, and how it is printed."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, final

import numpy as np
from attrs import evolve, field, frozen

from funtree.core.rewards import NO_CLASSES
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.core.wording import format_value
from funtree.data.labels import label_meant
from funtree.errors import NeedsClasses, TreeError, whole
from funtree.infer.covering import coverage_text
from funtree.infer.earnings import earnings_text
from funtree.objectives.hazards import survival_objective
from funtree.support.figures import counted, figure, fixed, plus_minus
from funtree.support.numbers import root_mean
from funtree.support.table import SCREENFUL, Record, Table, aligned, printable

_NAMES = {
    "auc": "AUC",
    "log_loss": "log loss",
    "brier": "Brier score",
    "r2": "R²",
    "concordance": "concordance",
}
_COVERING = ("level", "coverage", "mean_size")
_EARNINGS = ("reward", "best_action", "best_action_reward", "advantage", "advantage_se")
_MOST_COLUMNS = 10  # of a confusion matrix that is still easy to read

_Scores: TypeAlias = Mapping[float, list[float]]  # by probability, the weights of misses and hits


class Point(NamedTuple):
    """A point of the ROC curve: what comes of predicting the label from this probability up."""

    threshold: float
    false_positive_rate: float
    true_positive_rate: float

    def record(self) -> Record:
        return self._asdict()

    def cells(self) -> Record:
        return {name.replace("_", " "): figure(value, 4) for name, value in self._asdict().items()}


class Bin(NamedTuple):
    """The rows given a probability above `low` and up to `high`: its mean, and their true rate."""

    low: float
    high: float
    weight: float
    predicted: float
    observed: float

    def record(self) -> Record:
        return self._asdict()

    def cells(self) -> Record:
        return {
            "probability": f"{figure(self.low, 3)} to {figure(self.high, 3)}",
            "n": figure(self.weight),
            "predicted": fixed(self.predicted),
            "observed": fixed(self.observed),
        }


def _roc(scores: _Scores) -> Table[Point]:
    """From predicting it for no row to doing so for all; empty unless there are hits and misses."""
    thresholds = sorted(scores, reverse=True)
    running = np.cumsum([[0, 0], *map(scores.__getitem__, thresholds)], axis=0)
    if not running[-1].all():
        return Table(())
    return Table(map(Point, [np.inf, *thresholds], *(running / running[-1]).T.tolist()))


def area(curve: Iterable[Point]) -> float:
    """The area under a curve, in which tied rows count half."""
    return sum((x1 - x0) * (y0 + y1) / 2 for (_, x0, y0), (_, x1, y1) in pairwise(curve))


def _calibration(scores: _Scores, bins: int) -> Table[Bin]:
    """Bins of equal width, but for those that are empty."""
    edges = [step / bins for step in range(bins + 1)]
    sums = np.zeros((bins, 3))
    for p, (misses, hits) in scores.items():
        sums[bisect_left(edges, p, 1, bins) - 1] += misses + hits, p * (misses + hits), hits
    found = zip(pairwise(edges), sums.tolist(), strict=True)
    return Table(Bin(*span, n, expected / n, hits / n) for span, (n, expected, hits) in found if n)


class Group(NamedTuple):
    """The rows of one true label that were given one prediction, with these probabilities."""

    truth: Value
    predicted: Value
    shares: tuple[float, ...]
    weight: float
    zeros: int = 0  # how many labels have no probability, and are left out of `shares`
    places: tuple[int, ...] = ()  # those of the other labels, in order

    def share(self, place: int | None) -> tuple[int, float]:
        """A label's place and its probability; by default the likeliest label's."""
        places = self.places or range(len(self.shares))
        if place is None:
            place = places[self.shares.index(max(self.shares))]
        at = bisect_left(places, place)
        return place, self.shares[at] if place in places[at : at + 1] else 0.0


def areas(leaves: Sequence[Sequence[Group]], labels: Mapping[Value, int]) -> Iterator[float]:
    """The area under the ROC curve of each label that has one, given its place."""
    given = defaultdict[int, dict[int, float]](dict)  # by place and leaf, any probability above 0
    for leaf, (first, *_) in enumerate(leaves):
        for place, share in zip(first.places, first.shares, strict=True):
            given[place][leaf] = share
    groups = list(chain.from_iterable(leaves))
    own_leaf = np.repeat(np.arange(len(leaves)), list(map(len, leaves)))
    truths = np.array([labels.get(group.truth, -1) for group in groups])
    weights = np.array([group.weight for group in groups])
    for place in labels.values():
        thresholds, ranks = np.unique([0.0, *given[place].values()], return_inverse=True)
        by_leaf = np.zeros(len(leaves), np.intp)
        by_leaf[list(given[place])] = 2 * ranks[1:]
        sums = np.bincount(by_leaf[own_leaf] + (truths == place), weights, 2 * len(thresholds))
        pairs: Any = sums.reshape(-1, 2).tolist()
        if curve := _roc(dict(zip(thresholds.tolist(), pairs, strict=True))):
            yield area(curve)


@final
@frozen(repr=False)
class Evaluation:
    """`loss` is the mean loss under `objective`, and `se` its standard error.

    Without an objective that is the error rate, or the mean squared error. Every figure is
    weighted, and is `None` where the task has no such measure or the rows leave it undefined.
    Under priors the classes are reweighted, so that every figure is for the stated population.
    `labels` are the tree's, then any others that the rows hold. Among more than two, `auc` is the
    mean of each label's against the rest. For censored times, `concordance` is Harrell's C.

    Under rewards, `reward` is the mean that the tree's actions earn. `best_action` is the one that
    earns most if all these rows take it, which is `best_action_reward`. `advantage` is the
    difference, and `advantage_se` the standard error of that, row for row.

    Of a Model that `conformal` calibrated at some `level`, `coverage` is the share of rows whose
    interval or set held the target, and `mean_size` their mean width or number of labels. These two
    count rows alike, as that promise does.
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
    concordance: float | None = field(default=None, kw_only=True)
    reward: float | None = field(default=None, kw_only=True)
    best_action: Value = field(default=None, kw_only=True)
    best_action_reward: float | None = field(default=None, kw_only=True)
    advantage: float | None = field(default=None, kw_only=True)
    advantage_se: float | None = field(default=None, kw_only=True)
    level: float | None = field(default=None, kw_only=True)
    coverage: float | None = field(default=None, kw_only=True)
    mean_size: float | None = field(default=None, kw_only=True)

    @property
    def confusion(self) -> Mapping[tuple[Value, Value], float]:
        """The weight of each pair `(truth, predicted)`, and 0 for any that does not occur."""
        return MappingProxyType(self._weights(lambda group: (group.truth, group.predicted)))

    @property
    def precision(self) -> Mapping[Value, float | None]:
        """For each label, the share of the rows predicted to have it that do."""
        return self._right_among(self._weights(lambda group: group.predicted))

    @property
    def recall(self) -> Mapping[Value, float | None]:
        """For each label, the share of the rows that have it that were predicted to."""
        return self._right_among(self._weights(lambda group: group.truth))

    def label(self, label: Value = None) -> Value:
        """The tree's label that is meant: by default the second of two."""
        return label_meant(self.known, label)

    def roc(self, label: Value = None) -> Table[Point]:
        """The ROC curve of a label against the rest, by default the second of two."""
        return _roc(self._scores(self.known.index(self.label(label))))

    def calibration(self, label: Value = None, *, bins: int = 10) -> Table[Bin]:
        """Predicted against observed rates of a label.

        By default that is the second of two, or among more, each row's likeliest.
        """
        known = self.known
        place = None if label is None and len(known) > 2 else known.index(self.label(label))
        return _calibration(self._scores(place), whole("bins", bins, least=1))

    def record(self) -> Record:
        """The single figures that the task has, as a row of a `Table`."""
        names: tuple[str, ...]
        names = ("accuracy", "auc", "log_loss", "brier") if self.labels else ("rmse", "mae", "r2")
        names = ("concordance",) if survival_objective(self.objective) else names
        names = names if self.reward is None else _EARNINGS
        covering = _COVERING if self.level else ()
        return {name: getattr(self, name) for name in ("rows", "loss", "se", *names, *covering)}

    def __repr__(self) -> str:
        return report(self)

    @property
    def known(self) -> tuple[Value, ...]:
        """The labels that the tree gives probabilities to."""
        if self.reward is not None:
            raise NeedsClasses(NO_CLASSES)
        if not self._groups:
            raise TreeError("probabilities need classes, and this is a regression tree")
        return self.labels[: len(self._groups[0].shares) + self._groups[0].zeros]

    def _scores(self, place: int | None) -> _Scores:
        def case(group: Group) -> tuple[float, bool, float]:
            at, share = group.share(place)
            return share, group.truth == self.labels[at], group.weight

        scores: dict[float, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for probability, hit, weight in map(case, self._groups):
            scores[probability][hit] += weight
        return scores

    def _weights(self, key: Any) -> Any:
        weights: Any = Counter()
        for group in self._groups:
            weights[key(group)] += group.weight
        return weights

    def _right_among(self, totals: Mapping[Value, float]) -> Mapping[Value, float | None]:
        pairs = self.confusion
        shares = {k: pairs[k, k] / totals[k] if totals[k] else None for k in self.labels}
        return MappingProxyType(shares)


def report(found: Evaluation, label: Value = None) -> str:
    """The loss, the other measures, and for classes the confusion and calibration tables."""
    return "\n\n".join(_parts(found, label))


def _parts(found: Evaluation, label: Value) -> Iterator[str]:
    title, loss, se = _headline(found)
    others = _measures(found, title) if found.reward is None else earnings_text(found.record())
    headline = f"{counted(found.rows, 'row')}: {title} {plus_minus(loss, se)}"
    yield "\n".join(filter(None, [headline, others]))
    if found.level:
        yield coverage_text(found.record(), of_sets=bool(found.labels))
    if found.objective is not None and found.objective.states_population:
        yield f"The classes are reweighted to {printable(repr(found.objective))} in every figure."
    if found.labels:
        hidden = max(len(found.labels) - SCREENFUL, 0)
        yield aligned(_classes(found)) + f"\n… {counted(hidden, 'more label')}" * (hidden > 0)
        yield f"{calibrated(found, label)}:\n{found.calibration(label)!r}"


def _measures(found: Evaluation, title: str) -> str:
    measures: Any = list(evolve(found, level=None).record().items())[3:]
    named = ((_NAMES.get(k, k if found.labels else k.upper()), v) for k, v in measures)
    return ", ".join(
        f"{name} {figure(v, 4)}" for name, v in named if v is not None and name != title
    )


def _headline(found: Evaluation) -> tuple[str, float, float]:
    """The loss's name, mean and standard error. A squared error is given in the target's unit."""
    if found.objective is not None and not found.objective.fits_equations:
        return f"mean {found.objective.title}", found.loss, found.se
    if found.labels:
        return "error rate", found.loss, found.se
    return "RMSE", *root_mean(found.loss, found.se)


def calibrated(found: Evaluation, label: Value = None) -> str:
    """The title of a calibration table."""
    likeliest = label is None and len(found.known) > 2
    return (
        f"Calibration of {'the likeliest label' if likeliest else format_value(found.label(label))}"
    )


def _classes(found: Evaluation) -> Iterator[Record]:
    confusion, precision, recall = found.confusion, found.precision, found.recall
    sizes: Any = Counter()
    for (truth, _), weight in confusion.items():
        sizes[truth] += weight
    columns = found.labels if len(found.labels) <= _MOST_COLUMNS else ()
    for truth in found.labels[:SCREENFUL]:
        yield {
            "truth": format_value(truth),
            "n": figure(sizes[truth]),
            **{f"predicted {format_value(p)}": figure(confusion[truth, p]) for p in columns},
            "precision": fixed(precision[truth]),
            "recall": fixed(recall[truth]),
        }
