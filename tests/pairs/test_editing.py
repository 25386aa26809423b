"""Columns that walk a model, or make another of its parts or of new rows."""

from contextlib import nullcontext
from fractions import Fraction
from functools import partial

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import funtree as ft
from tests import oracle
from tests.pairs import plain, sums
from tests.pairs.table import NO_COUNTS, close, column


def replaced(tree, address, subtree):
    if not address:
        return subtree
    children = list(tree.children)
    children[address[0]] = replaced(children[address[0]], address[1:], subtree)
    return oracle.rebuilt(tree, children)


def predictions(subject, rows):
    return [plain.predict(subject, row) for row in rows]


@column("walk", "leaves", "leaf_count", "depth", "fold")
def test_walking(kind):
    leaves = plain.leaves(kind.tree)
    assert list(ft.walk(kind.subject)) == list(plain.nodes(kind.tree))
    assert list(ft.leaves(kind.subject)) == [leaf for _, leaf in leaves]
    assert ft.leaf_count(kind.subject) == len(leaves)
    assert ft.depth(kind.subject) == max(len(address) for address, _ in leaves)
    assert (
        ft.fold(kind.subject, lambda t, below: oracle.rebuilt(t, below) if below else t)
        == kind.tree
    )


@column("subtree_at", "collapse", "is_pruning_of")
def test_parts(kind):
    for address, node in plain.nodes(kind.tree):
        smaller = kind.like(replaced(kind.tree, address, ft.Leaf(node.stats)))
        assert ft.subtree_at(kind.subject, address) == kind.like(node)
        assert ft.collapse(kind.subject, address) == smaller
        assert ft.is_pruning_of(smaller, kind.subject)
        assert ft.is_pruning_of(kind.subject, smaller) == (not node.children)


@column("with_children")
def test_with_children(kind):
    children = kind.tree.children[::-1]
    expected = oracle.rebuilt(kind.tree, children) if children else kind.tree
    assert ft.with_children(kind.subject, list(map(kind.like, children))) == kind.like(expected)


@column("graft")
def test_graft(kind):
    """The whole tree takes the place of its last leaf, so the ancestors' sums must change."""
    address, leaf = plain.leaves(kind.tree)[-1]
    found = ft.graft(kind.subject, address, kind.subject)
    expected = kind.like(replaced(kind.tree, address, kind.tree))
    assert found == kind.like(plain.tree_of(found))
    assert predictions(found, kind.grid) == predictions(expected, kind.grid)
    whole, lost = plain.sums(kind.tree.stats), plain.sums(leaf.stats)
    assert plain.sums(plain.tree_of(found).stats) == {k: 2 * whole[k] - lost[k] for k in whole}


@column("graft")
def test_graft_of_a_leaf_written_by_hand(kind):
    address, _ = plain.leaves(kind.tree)[0]
    found = ft.graft(kind.subject, address, ft.leaf(overruling(kind)))
    ids = plain.leaf_ids(kind.subject, kind.grid)
    expected = [
        y if leaf else overruling(kind) for leaf, y in zip(ids, kind.predictions, strict=True)
    ]
    assert ft.predict(found, kind.grid).tolist() == predictions(found, kind.grid) == expected


def overruling(kind):
    """A prediction that no row has yet, if the kind of target allows one."""
    if kind.rewards:  # no other action has a reward
        return kind.last_label
    return {str: "vip", int: 99, bool: True}.get(type(kind.last_label), 99.0)


@column("branch")
def test_branch(kind):
    other = overruling(kind)
    found = ft.branch(ft.AtMost("rank", 1), ft.leaf(other), kind.subject, default=1)
    assert isinstance(found, ft.Model) == ("model" in kind.traits)
    for rank, expected in {1: [other] * len(kind.grid), None: kind.predictions}.items():
        rows = [row | {"rank": rank} for row in kind.grid]
        assert ft.predict(found, rows).tolist() == predictions(found, rows) == expected


@column("laws.additive")
def test_additive(kind):
    assert ft.laws.additive(kind.subject) is None
    one_row = ft.stats_of(kind.data.take([0])).bare
    if kind.has_shares:
        one_row = ft.Counts(kind.labels, [1] * len(kind.labels))
    for address, _ in plain.leaves(kind.tree):
        broken = kind.like(replaced(kind.tree, address, ft.Leaf(one_row)))
        assert not address or ft.laws.additive(broken).witness == address[:-1]


@column("model")
def test_model(kind):
    """The columns without gaps get fillers, each of whose leaves stands for the rows in it."""
    found = ft.model(kind.subject, kind.data, fill=True)
    whole = [name for name in kind.names if all(row[name] is not None for row in kind.training)]
    assert (found.tree, list(found.schema)) == (kind.tree, kind.names)
    assert set(found.fillers) == set(whole) & set(plain.asked(kind.tree))
    for name, filler in found.fillers.items():
        reaching = sums.rows_by_node(filler, kind.training)
        for address, leaf in plain.leaves(filler):
            cells = [row[name] for row in reaching[address]]
            assert min(cells) <= plain.prediction(leaf.stats) <= max(cells)
    rows = [plain.filled(found, row) for row in kind.grid]
    assert ft.predict(found, kind.grid).tolist() == predictions(kind.tree, rows)


def check_counts(kind, found, rows, below=()):
    """The nodes from an address down hold the sums of the rows that reach them."""
    reaching = sums.rows_by_node(found, rows)
    for address, node in plain.nodes(found):
        if address[: len(below)] == below:
            counted = {k: v for k, v in sums.counted(kind, reaching[address]).items() if v}
            assert {k: v for k, v in plain.sums(node.stats).items() if v} == counted


@column("refit")
def test_refit(kind):
    found = ft.refit(kind.subject, kind.held_data)
    assert type(found) is type(kind.subject)
    assert plain.fillers_of(found) == plain.fillers_of(kind.subject)
    assert plain.leaf_ids(found, kind.grid) == plain.leaf_ids(kind.subject, kind.grid)
    check_counts(kind, found, kind.held_out)
    losses = sums.losses(kind, found, kind.held_out)
    assert float(ft.loss(found)) == close(sum(weight * lost for weight, lost in losses))


@column("refit")
def test_refit_that_keeps_the_predictions(kind):
    found = ft.refit(kind.subject, kind.held_data, keep_predictions=True)
    assert predictions(found, kind.grid) == kind.predictions
    check_counts(kind, found, kind.held_out)
    losses = sums.losses(kind, found, kind.held_out)
    assert float(ft.loss(found)) == close(sum(weight * lost for weight, lost in losses))


@column("regrow")
def test_regrow(kind):
    at = (len(kind.tree.children) - 1,) if kind.tree.children else ()
    by_means = {"criterion": "squared_error"} if kind.objective == "linear" else {}  # so it splits
    found = ft.regrow(kind.subject, kind.held_data, at=at, grow=ft.cart(max_depth=1, **by_means))
    outside = [row for row in kind.grid if plain.route(kind.subject, row)[0][: len(at)] != at]
    assert predictions(found, outside) == predictions(kind.subject, outside)
    assert dict(plain.nodes(found))[at].children
    check_counts(kind, found, kind.held_out, below=at)


@column("regrow", fillers="cannot serve just one node's rows")
def test_regrow_with_the_kinds_own_builder(kind):
    stump = ft.model(ft.Leaf(kind.tree.stats), kind.data)
    found = ft.regrow(stump, kind.data, grow=kind.grow)
    assert predictions(found, kind.grid) == kind.predictions


def drawn(strategy):
    found = []

    @settings(max_examples=3, phases=[Phase.generate])
    @given(strategy)
    def draw(example):
        found.append(example)

    draw()
    return found


@column("strategies.rows_for", "strategies.datasets_for", "strategies.prunings_of")
def test_strategies(kind):
    draws = ft.strategies
    each = draws.rows_for, draws.datasets_for, draws.prunings_of
    for row, data, pruning in drawn(st.tuples(*(f(kind.subject) for f in each))):
        assert ft.predict_one(kind.subject, row) == plain.predict(kind.subject, row)
        assert ft.predict(kind.subject, data).tolist() == predictions(kind.subject, data.rows())
        assert pruning in map(kind.like, oracle.subtrees(kind.tree))


@column("strategies.alphas_for", **NO_COUNTS)
def test_drawn_alphas(kind):
    for alpha in drawn(ft.strategies.alphas_for(kind.subject)):
        assert isinstance(alpha, Fraction) and alpha >= 0


@column("strategies.regions_for")
def test_drawn_regions(kind):
    """Each has a row, so a prover takes it, and the restricted model predicts alike in it."""
    for region in drawn(ft.strategies.regions_for(kind.subject)):
        rows = [row for row in kind.grid if any(plain.meets(part, row) for part in region.parts)]
        restricted = ft.restrict(kind.subject, where=region)
        assert predictions(restricted, rows) == predictions(kind.subject, rows)


@column("strategies.check_pruner", **NO_COUNTS)
def test_check_pruner(kind):
    def raising(subject):
        tree = plain.tree_of(subject)
        return ft.branch(ft.IsKnown("rank"), tree, tree)

    check = partial(ft.strategies.check_pruner, trees=st.just(kind.subject), max_examples=2)
    check(ft.prune, optimal=True)
    with pytest.raises(ft.strategies.LawBroken):
        check(raising)


@column("strategies.check_builder")
def test_check_builder(kind):
    """What counts no rows is unfaithful to them."""
    broken = pytest.raises(ft.strategies.LawBroken, match="faithful")
    with broken if "no_rows" in kind.traits else nullcontext():
        ft.strategies.check_builder(kind.grow, datasets=st.just(kind.data), max_examples=1)
