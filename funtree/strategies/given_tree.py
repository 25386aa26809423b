"""Rows, prunings and alphas that suit one tree, aimed at the places where it changes its mind."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf
from operator import add
from random import Random

from hypothesis import strategies as st
from toolz import groupby

from funtree.core.branches import branch_conditions
from funtree.core.cells import beside, samples
from funtree.core.conditions import Condition
from funtree.core.nodes import Leaf, Tree, check_tree, tree_table
from funtree.core.values import Value, in_order
from funtree.core.walk import leaf_count, with_children
from funtree.costs import Cost, error
from funtree.errors import whole
from funtree.infer.rules import rules
from funtree.pruning.path import pruning_path
from funtree.support.numbers import Number, non_negative

_CUT, _KEEP = 0, 5  # of a node's six fates; the others keep it and go on to its children

# Hypothesis drops a case of too many draws, so choices beyond these share one drawn seed.
_MOST_DRAWS = 64
_SEEDS = st.integers(0, 2**32)


def rows_for(
    tree: Tree, *, missing: bool = True, unseen: bool = True, infinite: bool = True
) -> st.SearchStrategy[dict[str, Value]]:
    """One row, with a cell for each of the tree's features.

    It is aimed at some leaf, so that deep leaves are met as often as shallow ones. Its cells lie
    on and beside thresholds, and may be missing, unseen categories or infinite.
    """
    aims = [rule.conditions for rule in rules(tree)]
    pools = {
        name: [*_known_cells(conditions, unseen, infinite), *[None] * missing]
        for name, conditions in groupby(
            lambda each: each.feature, branch_conditions(tree_table(tree)).values()
        ).items()
    }

    def aimed(leaf: int) -> st.SearchStrategy[dict[str, Value]]:
        fitting = {aim.feature: list(filter(aim.takes, pools[aim.feature])) for aim in aims[leaf]}
        options = [fitting.get(name) or pool for name, pool in pools.items()]
        return _one_of_each(options).map(lambda row: dict(zip(pools, row, strict=True)))

    return st.integers(0, len(aims) - 1).flatmap(aimed)


def prunings_of(tree: Tree, *, max_leaves: int | None = None) -> st.SearchStrategy[Tree]:
    """Any pruning of the tree, from the tree itself to the root alone, to which it shrinks."""
    check_tree(tree)
    most = leaf_count(tree) if max_leaves is None else whole("max_leaves", max_leaves, least=1)

    @st.composite
    def prunings(draw: st.DrawFn) -> Tree:
        spare, pending, fates = most - 1, [tree], _fates(draw)
        chosen: list[tuple[Tree, bool]] = []  # parents first, and whether their children follow
        while pending:
            node = pending.pop()
            fate = next(fates) if 0 < len(node.children) <= spare + 1 else _CUT
            if fate == _CUT:
                chosen.append((Leaf(node.stats), False))
            elif fate == _KEEP and leaf_count(node) <= spare + 1:
                chosen.append((node, False))
                spare -= leaf_count(node) - 1
            else:
                chosen.append((node, True))
                spare -= len(node.children) - 1
                pending += reversed(node.children)
        built: list[Tree] = []
        for node, opened in reversed(chosen):
            built.append(
                with_children(node, [built.pop() for _ in node.children]) if opened else node
            )
        return built[0]

    return prunings()


def alphas_for(
    tree: Tree, *, cost: Cost = error, min_alpha: Number = 0, max_alpha: Number | None = None
) -> st.SearchStrategy[Fraction]:
    """Exact alphas at the tree's breakpoints, a hair to each side, and between and beyond them."""
    least = non_negative("min_alpha", min_alpha)
    breaks = sorted({step.alpha for step in pruning_path(tree, cost=cost)})
    most = (
        2 * max(least, *breaks) + 1 if max_alpha is None else non_negative("max_alpha", max_alpha)
    )
    if most < least:
        raise ValueError(f"max_alpha, {max_alpha}, is below min_alpha, {min_alpha}")
    marks = sorted({least, most, *(alpha for alpha in breaks if least < alpha < most)})
    hair = Fraction(1, 10**30)
    near = [a + (b - a) * t for a, b in pairwise(marks) for t in (Fraction(1, 2), hair, 1 - hair)]
    return st.one_of(st.sampled_from(marks), st.sampled_from(near or marks))


def _fates(draw: st.DrawFn) -> Iterator[int]:
    for _ in range(_MOST_DRAWS):
        yield draw(st.integers(_CUT, _KEEP))
    seed = draw(_SEEDS)
    random = Random(seed)
    while True:
        yield random.randint(_CUT, _KEEP) if seed else _CUT  # so that it still shrinks


def _one_of_each(options: Sequence[Sequence[Value]]) -> st.SearchStrategy[tuple[Value, ...]]:
    drawn = st.tuples(*map(st.sampled_from, options[:_MOST_DRAWS]))
    if not (others := options[_MOST_DRAWS:]):
        return drawn
    seeded = _SEEDS.map(lambda seed: tuple(map(Random(seed).choice, others)))
    return st.builds(add, drawn, seeded)


def _known_cells(conditions: Sequence[Condition], unseen: bool, infinite: bool) -> list[Value]:
    """Cells of the types that the tree holds, so that rows make a column of one type."""
    thresholds = in_order({bound for each in conditions for bound in each.bounds})
    named = {value for each in conditions for value in each.named}
    cells = in_order(named)
    for threshold in thresholds:
        near = [threshold, *beside(threshold)]
        if isinstance(threshold, float):
            cells += [
                *(float(n) for n in near if isinstance(n, float) or abs(n) < 2**53),
                inf,
                -inf,
            ]
        else:
            cells += [value for value in near if type(value) is type(threshold)]
    if unseen and named:
        cells += [value for value in samples([], named) if type(value) is type(cells[0])]
    finite = (cell for cell in cells if infinite or not isinstance(cell, float) or abs(cell) < inf)
    return list(dict.fromkeys(finite)) or [0.0]
