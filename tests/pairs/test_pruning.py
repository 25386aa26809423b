"""Columns that prune a model by its own counts, against a search of all its prunings."""

import json
import re
from fractions import Fraction
from hashlib import sha256
from itertools import pairwise
from math import lgamma, log, log2, sqrt

import pytest
from attrs import evolve

import funtree as ft
from funtree.verify.certificates import checker
from tests import oracle, quinlan
from tests.pairs import plain, sums
from tests.pairs.table import NO_COUNTS, close, column

NEEDS_CLASSES = {"regression": "needs classes", "rewards": "needs classes"} | NO_COUNTS
COUNTS_ERRORS = NEEDS_CLASSES | {"objective": "counts errors, and cannot honour"}


def alphas(kind):
    """Where each step starts, at which two trees tie, and a little past that."""
    return [start + more for start, *_ in sums.path(kind) for more in (0, Fraction(1, 99))]


def from_the_leaves(tree, is_cut):
    """Prune the children, and then the node if `is_cut` says so of what is left."""
    if not tree.children:
        return tree
    node = oracle.rebuilt(tree, [from_the_leaves(child, is_cut) for child in tree.children])
    return ft.Leaf(node.stats) if is_cut(node) else node


def least(kind, judge):
    """The smallest of the prunings that are judged least."""
    return kind.like(min(oracle.subtrees(kind.tree), key=lambda t: (judge(t), oracle.size(t))))


def over_leaves(tree, measure):
    return sum(measure(leaf.stats) for _, leaf in plain.leaves(tree))


@column("loss")
def test_loss(kind):
    """Unless rows were shared among leaves or never counted, it is what the training rows lose."""
    expected = sums.total_cost(kind, kind.tree)
    assert ft.loss(kind.subject, alpha=2) == expected + 2 * oracle.size(kind.tree)
    if kind.traits.isdisjoint({"shared_rows", "no_rows"}):
        losses = sums.losses(kind, kind.subject, kind.training)
        assert float(expected) == close(sum(weight * lost for weight, lost in losses))


@column("prune", "textbook.prune", **NO_COUNTS)
def test_prune(kind):
    for alpha in alphas(kind):
        expected = kind.like(oracle.prune(kind.tree, alpha, sums.cost(kind)))
        assert ft.prune(kind.subject, alpha=alpha) == expected
        assert ft.textbook.prune(kind.subject, alpha=alpha) == expected


@column("prune_bottom_up", **NO_COUNTS)
def test_prune_bottom_up(kind):
    def is_cut(node):
        as_leaf, as_is = (oracle.loss(t, alpha, cost) for t in (ft.Leaf(node.stats), node))
        return as_leaf <= as_is and not any(child.children for child in node.children)

    cost = sums.cost(kind)
    for alpha in alphas(kind):
        expected = kind.like(from_the_leaves(kind.tree, is_cut))
        assert ft.prune_bottom_up(kind.subject, alpha=alpha) == expected


def check_path(kind, steps):
    expected = [(a, b, sums.total_cost(kind, t), kind.like(t)) for a, b, t in sums.path(kind)]
    assert [(step.alpha, step.until, step.cost, step.tree) for step in steps] == expected


@column("pruning_path", **NO_COUNTS)
def test_pruning_path(kind):
    check_path(kind, ft.pruning_path(kind.subject))


@column("textbook.pruning_path", harmful_split="a cost that no split raises", **NO_COUNTS)
def test_the_textbooks_pruning_path(kind):
    check_path(kind, ft.textbook.pruning_path(kind.subject))


@column("weakest_links", **NO_COUNTS)
def test_weakest_links(kind):
    def g(node):
        saved = sums.cost(kind)(node.stats) - sums.total_cost(kind, node)
        return saved / (oracle.size(node) - 1)

    expected = [(address, g(node)) for address, node in plain.inner_nodes(kind.tree)]
    assert [(link.address, link.g) for link in ft.weakest_links(kind.subject)] == expected


@column("pruned_subtrees", "count_pruned_subtrees")
def test_pruned_subtrees(kind):
    expected, found = oracle.subtrees(kind.tree), list(ft.pruned_subtrees(kind.subject))
    assert ft.count_pruned_subtrees(kind.subject) == len(found) == len(expected)
    assert all(kind.like(tree) in found for tree in expected)


@column("best_by_size", **NO_COUNTS)
def test_best_by_size(kind):
    found = ft.best_by_size(kind.subject, max_leaves=4)
    small = [tree for tree in oracle.subtrees(kind.tree) if oracle.size(tree) <= 4]
    assert set(found) == set(map(oracle.size, small))
    for size, subject in found.items():
        costs = {tree: sums.total_cost(kind, tree) for tree in small if oracle.size(tree) == size}
        assert subject in [kind.like(tree) for tree in costs if costs[tree] == min(costs.values())]


@column("certificate", **NO_COUNTS)
def test_certificate(kind):
    text = ft.certificate(kind.subject)
    assert json.loads(text)["tree"] == sha256(ft.to_json(kind.tree).encode()).hexdigest()
    saved = ft.to_json(kind.subject)
    whole_floats_as_integers = re.sub(r"(?<=\d)\.0(?=[],}])", "", saved)
    checker.check(text, saved)
    checker.check(text, json.dumps(json.loads(whole_floats_as_integers), sort_keys=True, indent=1))
    for name in ("gini", "entropy") * kind.has_shares:
        proof = ft.certificate(kind.subject, cost=getattr(ft.costs, name))
        assert f"under {name}" in checker.check(proof, saved, name)
    with pytest.raises(checker.Rejected, match="costs are not the tree's"):
        checker.check(ft.certificate(kind.subject, cost=lambda s: ft.costs.error(s) + 1), saved)
    steps = [(Fraction(step["alpha"]), step["leaves"]) for step in json.loads(text)["steps"]]
    assert steps == [(alpha, oracle.size(tree)) for alpha, _, tree in sums.path(kind)]


@column("laws.nested", "laws.monotone", "laws.optimal", **NO_COUNTS)
def test_laws_of_paths(kind):
    steps = list(ft.pruning_path(kind.subject))
    assert ft.laws.nested(steps) is ft.laws.monotone(steps) is ft.laws.optimal(steps) is None
    for one, other in pairwise(steps):
        assert ft.laws.nested([other, one]).witness == ft.laws.monotone([other, one]).witness == 1
    assert ft.laws.optimal([*steps[:-1], evolve(steps[-1], until=steps[-1].alpha + 1)])


def estimated_errors(kind, stats):
    n = float(plain.weight(stats))
    return n and quinlan.upper_bound(n, float(sums.cost(kind)(stats)), 0.25)


@column("prune_pessimistic", **COUNTS_ERRORS)
def test_prune_pessimistic(kind):
    def is_cut(node):
        as_branch = over_leaves(node, lambda stats: estimated_errors(kind, stats))
        return estimated_errors(kind, node.stats) <= as_branch + 0.1

    assert ft.prune_pessimistic(kind.subject) == kind.like(from_the_leaves(kind.tree, is_cut))


@column(
    "prune_pessimistic",
    **COUNTS_ERRORS,
    verdicts="would lose this tree's verdicts",
)
def test_prune_pessimistic_with_raising(kind):
    """Whatever is raised, the leaves count the rows that reach them, and cuts cost little."""
    found = ft.prune_pessimistic(kind.subject, kind.data)
    tree = plain.tree_of(found)
    assert found == kind.like(tree)
    assert plain.sums(tree.stats) == sums.counted(kind, kind.training)
    if "shared_rows" not in kind.traits:
        reaching = sums.rows_by_node(found, kind.training)
        for address, node in plain.nodes(tree):
            assert plain.sums(node.stats) == sums.counted(kind, reaching[address])
    before, after = (over_leaves(t, lambda s: estimated_errors(kind, s)) for t in (kind.tree, tree))
    assert after <= before + 0.1 * (oracle.size(kind.tree) - oracle.size(tree)) + 1e-9


@column("prune_quinlan", **COUNTS_ERRORS)
def test_prune_quinlan(kind):
    def pruned(node):
        n, e = plain.weight(node.stats), sums.total_cost(kind, node) + oracle.size(node) / 2
        se = sqrt(max(e * (n - e), 0) / (n or 1))
        if not node.children or sums.cost(kind)(node.stats) + 0.5 <= e + se:
            return ft.Leaf(node.stats)
        return oracle.rebuilt(node, list(map(pruned, node.children)))

    assert ft.prune_quinlan(kind.subject) == kind.like(pruned(kind.tree))


@column("prune_minimum_error", **COUNTS_ERRORS)
def test_prune_minimum_error(kind):
    def expected_errors(stats):
        """By Laplace's rule, of the label that the leaf predicts."""
        n, right = plain.weight(stats), plain.sums(stats)[plain.prediction(stats)]
        return n * (1 - Fraction(right + 1, n + len(kind.labels)))

    found = ft.prune_minimum_error(kind.subject)
    assert found == least(kind, lambda tree: over_leaves(tree, expected_errors))


@column("prune_critical_value", **NEEDS_CLASSES)
def test_prune_critical_value(kind):
    def is_cut(node):
        cells = (
            (seen, Fraction(plain.weight(child.stats) * overall, plain.weight(node.stats) or 1))
            for child in node.children
            for seen, overall in zip(child.stats.mass, node.stats.mass, strict=True)
        )
        chi_square = sum((seen - due) ** 2 / due for seen, due in cells if due)
        return chi_square < 6 and not any(child.children for child in node.children)

    found = ft.prune_critical_value(kind.subject, critical=6)
    assert found == kind.like(from_the_leaves(kind.tree, is_cut))


@column("prune_mdl", **NEEDS_CLASSES)
def test_prune_mdl(kind):
    def bits(node):
        n, k, test = plain.weight(node.stats), len(kind.labels), getattr(node, "test", None)
        if not node.children:
            orders = lgamma(n + k) - lgamma(k) - sum(lgamma(c + 1) for c in node.stats.mass)
            return 1 + orders / log(2)
        tests = max(n - 1, 1) if isinstance(test, ft.AtMost) else 1
        tests = 2 ** (len(test.left | test.right) - 1) - 1 if isinstance(test, ft.OneOf) else tests
        return 1 + log2(len(plain.asked(kind.tree)) * tests) + sum(map(bits, node.children))

    assert ft.prune_mdl(kind.subject) == least(kind, lambda tree: round(bits(tree), 9))


@column("shrink", equations="already shrunk", quantiles="predicts quantiles", **NO_COUNTS)
def test_shrink(kind):
    found = ft.shrink(kind.subject, strength=20)
    assert found == kind.like(plain.tree_of(found))
    old, new = dict(plain.nodes(kind.tree)), dict(plain.nodes(found))

    def own(stats):
        return (
            [Fraction(t, stats.n) for t in stats.totals] if kind.rewards else plain.outputs(stats)
        )

    expected = {(): own(kind.tree.stats)}
    for address in list(old)[1:]:
        parent, child = old[address[:-1]].stats, old[address].stats
        kept = Fraction(plain.weight(parent), plain.weight(parent) + 20)
        steps = zip(expected[address[:-1]], own(parent), own(child), strict=True)
        expected[address] = [so_far + kept * (b - a) for so_far, a, b in steps]
    for address, node in new.items():
        if kind.rewards:  # it takes the action of the best shrunk mean, and keeps its own sums
            assert expected[address][node.stats.predicted] == close(max(expected[address]))
        else:
            assert list(map(float, plain.outputs(node.stats))) == close(expected[address])
        assert plain.sums(node.stats) == plain.sums(old[address].stats)
    assert plain.leaf_ids(found, kind.grid) == plain.leaf_ids(kind.subject, kind.grid)
    if "shared_rows" not in kind.traits:
        losses = sums.losses(kind, found, kind.training)
        assert float(ft.loss(found)) == close(sum(weight * lost for weight, lost in losses))
