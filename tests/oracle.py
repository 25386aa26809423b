"""Pruning by brute force and by the book, in Fractions. Slow, recursive and plainly right."""

from fractions import Fraction
from itertools import product
from math import inf, sqrt

import numpy as np
from attrs import evolve

import funtree as ft
from funtree.core.route import child_index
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


def leaf_for(tree, row):
    while not isinstance(tree, ft.Leaf):
        tree = tree.children[child_index(tree, row[tree.feature])]
    return tree


def row_losses(tree, data):
    """Each row's (weight, loss): 0 or 1 for a label, and the squared miss for a number."""
    columns = {column.name: column.cells() for column in data.features}
    weights = [1] * len(data) if data.weights is None else data.weights.cells()
    found = []
    for i, (weight, y) in enumerate(zip(weights, data.target.cells(), strict=True)):
        stats = leaf_for(tree, {name: cells[i] for name, cells in columns.items()}).stats
        if isinstance(stats, ft.Counts):
            found.append((Fraction(str(weight)), int(y != stats.prediction)))
        else:
            found.append((Fraction(str(weight)), (Fraction(str(y)) - stats.mean) ** 2))
    return found


def estimate(losses):
    """The weighted mean of some rows' losses, exactly, and its standard error."""
    weight = sum(w for w, _ in losses)
    mean = sum(w * e for w, e in losses) / weight
    return mean, sqrt(sum((w * (e - mean)) ** 2 for w, e in losses) / weight**2)


def prune_reduced_error(tree, data):
    return min(subtrees(tree), key=lambda t: (estimate(row_losses(t, data))[0], size(t)))


def cross_validate(data, grow, folds, cost=error):
    """Each step's (error, se), from pruning every fold's tree afresh at the step's alpha."""
    folds = np.array(folds)
    weights = np.array([w for w, _ in row_losses(grow(data), data)])
    found = []
    for alpha, until, _ in path(grow(data), cost):
        losses = []
        for fold in set(folds[weights > 0]):
            share = weights[folds != fold].sum() / weights.sum()
            *_, small = (
                tree
                for start, _, tree in path(grow(data.take(folds != fold)), cost)
                if until == inf or start**2 <= alpha * until * share**2
            )
            losses += row_losses(small, data.take(folds == fold))
        found.append(estimate(losses))
    return found
