"""What mypy must conclude about stages. An ignore that is not needed is an error too."""

from fractions import Fraction
from math import sqrt
from typing import assert_type

import funtree as ft
from funtree.stage import stage


def entropy_like(stats: ft.Counts) -> float:
    return sqrt(stats.n)


def spread(stats: ft.Moments) -> Fraction:
    return stats.squares - stats.total * stats.mean


@ft.stage
def node_at(tree: ft.Tree, /, *, address: ft.Address) -> ft.Tree:
    return ft.subtree_at(tree, address)


@stage
def weight(tree: ft.Tree, /) -> float:
    return float(tree.stats.n)


def costs(tree: ft.Tree) -> None:
    cost: ft.Cost = entropy_like
    ft.prune(tree, alpha=1, cost=cost)
    ft.pruning_path(tree, cost=spread)
    ft.loss(tree, cost=lambda stats: stats.n / 2)
    ft.loss(tree, cost=str)  # type: ignore[arg-type]


def values(data: ft.Dataset, tree: ft.Tree, test: ft.Question) -> None:
    assert_type(len(tree.stats.labels), int)
    assert_type(tree.stats.mean, Fraction)
    assert_type(data.features[0], ft.Column)
    assert_type(test.feature, str)
    assert_type(ft.rules(tree)[0], ft.Rule)
    assert_type(ft.walk(tree)[1][0], ft.Address)
    tree.stats.lables  # type: ignore[union-attr]  # noqa: B018


def waiting(data: ft.Dataset, tree: ft.Tree) -> None:
    assert_type(ft.score(tree, data), float)
    assert_type(ft.pipe(data, ft.cart, ft.score(data=data)), float)
    assert_type(ft.pipe(tree, node_at(address=(0,)), ft.explain(row={})), ft.Rule)
    assert_type(ft.pipe(tree, weight), float)
    ft.score(rows=data)  # type: ignore[call-overload]


def stages(data: ft.Dataset, tree: ft.Tree) -> None:
    assert_type(ft.cart(data, min_leaf=5), ft.Tree)
    assert_type(ft.prune(alpha=1)(tree), ft.Tree)
    assert_type(ft.cart(min_leaf=5)(max_depth=2)(data), ft.Tree)
    assert_type(ft.pipe(data, ft.cart(min_leaf=5), ft.prune(alpha=1), ft.leaf_count), int)
    assert_type(ft.pipe(data, ft.cross_validate(grow=ft.c45), ft.select(within_se=1)), ft.Tree)
    assert_type(ft.pruning_path(tree)[0].alpha, Fraction)
    assert_type(ft.Moments(1, 1, 1).mean, Fraction)

    ft.prune(alfa=1)  # type: ignore[call-overload]
    ft.prune(tree)  # type: ignore[call-overload]
    ft.cart(data, min_leaf="5")  # type: ignore[call-overload]
    ft.pipe(data, ft.prune(alpha=1))  # type: ignore[arg-type]


def selection(data: ft.Dataset, tree: ft.Tree, model: ft.Model) -> None:
    def with_schema(rows: ft.Dataset) -> ft.Model:
        return ft.model(ft.cart(rows), rows)

    assert_type(ft.validate(tree, data)[0], ft.Scored)
    assert_type(ft.validate(model, data)[0], ft.Scored[ft.Model])
    assert_type(ft.select(ft.validate(tree, data=data)), ft.Tree)
    assert_type(ft.select(ft.validate(ft.Leaf(tree.stats), data)), ft.Tree)
    assert_type(ft.select(ft.validate(model, data), within_se=1), ft.Model)
    assert_type(ft.select(ft.validate({1: model}, data)), ft.Model)
    assert_type(ft.select(ft.validate(ft.search(data), data)), ft.Tree)
    assert_type(ft.pipe(model, ft.validate(data=data), ft.select(within_se=1)), ft.Model)
    assert_type(ft.pipe(tree, ft.validate(data=data), ft.select), ft.Tree)
    assert_type(ft.select(ft.cross_validate(data)), ft.Tree)
    assert_type(ft.select(ft.cross_validate(data, grow=with_schema)), ft.Model)
    assert_type(ft.select(ft.cross_validate(data, grow=ft.search(max_leaves=4))), ft.Tree)
    assert_type(ft.select(ft.cross_validate(data, grow=ft.optimal_tree(max_depth=2))), ft.Tree)
    assert_type(ft.pipe(data, ft.cross_validate(grow=with_schema), ft.select), ft.Model)
    assert_type(ft.prune_reduced_error(model, data), ft.Model)
    assert_type(ft.prune_reduced_error(tree, data=data), ft.Tree)
    assert_type(ft.evaluate(model, data), ft.Evaluation)

    ft.cross_validate(data, fold=3)  # type: ignore[call-overload]
    ft.validate(tree)  # type: ignore[call-overload]


def models(data: ft.Dataset, tree: ft.Tree, model: ft.Model) -> None:
    assert_type(ft.prune(model, alpha=1), ft.Model)
    assert_type(ft.refit(model, data), ft.Model)
    assert_type(ft.prune(alpha=1)(alpha=2)(model), ft.Model)
    assert_type(ft.pipe(tree, ft.model(data=data), ft.prune(alpha=1), ft.simplify), ft.Model)
    assert_type(ft.pipe(data, ft.cart, ft.prune(alpha=1), ft.simplify), ft.Tree)
    assert_type(ft.pruning_path(model)[0].tree, ft.Model)
    assert_type(ft.pruning_path(tree)[0].tree, ft.Tree)
    assert_type(ft.pipe(model, ft.pruning_path)[0].tree, ft.Model)
    assert_type(ft.best_by_size(model, max_leaves=3)[2], ft.Model)
    assert_type(ft.pruned_subtrees(model)[0], ft.Model)
