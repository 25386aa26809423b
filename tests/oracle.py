"""Pruning by brute force and by the book, in Fractions. Slow, recursive and plainly right."""

from fractions import Fraction
from itertools import product
from math import inf

from attrs import evolve

import funtree as ft
from funtree.costs import error


def rebuilt(node, children):
    if isinstance(node, ft.Binary):
        return evolve(node, left=children[0], right=children[1])
    return evolve(node, children=children)


def subtrees(tree):
    """Every pruned subtree."""
    if isinstance(tree, ft.Leaf):
        return [tree]
    choices = product(*map(subtrees, tree.children))
    return [ft.Leaf(tree.stats), *(rebuilt(tree, children) for children in choices)]


def size(tree):
    return sum(map(size, tree.children)) or 1


def loss(tree, alpha=0, cost=error):
    if isinstance(tree, ft.Leaf):
        return Fraction(str(cost(tree.stats))) + alpha
    return sum(loss(child, alpha, cost) for child in tree.children)


def prune(tree, alpha, cost=error):
    return min(subtrees(tree), key=lambda small: (loss(small, alpha, cost), size(small)))


def path(tree, cost=error):
    """Each (alpha, until, tree): the next alpha is the first at which a smaller tree ties."""
    points = {(size(small), loss(small, 0, cost)) for small in subtrees(tree)}
    alpha, current, found = Fraction(0), tree, []
    while (leaves := size(current)) > 1:
        spent = loss(current, 0, cost)
        until = max(0, min((c - spent) / (leaves - n) for n, c in points if n < leaves))
        found.append((alpha, until, current))
        alpha, current = until, prune(tree, until, cost)
    return [*found, (alpha, inf, current)]
