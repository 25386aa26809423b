"""Rows, regions, prunings and alphas that aim at where a given tree's answers change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from math import inf
from operator import add, attrgetter
from random import Random
from typing import Any

import numpy as np
from hypothesis import strategies as st
from toolz import concat, groupby

from funtree.core.branches import branch_conditions
from funtree.core.cells import EXAMPLES, beside, samples
from funtree.core.conditions import BOUNDS, Condition, Region
from funtree.core.equations import Slope, Term
from funtree.core.model import Model, TreeOrModel, fillers_of, lifted, needs, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.schema import Feature
from funtree.core.values import Value, in_order
from funtree.costs import Cost, error
from funtree.data.dataset import Dataset
from funtree.errors import whole
from funtree.infer.rules import leaf_paths, rules
from funtree.objectives.plain import objective_of
from funtree.pruning.path import pruning_path
from funtree.strategies.drawing import ROW_TARGETS, quiet_dataset
from funtree.strategies.judging import adapted
from funtree.support.numbers import Number, non_negative

_FEATURE = attrgetter("feature")
_CUT, _KEEP = 0, 5  # cut a node, or keep all below it; choices between go on to its children

# Hypothesis drops a case of too many draws, so choices beyond these share one drawn seed.
_MOST_DRAWS = 64
_SEEDS = st.integers(0, 2**32)


def rows_for(
    tree: TreeOrModel, *, missing: bool = True, unseen: bool = True, infinite: bool = True
) -> st.SearchStrategy[dict[str, Value]]:
    """One row, with a cell for each feature that the tree, or a filler of a Model, asks about.

    It is aimed at some leaf, so that deep leaves are met as often as shallow ones. Its cells lie
    on and beside thresholds, and may be missing, unseen categories or infinite. For a Model it may
    then lose a cell or two, and be aimed at some leaf of their fillers.
    """
    aims = [way.direct_rule().conditions for way in leaf_paths(tree)]
    detours = [
        (Condition(name, among=(), missing=True), *rule.conditions)
        for name, filler in (fillers_of(tree) if missing else {}).items()
        for rule in rules(filler)
    ]
    asked = _asked(tree)
    pools = {
        name: [*_known_cells(feature, asked[name], unseen, infinite), *[None] * missing]
        for name, feature in needs(tree).items()
    }

    def aimed(conditions: Iterable[Condition]) -> st.SearchStrategy[dict[str, Value]]:
        fitting = {aim.feature: list(filter(aim.takes, pools[aim.feature])) for aim in conditions}
        options = [fitting.get(name) or pool for name, pool in pools.items()]
        return _one_of_each(options).map(lambda row: dict(zip(pools, row, strict=True)))

    direct = st.integers(0, len(aims) - 1).map(aims.__getitem__)
    if not detours:
        return direct.flatmap(aimed)
    further = st.lists(st.sampled_from(detours), max_size=2).map(concat)
    return st.builds(chain, direct, further).flatmap(aimed)


def datasets_for(
    tree: TreeOrModel, *, min_rows: int = 1, max_rows: int = 20
) -> st.SearchStrategy[Dataset]:
    """Labelled rows that the tree can be scored, validated or pruned on."""
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    known, stats = needs(tree), tree_of(tree).stats
    targets: st.SearchStrategy[Any]
    targets = st.sampled_from(stats.labels) if stats.task == "classification" else ROW_TARGETS
    if stats.task == "regression" and objective_of(stats).weights_are_exposure:
        targets = targets.map(abs)  # they are rates
    if (objective := objective_of(stats)).actions:
        targets = st.fixed_dictionaries(dict.fromkeys(objective.columns, ROW_TARGETS))

    def assembled(rows: Sequence[tuple[Mapping[str, Value], Value]]) -> Dataset:
        columns = {name: [row[name] for row, _ in rows] for name in known}
        outcomes = [outcome for _, outcome in rows]
        nominal = [name for name, need in known.items() if not need.ordered]
        if not objective.actions:
            data = quiet_dataset(columns, outcomes, task=stats.task, categorical=nominal)
            return adapted(data, objective)
        rewards = {name: [each[name] for each in outcomes] for name in objective.columns}
        data = quiet_dataset(columns | rewards, [0] * len(rows), categorical=nominal)
        return data.with_objective(objective)

    labelled = st.tuples(rows_for(tree), targets)
    return st.lists(labelled, min_size=min_rows, max_size=max_rows).map(assembled)


def regions_for(tree: TreeOrModel) -> st.SearchStrategy[Region]:
    """Regions for a prover's `where=`. Each holds some row, and ends where the tree's answers do.

    Its conditions have open and closed bounds, take or exclude categories, and may take missing
    cells. It shrinks to the region of every row.
    """
    conditions = [_conditions_on(name, asked) for name, asked in _asked(tree).items()]
    parts = st.lists(st.one_of(conditions), max_size=min(3, len(conditions)), unique_by=_FEATURE)
    return st.lists(parts, min_size=1, max_size=2).map(Region).filter(lambda r: not r.is_empty)


def _of_models(model: Model, trees: st.SearchStrategy[Tree]) -> st.SearchStrategy[Model]:
    return trees.map(model.with_tree)


@lifted(_of_models)
def prunings_of(tree: Tree, *, max_leaves: int | None = None) -> st.SearchStrategy[Tree]:
    """Any pruning of the tree, from the tree itself to the root alone, to which it shrinks."""
    table = tree_table(tree)
    leaves_before = table.leaves.searchsorted
    sizes = leaves_before(table.ends) - leaves_before(range(len(table)))
    most = sizes[0] if max_leaves is None else whole("max_leaves", max_leaves, least=1)

    @st.composite
    def prunings(draw: st.DrawFn) -> Tree:
        spare, pending, choices = most - 1, [0], _choices(draw)
        cut = np.zeros(len(table), bool)
        while pending:
            children = table.children[node := pending.pop()]
            choice = next(choices) if 0 < len(children) <= spare + 1 else _CUT
            if choice == _CUT:
                cut[node] = True
            elif choice == _KEEP and sizes[node] <= spare + 1:
                spare -= sizes[node] - 1
            else:
                spare -= len(children) - 1
                pending += reversed(children)
        return tree_from(table.collapsed(cut))

    return prunings()


def alphas_for(
    tree: TreeOrModel, *, cost: Cost = error, min_alpha: Number = 0, max_alpha: Number | None = None
) -> st.SearchStrategy[Fraction]:
    """Exact alphas at the tree's breakpoints, just to each side, and between and beyond them."""
    least = non_negative("min_alpha", min_alpha)
    breaks = sorted({step.alpha for step in pruning_path(tree, cost=cost)})
    most = (
        2 * max(least, *breaks) + 1 if max_alpha is None else non_negative("max_alpha", max_alpha)
    )
    if most < least:
        raise ValueError(f"max_alpha, {max_alpha}, is below min_alpha, {min_alpha}")
    points = sorted({least, most, *(alpha for alpha in breaks if least < alpha < most)})
    tiny = Fraction(1, 10**30)
    near = [a + (b - a) * t for a, b in pairwise(points) for t in (Fraction(1, 2), tiny, 1 - tiny)]
    return st.one_of(st.sampled_from(points), st.sampled_from(near or points))


def _asked(tree: TreeOrModel) -> dict[str, list[Condition]]:
    """By feature, the conditions of all the branches and terms of a tree and its fillers."""
    tables = list(map(tree_table, [tree_of(tree), *fillers_of(tree).values()]))
    branches = concat(branch_conditions(table).values() for table in tables)
    terms = concat(equation.terms for equation in tables[0].stats.equations())
    return dict(groupby(_FEATURE, chain(branches, map(_named_by, terms))))


def _named_by(term: Term) -> Condition:
    """The cells that a term neither clips nor treats as unseen."""
    if isinstance(term, Slope):
        return Condition(term.feature, at_least=term.low, at_most=term.high)
    return Condition(term.feature, among=term.levels)


def _conditions_on(name: str, asked: Sequence[Condition]) -> st.SearchStrategy[Condition]:
    options: list[dict[str, Any]] = [{}, {"among": ()}]
    if thresholds := in_order({bound for each in asked for bound in each.bounds}):
        options += [{end: threshold} for threshold in thresholds for end in BOUNDS]
        options += [{"above": low, "at_most": high} for low, high in pairwise(thresholds)]
    choices = [st.sampled_from(options)]
    if named := in_order({value for each in asked for value in each.named}):
        some = st.frozensets(st.sampled_from(named), min_size=1)
        choices += [st.fixed_dictionaries({part: some}) for part in ("among", "excluding")]
    return st.builds(
        lambda parts, missing: Condition(name, missing=missing, **parts),
        st.one_of(choices),
        st.booleans(),
    )


def _choices(draw: st.DrawFn) -> Iterator[int]:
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


def _known_cells(
    feature: Feature, conditions: Sequence[Condition], unseen: bool, infinite: bool
) -> list[Value]:
    """Cells of the types that the tree holds, so that rows make a column of one type."""
    thresholds = in_order({bound for each in conditions for bound in each.bounds})
    named = {value for each in conditions for value in each.named}
    cells = in_order(named)
    for threshold in thresholds:
        near = [threshold, *beside(threshold)]
        if isinstance(threshold, float):
            cells += [float(n) for n in near if isinstance(n, float) or abs(n) < 2**53]
            cells += [inf, -inf]
        else:
            cells += [value for value in near if type(value) is type(threshold)]
    if unseen and named:
        cells += [value for value in samples([], named) if type(value) is type(cells[0])]
    finite = (cell for cell in cells if infinite or not isinstance(cell, float) or abs(cell) < inf)
    return list(dict.fromkeys(finite)) or [EXAMPLES[feature.kind] if feature.kind else 0.0]
