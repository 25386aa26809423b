"""Every split that CART may choose, scored slowly in Fractions. A row is a dict."""

from fractions import Fraction
from itertools import combinations

import funtree as ft
from funtree.core.route import child_index


def weight(row):
    return Fraction(str(row.get("w", 1)))


def stats(rows, labels):
    if labels:
        return ft.Counts(labels, [sum(weight(r) for r in rows if r["y"] == y) for y in labels])
    pairs = [(weight(row), Fraction(str(row["y"]))) for row in rows]
    return ft.Moments(*(sum(w * y**power for w, y in pairs) for power in range(3)))


def left_sets(rows, feature, labels, singly):
    """The sets of known values that may go left."""
    values = sorted({row[feature] for row in rows} - {None})
    if values and isinstance(values[0], str):
        if singly:
            return [{value} for value in values if len(values) > 1]
        if len(labels) > 2:
            return [set(c) for size in range(1, len(values)) for c in combinations(values, size)]

        def mean(value):
            found = stats([row for row in rows if row[feature] == value], labels)
            return found.shares[-1] if labels else found.mean

        values.sort(key=mean)
    return [set(values[:size]) for size in range(1, len(values))]


def candidates(rows, labels, *, min_leaf=1, singly=False):
    """Each (feature, left rows, right rows), by column and then from the lowest threshold."""
    for feature in [name for name in rows[0] if name.startswith("x")]:
        sets = [
            s | gap for s in left_sets(rows, feature, labels, singly) for gap in ({None}, set())
        ]
        for chosen in [*sets, {row[feature] for row in rows} - {None}]:
            left = [row for row in rows if row[feature] in chosen]
            right = [row for row in rows if row[feature] not in chosen]
            if min(len(left), len(right)) >= min_leaf:
                yield feature, left, right


def populated(tree, rows):
    """Each node, with the rows that reach it."""
    yield tree, rows
    for i, child in enumerate(tree.children):
        yield from populated(child, [r for r in rows if child_index(tree, r[tree.feature]) == i])
