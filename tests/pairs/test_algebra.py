"""Columns that make new trees from a model, against its predictions on the whole grid."""

import funtree as ft
from tests.pairs import plain
from tests.pairs.table import column

LINEAR = {"equations": "needs constant leaves"}


def predictions(kind, subject):
    """What a new tree predicts on the grid. It is a Model if the old one was, and can be saved."""
    expected = [plain.predict(subject, row) for row in kind.grid]
    assert isinstance(subject, ft.Model) == isinstance(kind.subject, ft.Model)
    assert ft.predict(subject, kind.grid).tolist() == expected
    assert ft.from_json(ft.to_json(subject)) == plain.tree_of(subject)
    return expected


@column("map_leaves", **LINEAR)
def test_map_leaves(kind):
    assert ft.map_leaves(kind.subject, using=lambda predicted: predicted) == kind.subject
    for using in repr, lambda predicted: len(str(predicted)) / 2, kind.predictions[0].__eq__:
        mapped = ft.map_leaves(kind.subject, using=using)
        assert predictions(kind, mapped) == list(map(using, kind.predictions))
        assert plain.leaf_ids(mapped, kind.grid) == plain.leaf_ids(kind.subject, kind.grid)


@column("combine", **LINEAR)
def test_combine(kind):
    """Beside its own bare tree, which has no fillers, and a rule about a missing cell."""
    rule = ft.branch(ft.IsKnown(kind.names[-1]), ft.leaf(False), ft.leaf(True))
    trees = [kind.subject, rule, kind.tree]
    combined = ft.combine(trees, using=repr)
    expected = [repr([plain.predict(tree, row) for tree in trees]) for row in kind.grid]
    assert predictions(kind, combined) == expected
    assert set(plain.leaf_ids(combined, kind.grid)) == set(range(len(plain.leaves(combined))))


@column("combine", **LINEAR)
def test_a_combined_tree_counts_rows_and_predicts_as_before(kind):
    combined = ft.combine([kind.subject] * 2, using=min)
    counted = ft.refit(combined, kind.data, keep_predictions=True)
    assert predictions(kind, counted) == kind.predictions
    assert plain.weight(plain.tree_of(counted).stats) > 0
    assert ft.is_pruning_of(ft.prune(counted, alpha=1), counted)
