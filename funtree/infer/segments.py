"""A tree's leaves as segments of a population: who is in each, how many, and how they fare."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import isfinite
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from toolz import valmap

from funtree.core.counted import check_counts
from funtree.core.labels import for_table
from funtree.core.model import Model, TreeOrModel, tree_of, unguaranteed
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts
from funtree.core.values import Value
from funtree.core.walk import leaves
from funtree.data.columns import Categories
from funtree.data.decimals import scaled
from funtree.data.labels import label_meant
from funtree.errors import TreeError, option
from funtree.infer.earnings import leaf_rewards
from funtree.infer.holdout import (
    HeldRows,
    Holdout,
    holdout,
    note_absent_classes,
    truths_for,
    weights_by,
    with_labels_met,
)
from funtree.infer.intervals import (
    LEVEL,
    checked_level,
    honest_samples,
    interval_of,
    predicts_rates,
    why_no_intervals,
)
from funtree.infer.predict import reached, routed
from funtree.infer.premises import KnownCells, irregular_rows, levels_of, orders_of, table_cells
from funtree.infer.rules import LeafPath, leaf_paths
from funtree.infer.samples import Sample, power_sums, samples_of
from funtree.infer.segment import Segment, Source
from funtree.infer.survival import FollowUp, censoring, follow_ups
from funtree.infer.term_losses import leaf_values
from funtree.infer.training_rows import has_learnt_from
from funtree.objectives.hazards import survival_objective
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET
from funtree.support.figures import percent
from funtree.support.lazy import Lazy
from funtree.support.numbers import Exact, Number, nearest, total, with_common_denominator
from funtree.support.table import Table

_ROWS = {"training": "training rows", "held-out": "held-out rows", "honest": "honest counts"}


@stage
def leaf_ids(tree: TreeOrModel, rows: Any) -> NDArray[np.intp]:
    """The place of each row's leaf in `leaves(tree)`.

    Without fillers, that is the place of its rule in `rules(tree)` too.

    >>> from funtree import cart, dataset
    >>> leaf_ids(cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})), {"x": [7, 0]}).tolist()
    [1, 0]
    """
    return reached(tree, rows).leaf_ids()


@stage
def segments(
    tree: TreeOrModel, /, data: Any = None, *, label: Value = None, level: Number = LEVEL
) -> Table[Segment]:
    """One `Segment` for each leaf, counted on `data` or else on the training rows.

    Rates are those of `label`: by default the second of two, or among more, each leaf's prediction.
    `data` is a Dataset or a Scan. A Model also takes a plain table that holds its target.

    Held-out rows and an honest Model's own counts also give each leaf an interval at `level`:
    Wilson's for a rate, and Student's for a mean. The training table gives none.
    """
    tree, level = for_table(tree, data), checked_level(level)
    objective = terms_objective(tree_of(tree).stats.objective) or censoring(data)
    held = None if data is None else holdout([tree], data, plain=not objective)
    source = _source(tree, held)
    tree = tree if held is None else with_labels_met(unguaranteed(tree), held)
    root, found = tree_of(tree).stats, list(leaf_paths(tree))
    if root.task == "regression" and label is not None:
        raise TreeError("a label needs classes, and this is a regression tree")
    is_policy = bool((objective_of(root) if held is None else held.objective).actions)
    labels: list[Value] = [None] * len(found)
    if root.task == "classification":
        per_leaf = label is None and (is_policy or len(root.labels) > 2)
        labels = (
            [way.stats.prediction for way in found]
            if per_leaf
            else [label_meant(root.labels, label)] * len(found)
        )
    if held is None:
        check_counts(tree, "segments", instead="give it some as " + option("data"))
        totals = _trained(tree, labels)._replace(samples=honest_samples(tree) or ())
    else:
        totals = _held_out(tree, labels, held)
    figures = [_segment(leaf, found[leaf], labels[leaf], totals) for leaf in range(len(found))]
    if survival_objective(objective):
        figures = _with_events(figures, follow_ups(tree, held))
    elif objective:
        figures = _with_values(figures, *leaf_values(tree, held))
    samples = totals.samples
    if is_policy:
        parts, samples = leaf_rewards(tree, labels, held)
        figures = list(map(_with_rewards, figures, parts))
    return Table(_with_intervals(figures, samples, tree, held, source, level))


def _source(tree: TreeOrModel, held: Holdout | None) -> Source:
    if held is None:
        return "honest" if isinstance(tree, Model) and tree.honest else "training"
    return "training" if has_learnt_from(tree, held.data) else "held-out"


def _with_events(segments: Sequence[Segment], parts: Sequence[FollowUp]) -> list[Segment]:
    overall = Fraction(sum(part.events for part in parts), sum(part.expected for part in parts))
    return [
        evolve(
            each,
            mean=None,
            events=nearest(events),
            median=curve and curve.median,
            curve=curve,
            lift=nearest(events / (expected * overall)) if expected * overall else None,
        )
        for each, (events, expected, curve) in zip(segments, parts, strict=True)
    ]


def _with_values(segments: Sequence[Segment], overall: float, *values: float) -> list[Segment]:
    def valued(segment: Segment, value: float) -> Segment:
        if not segment.size or not isfinite(value):
            return evolve(segment, mean=None, lift=None)
        lift = value / overall if overall and isfinite(overall) else None
        return evolve(segment, mean=None, value=value, lift=lift)

    return list(map(valued, segments, values))


def _with_rewards(segment: Segment, rewards: Rewards) -> Segment:
    means = dict.fromkeys(rewards.labels) | valmap(nearest, rewards.means)
    own = means[segment.label]
    return evolve(segment, rate=None, lift=None, mean=own, means=tuple(means.items()))


def _with_intervals(
    segments: Iterable[Segment],
    samples: Sequence[Sample],
    tree: TreeOrModel,
    held: Holdout | None,
    source: Source,
    level: float,
) -> Iterator[Segment]:
    data = None if held is None else held.data
    obstacle = why_no_intervals(tree, data)
    if obstacle or source == "training":
        reason = obstacle or "only rows that did not choose the splits give them"
        footnote = f"from {_ROWS[source]}, with no intervals: {reason}"
        yield from (evolve(each, source=source, footnote=footnote) for each in segments)
        return
    footnote = f"from {_ROWS[source]}, with {percent(level, 15)} intervals"
    is_rate = predicts_rates(tree, data)
    for each, sample in zip(segments, samples, strict=True):
        low, high = interval_of(sample, each.rate, level, is_rate=is_rate) or (None, None)
        yield evolve(each, low=low, high=high, level=level, source=source, footnote=footnote)


class _LeafTotals(NamedTuple):
    """By leaf, the weight of its rows, and an amount in it and in all the leaves together.

    The amount is the weight of the leaf's label, or the weighted total of a numeric target. All but
    `counted` are under any priors, which leave the weight of all the rows as it is.
    """

    known: KnownCells
    weight: Exact
    counted: Sequence[Exact]
    sizes: Sequence[Exact]
    amounts: Sequence[Exact]
    overall: Sequence[Exact]
    samples: Sequence[Sample] = ()


def _trained(tree: TreeOrModel, labels: Sequence[Value]) -> _LeafTotals:
    root: Any = tree_of(tree).stats
    parts: list[Any] = [leaf.stats for leaf in leaves(tree)]
    known, counted = table_cells(tree), [part.n for part in parts]
    if objective_of(root).term_loss:  # whose sums hold no total of the target
        return _LeafTotals(known, root.n, counted, counted, (), ())
    if root.task == "regression":
        amounts = [part.total for part in parts]
        return _LeafTotals(known, root.n, counted, counted, amounts, [root.total] * len(parts))
    factors: list[Exact] = objective_of(root).population_weights(root.labels)

    def amount(stats: Counts, label: Value) -> Exact:
        place = stats.labels.index(label)
        return stats.mass[place] * factors[place]

    sizes: list[Any] = [sum(map(mul, part.mass, factors)) for part in parts]
    amounts, overall = list(map(amount, parts, labels)), [amount(root, label) for label in labels]
    return _LeafTotals(known, total(sizes), counted, sizes, amounts, overall)


def _held_out(tree: TreeOrModel, labels: Sequence[Value], held: Holdout) -> _LeafTotals:
    of_block = partial(_route_block, tree, labels)
    new, irregular, powers, *sums = held.sums([tree], of_block)
    new.note()
    note_absent_classes(tree, held)
    known = KnownCells(levels_of(tree), frozenset(irregular), orders_of(tree))
    totals = _LeafTotals(known, held.census.weight, *(each * held.census.unit for each in sums))
    return totals._replace(samples=samples_of(powers, is_rate=predicts_rates(tree, held.data)))


def _route_block(tree: TreeOrModel, labels: Sequence[Value], rows: HeldRows) -> list[Any]:
    found = routed(tree, rows.data)
    irregular = Counter(irregular_rows(tree, found.columns).keys())
    leaf = found.leaf_ids()
    powers = power_sums(rows, leaf, len(labels))
    return [found.novelty, irregular, powers, *_by_leaf(tree, labels, rows, leaf)]


def _by_leaf(
    tree: TreeOrModel, labels: Sequence[Value], rows: HeldRows, leaf: NDArray[np.intp]
) -> list[Any]:
    count, target = len(labels), rows.data.target
    counted = weights_by(leaf, rows.weights, count)
    if not isinstance(target, Categories):
        numerators, unit = scaled(target)
        amounts = weights_by(leaf, numerators.astype(object) * rows.weights, count) / Fraction(unit)
        return [counted, counted, amounts, np.full(count, total(amounts))]
    known = tree_of(tree).stats.labels
    places, names = {label: place for place, label in enumerate(known)}, truths_for(target, known)
    wanted = np.array([places[label] for label in labels])
    truths = np.array([places.get(each, len(known)) for each in names])[target.codes]
    *factors, unit = with_common_denominator(rows.objective.population_weights(names))
    weights = rows.weights
    if set(factors) != {1}:
        weights = weights * np.array(factors, object)[target.codes]
    sizes = weights_by(leaf, weights, count)
    amounts = weights_by(leaf, weights * (truths == wanted[leaf]), count)
    overall = weights_by(truths, weights, len(known) + 1)[wanted]
    return [counted, *(each / Fraction(unit) for each in (sizes, amounts, overall))]


def _segment(leaf: int, way: LeafPath, label: Value, totals: _LeafTotals) -> Segment:
    size, counted = Fraction(totals.sizes[leaf]), nearest(totals.counted[leaf])
    segment = Segment(
        leaf,
        way.direct_rule(),
        counted,
        nearest(size / totals.weight),
        None,
        label,
        filled=tuple(way.filled),
        rules=Lazy(LeafPath.rules_within, way, DEFAULT_BUDGET),
        known=totals.known,
    )
    if not size or not len(totals.amounts):
        return segment
    own, overall = totals.amounts[leaf] / size, Fraction(totals.overall[leaf]) / totals.weight
    segment = (
        evolve(segment, mean=float(own)) if label is None else evolve(segment, rate=float(own))
    )
    return evolve(segment, lift=nearest(own / overall) if overall else None)
