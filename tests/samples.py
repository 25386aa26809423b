"""Small trees built by hand, for tests that need no builder."""

import funtree as ft
from funtree.core.stats import combined


def leaf(*mass, labels="abcdef"):
    return ft.Leaf(ft.Counts(tuple(labels[: len(mass)]), mass))


def binary(test, left, right, default=0):
    return ft.Binary(left.stats + right.stats, test, left, right, default)


def split(feature, branches, default=0):
    children = tuple(branches.values())
    stats = combined(child.stats for child in children)
    return ft.Split(stats, feature, tuple(branches), children, default)


def chain(depth):
    """Labels that alternate along x, cut off one row at a time."""
    tree = leaf(1 - depth % 2, depth % 2)
    for x in reversed(range(depth)):
        tree = binary(ft.AtMost("x", x + 0.5), leaf(1 - x % 2, x % 2), tree, 1)
    return tree
