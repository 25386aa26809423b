"""Columns that answer a model's questions on other rows, or say how far its figures hold there."""

import pickle
from collections import Counter
from itertools import accumulate
from math import hypot, sqrt
from operator import truediv
from statistics import median

import pytest
from scipy.stats import norm, t

import funtree as ft
from tests.pairs import plain, sums
from tests.pairs.table import close, column
from tests.pairs.test_editing import check_counts


def by_design(weights, values):
    """The size at which the variance of a mean is that which the weighted residuals show."""
    mean = sums.mean(weights, values)
    squares = [w * (value - mean) ** 2 for w, value in zip(weights, values, strict=True)]
    return sum(squares) / sums.mean(weights, squares) if any(squares) else None


def heaviness(kind, rows, label):
    """Σw² / Σw of a label's rows, over that of the others."""
    sides = [[kind.row_weight(r) for r in rows if (kind.truth(r) == label) == k] for k in (1, 0)]
    return truediv(*(sums.mean(each, each) for each in sides)) if all(sides) else None


def effective_size(kind, rows, every_leaf, is_rate):
    weights, truths = list(map(kind.row_weight, rows)), list(map(kind.truth, rows))
    kish = sum(weights) ** 2 / sum(w * w for w in weights)
    if not kind.labels:
        size = by_design(weights, truths) or kish
        return size if is_rate else min(kish, size)
    if len(set(truths)) > 1:
        return min(kish, *(by_design(weights, [y == k for y in truths]) for k in set(truths)))
    shown = [ratio for each in every_leaf if (ratio := heaviness(kind, each, truths[0]))]
    return kish * min(1, median(shown or [1]))


def skewness(kind, leaves, every_leaf, is_rate):
    """That of some leaves' weighted residuals, or 0 if it is within three standard errors."""
    cubes = whole = variance = 0
    for rows in filter(None, leaves):
        weights, truths = list(map(kind.row_weight, rows)), list(map(kind.truth, rows))
        errors = [
            w * (y - sums.mean(weights, truths)) for w, y in zip(weights, truths, strict=True)
        ]
        size = effective_size(kind, rows, every_leaf, is_rate)
        part = sum(e**2 for e in errors) ** 1.5 / sqrt(size)
        cubes, whole = cubes + sum(e**3 for e in errors), whole + part
        variance += 6 * part**2 / size
    return cubes / whole if cubes**2 > 9 * variance else 0


def interval(kind, rows, every_leaf, level):
    """Wilson's for the last label, or Student's; under a deviance, the rates that pass a test."""
    if not rows or kind.traits & {"priors", "sums", "rewards"}:
        return None, None
    is_rate = kind.objective in ("poisson", "gamma", "tweedie")
    weights = [kind.row_weight(row) for row in rows]
    values = [kind.truth(r) == kind.last_label if kind.labels else kind.truth(r) for r in rows]
    mean, size = sums.mean(weights, values), effective_size(kind, rows, every_leaf, is_rate)
    if kind.labels:
        z = norm.ppf((1 + level) / 2)
        reach = z * sqrt(z * z + 4 * size * mean * (1 - mean))
        return tuple(
            (2 * size * mean + z * z + each) / (2 * (size + z * z)) for each in (-reach, reach)
        )
    variance = sums.mean(weights, [(value - mean) ** 2 for value in values])
    if size < 2 or not variance:
        return None, None
    reach = t.ppf((1 + level) / 2, float(size - 1)) * sqrt(variance / (size - 1))
    skew = max(
        (skewness(kind, each, every_leaf, is_rate) for each in ([rows], every_leaf)), key=abs
    )
    shift = reach**2 * skew / sqrt(variance) / 2
    low, high = (mean + shift + sign * hypot(shift, reach) for sign in (-1, 1))
    if not is_rate:
        return min(low, mean - reach), max(high, mean + reach)
    centre = mean + reach**2 / mean / 2
    return centre - sqrt(centre**2 - mean**2), max(high, centre + sqrt(centre**2 - mean**2))


def check_intervals(kind, subject, rows, found, source):
    reaching = sums.rows_by_node(subject, rows)
    by_leaf = [reaching[address] for address, _ in plain.leaves(subject)]
    expected = [interval(kind, each, by_leaf, 0.9) for each in by_leaf]
    assert [(each.low, each.high) for each in found] == close(expected)
    assert {each.source for each in found} == {source}


def check_honest(kind, model, rows):
    check_counts(kind, model, rows)
    assert model.honest and model == pickle.loads(pickle.dumps(model))
    check_intervals(
        kind, model, rows, ft.segments(model, label=kind.last_label, level=0.9), "honest"
    )


@column("segments")
def test_intervals_on_held_out_rows(kind):
    found = ft.segments(kind.subject, kind.held_data, label=kind.last_label, level=0.9)
    if "rewards" not in kind.traits:  # whose intervals are of rewards, and have their own tests
        check_intervals(kind, kind.subject, kind.held_out, found, "held-out")


@column("segments")
def test_the_training_table_gives_no_intervals(kind):
    found = ft.segments(kind.subject, kind.data.take(slice(None, None, -1)))
    is_handmade = "no_rows" in kind.traits and not kind.name.startswith("combine")
    source = "held-out" if is_handmade else "training"
    assert {each.source for each in found} == {source}
    assert any(each.low is not None for each in found) == (source == "held-out")


@column("honest_refit")
def test_honest_refit(kind, tmp_path):
    model = ft.honest_refit(kind.subject, kind.held_data)
    assert plain.leaf_ids(model, kind.grid) == plain.leaf_ids(kind.subject, kind.grid)
    check_honest(kind, model, kind.held_out)
    ft.save(model, path=tmp_path / "tree.json")
    assert ft.load(tmp_path / "tree.json") == model
    for export in ft.to_text, ft.to_svg, ft.to_dot:
        assert "honest counts" in export(model)
    if model.tree.children:
        with pytest.warns(ft.DataWarning, match="no longer honest"):
            assert not ft.collapse(model).honest


@column(
    "honest", monotone="cannot keep monotone trends", ready_made="only the rows that it is given"
)
def test_honest(kind):
    model = ft.honest(kind.data, grow=kind.grow, share=0.7)
    given = []
    ft.honest(kind.data, grow=lambda rows: given.append(rows) or ft.cart(rows), share=0.7)
    grown = plain.largest(kind.grow(*given))
    assert plain.leaf_ids(model, kind.grid) == plain.leaf_ids(grown, kind.grid)

    def cells(data):
        weights = data.weights.cells() if data.weights else [1] * len(data)
        return [(*row.values(), weight) for row, weight in zip(data.rows(), weights, strict=True)]

    left, rows = Counter(cells(kind.data)) - Counter(cells(*given)), []
    for key, row in zip(cells(kind.data), kind.training, strict=True):
        rows += [row] * (left[key] > 0)
        left[key] -= 1
    assert len(rows) == 18
    check_honest(kind, model, rows)


@column("importances", no_rows="counted no rows")
def test_importances_on_held_out_rows(kind):
    """Each feature has what its splits save down to its best depth, unless there are equations."""
    found = ft.importances(kind.subject, kind.held_data)
    assert found.keys() == set(plain.asked(kind.subject))
    if kind.traits & {"equations", "survival"}:
        assert min(found.values()) >= 0 and sum(found.values()) > 0
        return
    reaching = sums.rows_by_node(kind.subject, kind.held_out)
    population = sums.class_weights(kind, kind.held_out)

    def loss(stats, rows):
        if kind.objective or not kind.labels:
            return sum(w * e for w, e in sums.losses(kind, ft.Leaf(stats), rows, population))
        shares = list(zip(kind.labels, plain.shares(stats), strict=True))
        return sum(
            kind.row_weight(row) * (share - (label == kind.truth(row))) ** 2
            for row in rows
            for label, share in shares
        )

    lost = {at: loss(node.stats, reaching[at]) for at, node in plain.nodes(kind.subject)}
    saved = Counter()
    for address, node in plain.inner_nodes(kind.subject):
        below = (lost[*address, child] for child in range(len(node.children)))
        saved[node.feature, len(address)] += lost[address] - sum(below)
    whole = sum(map(kind.row_weight, kind.held_out)) if kind.objective == "additive" else lost[()]
    by_depth = {name: [saved[name, depth] for depth in range(len(lost))] for name in found}
    best = {name: max(accumulate(each, initial=0)) for name, each in by_depth.items()}
    assert found == close({name: amount / whole for name, amount in best.items()})
