"""Columns that compare a model with other rows, and a builder with itself."""

import json
from collections import Counter
from math import log

import pytest

import funtree as ft
from tests.pairs import plain
from tests.pairs.table import NO_COUNTS, close, column


def leaf_shares(kind, rows, weight):
    totals = Counter()
    for row, leaf in zip(rows, plain.leaf_ids(kind.subject, rows), strict=True):
        totals[leaf] += weight(row)
    return [totals[leaf] / totals.total() for leaf in range(len(plain.leaves(kind.tree)))]


@column("drift", **NO_COUNTS, one_leaf="a tree of one leaf")
def test_drift(kind):
    """C4.5 shares a row among leaves, so only its own rows are tried on it."""
    own = ft.drift(kind.subject, kind.data)
    weights = [plain.weight(leaf.stats) for _, leaf in plain.leaves(kind.tree)]
    assert [leaf.before for leaf in own.leaves] == close([each / sum(weights) for each in weights])
    assert not own.drifted and not own.splits and not own.columns
    if "shared_rows" in kind.traits:
        assert own.psi == close(0)
        return
    found = ft.drift(kind.subject, kind.held_data)
    expected = leaf_shares(kind, kind.held_out, kind.row_weight)
    assert [leaf.now for leaf in found.leaves] == close(expected)


@column("funtree drift", one_leaf="a tree of one leaf")
def test_drift_from_a_baseline(kind, command):
    found = json.loads(
        command("drift tree.json held.csv --baseline grid.parquet --limit 99 --json")
    )
    before, now = (leaf_shares(kind, rows, lambda _: 1) for rows in (kind.grid, kind.held_out))
    for leaf, p, q in zip(found["leaves"], before, now, strict=True):
        assert (leaf["before"], leaf["now"]) == close((p, q))
        assert not p * q or leaf["psi"] == close((q - p) * log(q / p))


@column("stability")
def test_stability(kind):
    trees = []

    def grow(rows):
        trees.append(plain.largest(built := kind.grow(rows)))
        return built

    found = ft.stability(kind.data, grow=grow, repeats=2)
    assert found.leaves == tuple(len(plain.leaves(tree)) for tree in trees)
    roots = [getattr(plain.tree_of(tree), "feature", None) for tree in trees]
    for use in found.features:
        assert use.used == sum(use.feature in plain.asked(tree) for tree in trees) / 2
        assert use.at_root == roots.count(use.feature) / 2
    assert found.agreement == pytest.approx(0, abs=1) and found.text()
