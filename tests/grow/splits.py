"""Every split that CART may choose, scored slowly in Fractions. A row is a dict."""

from collections import Counter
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


def groups(rows, feature, min_level):
    """Each known value by itself, and last those of fewer than `min_level` rows together."""
    sizes = Counter(row[feature] for row in rows if row[feature] is not None)
    rare = {value for value in sizes if isinstance(value, str) and sizes[value] < min_level}
    return [{value} for value in sorted(sizes.keys() - rare)] + [rare] * bool(rare)


def left_sets(rows, feature, labels, singly, min_level):
    """The sets of known values that may go left."""
    parts = groups(rows, feature, min_level)
    sizes = range(1, len(parts))
    if parts and isinstance(min(parts[0]), str):
        if singly:
            return parts if len(parts) > 1 else []
        if len(labels) > 2:
            return [set().union(*some) for size in sizes for some in combinations(parts, size)]

        def mean(part):
            found = stats([row for row in rows if row[feature] in part], labels)
            return found.shares[-1] if labels else found.mean

        parts.sort(key=mean)
    return [set().union(*parts[:size]) for size in sizes]


def candidates(rows, labels, *, min_leaf=1, singly=False, min_level=1):
    """Each (feature, left rows, right rows), by column and then from the lowest threshold."""
    for feature in [name for name in rows[0] if name.startswith("x")]:
        sets = [
            s | gap
            for s in left_sets(rows, feature, labels, singly, min_level)
            for gap in ({None}, set())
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
