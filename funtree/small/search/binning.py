"""Ranks, targets and an objective, as the histogram kernels want them."""

from math import frexp
from typing import NamedTuple

import numpy as np

from funtree.data.columns import Categories, is_nominal
from funtree.errors import DataError, option
from funtree.grow.rare import Mask, rare_levels
from funtree.grow.training import Training, float_targets, float_weights
from funtree.kernels.histograms import AMOUNTS, Binned, Criterion, Offers
from funtree.kernels.tally import Floats, Ints
from funtree.objectives.classes import OnClasses
from funtree.objectives.decisions import Matrix
from funtree.objectives.numbers import Pinball, Poisson
from funtree.objectives.probabilities import Brier, LogLoss
from funtree.small.search.coding import Coded, Ranks

_BINS = 64
_MOST_LEVELS = 1024
_FAINTEST = 1e-100  # the emphasis of a class on which nothing can be lost
_RARE = 5  # as in `cart`


class Sample(NamedTuple):
    """Rows, each with one or more entries: its share of a class, or its target within ±1."""

    ranks: Ranks  # feature by row
    weight: Floats  # by row
    row: Ints  # by entry, in order
    slot: Ints  # by entry
    value: Floats  # by entry


def pooled_levels(rows: Training) -> dict[int, Mask]:
    """The levels that `cart` searches as one, and more where a histogram would be too long."""
    rare = rare_levels(rows, _RARE)
    for feature, column in enumerate(rows.data.features):
        if is_nominal(column) and len(column.levels) > _MOST_LEVELS:
            codes = column.codes[rows.source]
            counts = np.bincount(codes[codes >= 0], minlength=len(column.levels))
            rarest = (np.argsort(-counts, kind="stable").argsort() >= _MOST_LEVELS) & (counts > 0)
            if rarest.any():
                rare[feature] = rarest | rare.get(feature, False)
    return rare


def slot_count(rows: Training) -> int:
    """One for each class; but a single one serves for two, as it does for a number."""
    by_class = rows.classes > 2 or isinstance(rows.data.objective, LogLoss)
    return rows.classes if by_class else 1


def real_sample(table: Coded) -> Sample:
    """The rows themselves."""
    rows, each = table.rows, np.arange(len(table.rows))
    weight = float_weights(rows)
    weight = weight / weight.max()
    if slot_count(rows) > 1:
        return Sample(table.ranks, weight, each, rows.label.astype(np.int64), np.ones(len(rows)))
    return Sample(table.ranks, weight, each, 0 * each, real_values(rows))


def real_values(rows: Training) -> Floats:
    """Targets that need one slot, brought within ±1."""
    if isinstance(rows.data.objective, Poisson):
        values = np.asarray(rows.target / max(rows.target[-1], 1), float)
    else:
        values = rows.label.astype(float) if rows.classes else float_targets(rows)
    return np.asarray(values / (np.abs(values).max() or 1))


def emphasised(sample: Sample, rows: Training) -> Sample:
    """The sample with each class weighed by what its objective can lose on it."""
    objective, target = rows.data.objective, rows.data.target
    if not isinstance(objective, OnClasses) or not isinstance(target, Categories):
        return sample
    emphasis = np.array(objective.class_weights(target.levels), float).clip(min=_FAINTEST)
    if slot_count(rows) > 1:
        amount = sample.value * emphasis[sample.slot]
        factor = np.bincount(sample.row, amount)
    else:
        amount = sample.value * emphasis[1]
        factor = amount + (1 - sample.value) * emphasis[0]
    return sample._replace(weight=sample.weight * factor, value=amount / factor[sample.row])


def binned(table: Coded, sample: Sample) -> Binned:
    """A sample whose first rows are the table's own, with its amounts rounded to whole numbers."""
    nominal = table.rows.nominal
    tops = [_top_ranks(*each) for each in zip(table.ranks, nominal, strict=True)]
    first_bin = np.cumsum([0, *map(len, tops)])
    bins = np.empty(sample.ranks.shape[::-1], np.uint32)
    for feature, top in enumerate(tops):
        bin_of_rank = first_bin[feature] + top.searchsorted(np.arange(top[-1] + 1))
        bins[:, feature] = bin_of_rank[sample.ranks[feature]]
    weight = np.rint(sample.weight * 2.0 ** (50 - frexp(sample.weight.sum())[1])).clip(min=1)
    every = np.arange(len(weight) + 1)
    return Binned(
        ranks=np.ascontiguousarray(sample.ranks),
        bins=bins,
        first_bin=first_bin,
        top_rank=np.concatenate(tops),
        nominal=nominal,
        real=(every[:-1] < len(table.rows)).astype(float),
        weight=weight,
        first_entry=sample.row.searchsorted(every).astype(np.uint32),
        place=(sample.slot + AMOUNTS).astype(np.uint32),
        amount=np.rint(weight[sample.row] * sample.value),
    )


def _top_ranks(ranks: Ranks, nominal: bool) -> Ints:
    """The highest rank in each bin. Edges that ties leave unused go evenly among the values."""
    distinct = int(ranks.max())
    if nominal or distinct <= _BINS:
        return np.arange(distinct + 1)
    known, steps = np.sort(ranks[ranks > 0]), np.arange(1, _BINS + 1)
    tops = np.unique(known[steps * len(known) // _BINS - 1])
    spare = _BINS - len(tops)
    return np.union1d(tops, np.linspace(0, distinct, spare + 1).astype(np.int64))


def check_objective(rows: Training) -> None:
    if isinstance(objective := rows.data.objective, Pinball):
        greedy = option("learner", "cart", python="best_by_size on the tree that cart grows")
        raise DataError(
            f"search needs a loss that follows from sums over rows, unlike {objective}: use "
            + greedy
        )


def criterion(rows: Training, table: Binned, min_leaf: int) -> Criterion:
    objective = rows.data.objective
    logarithmic = isinstance(objective, LogLoss | Poisson)
    amounts = (
        table.amount
        if logarithmic
        else table.amount**2 / table.weight.repeat(np.diff(table.first_entry))
    )
    return Criterion(
        logarithmic=logarithmic,
        errors=bool(rows.classes) and not isinstance(objective, LogLoss | Brier),
        prices=_prices(rows),
        min_leaf=min_leaf,
        tolerance=float(amounts.sum()) * 2.0**-40,
    )


def _prices(rows: Training) -> Floats:
    """Said by truth, for each unit of a weight that already holds the truth's mean price."""
    objective = rows.data.objective
    if not isinstance(objective, Matrix) or rows.classes < 3:
        return np.zeros((0, 0))
    assert isinstance(rows.data.target, Categories)
    labels = rows.data.target.levels
    prices = np.array(
        [[objective.price(truth, said) for truth in labels] for said in labels], float
    )
    prices -= prices.min(axis=0)
    return np.asarray(prices * (len(labels) - 1) / np.where(prices.any(axis=0), prices.sum(0), 1))


def blank_offers(table: Binned, width: int) -> Offers:
    features, bins = len(table.nominal), np.diff(table.first_bin)
    return Offers(
        merit=np.zeros(features),
        cut=np.zeros(features, np.int64),
        sides=np.zeros((features, bins[table.nominal].max(initial=1)), np.uint8),
        order=np.zeros(bins.max(), np.int64),
        left=np.zeros(width),
    )
