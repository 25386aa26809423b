"""One tree as the explorer's page stores it: the words of its nodes, and its file."""

import json
from collections.abc import Iterator
from math import isfinite
from typing import Any, TypeAlias

from attrs import evolve
from toolz import valmap

from funtree.core.branches import branch_conditions, path_finder
from funtree.core.conditions import briefly, concise
from funtree.core.counted import has_counts
from funtree.core.equation_wording import summands_in_full, summands_within
from funtree.core.equations import Equation
from funtree.core.model import Model, TreeOrModel, tree_of, unguaranteed
from funtree.core.nodes import tree_table
from funtree.core.stats import Counts, Stats
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.core.wording import MARK, ROOM, format_value, outcome, support
from funtree.costs import in_integers
from funtree.errors import TreeError
from funtree.export import captions
from funtree.export.palette import bar_shares
from funtree.export.rates import rate_of, rate_text
from funtree.export.tree_file import to_json
from funtree.infer.premises import KnownCells, table_cells
from funtree.pruning.schedule import Schedule
from funtree.support.figures import figure
from funtree.support.numbers import nearest

Json: TypeAlias = dict[str, Any]


def rated_labels(root: Stats) -> tuple[Value, ...]:
    """The labels whose rate the page can show in place of the predictions: both of two."""
    return root.labels if isinstance(root, Counts) and root.n and len(root.labels) == 2 else ()


def stored_tree(tree: TreeOrModel, plan: Schedule | None) -> Json:
    """A tree's table. Equal stats are stored once.

    `intervals` and `sources` are by view: of the predictions, and then of each rated label. They
    hold only of the whole tree, since pruning ends a Model's guarantees.
    """
    table, known = tree_table(tree_of(tree)), table_cells(tree)
    distinct: dict[Stats, int] = {}
    stats_of = [distinct.setdefault(stats, len(distinct)) for stats in table.stats]
    cost = in_integers(plan.cost) if plan and plan.cost else None
    unsized = {} if has_counts(tree) else {"support": None}
    rated = rated_labels(table.stats[0])
    return {
        "stats": [_stats(each, rated) | unsized for each in distinct],
        "costs": cost and [finite(nearest(*cost(stats))) for stats in distinct],
        # one per node
        "statsOf": stats_of,
        "arities": table.arities.tolist(),
        "conditions": _conditions(table, known),
        # one per inner node
        "questions": list(_questions(table, known)),
        "collapseSteps": plan.collapse_steps[table.inner].tolist() if plan else None,
        "intervals": [captions.interval_lines(tree, label) for label in (None, *rated)],
        "sources": [captions.source_notes(tree, label) for label in (None, *rated)],
        "prunedSources": captions.source_notes(unguaranteed(tree)),
        "notes": captions.notes(tree),
        **_file(tree),
    }


def _questions(table: TreeTable, known: KnownCells) -> Iterator[tuple[str, list[str], int]]:
    """For each inner node: its feature, the words on its branches, and which is the default."""
    arriving = {0: known.levels}
    for position, test, default in zip(
        table.inner.tolist(), table.tests, table.defaults.tolist(), strict=True
    ):
        ways = captions.branches_of(test, default, arriving.pop(position), known.orders)
        arriving.update(zip(table.children[position], (way.levels for way in ways), strict=True))
        answers = [way.answer(captions.BRANCH_ROOM) for way in ways]
        yield format_value(test.feature), answers, default


def _conditions(table: TreeTable, known: KnownCells) -> list[str]:
    """For each node, all that the way to it asks of its parent's feature: the parts of rules."""
    branches = valmap(captions.canonical_bounds, branch_conditions(table))
    path_to = path_finder(table, branches)
    asked = (path_to(position)[branches[position].feature] for position in range(1, len(table)))
    named = (concise(known.named(each)) for each in asked)
    return ["", *(briefly(each, MARK, None, known.orders.get(each.feature)) for each in named)]


def _file(tree: TreeOrModel) -> Json:
    """The tree's file, from whose lines the page makes that of any step; or why it has none.

    Fillers are kept apart, since a step's file may hold only those of the features that it tests.
    So are guarantees, which only the whole tree keeps.
    """
    try:
        if not isinstance(tree, Model) or not (tree.fillers or tree.guarantees):
            return {"file": to_json(tree), "fillers": []}
        document = json.loads(to_json(tree))
        records = map(json.dumps, document.get("fillers", []))
        fillers = list(zip(map(format_value, tree.fillers), records, strict=True))
        plain = to_json(evolve(tree, fillers={}, guarantees=None))
        guarantees = tree.guarantees and json.dumps(document["guarantees"])
        return {"file": plain, "fillers": fillers, "guarantees": guarantees}
    except TreeError as error:
        return {"unsaved": str(error)}


def _stats(stats: Stats, rated: tuple[Value, ...]) -> Json:
    words = {"n": figure(stats.n), "outcome": outcome(stats), "support": support(stats)}
    if stats.task == "regression":
        linear = {"equation": _equation(stats.equation)} if stats.equation else {}
        return words | {"measure": captions.prediction_name(stats)} | linear
    return words | {
        "label": stats.predicted,
        "remarks": captions.remarks(stats, leaf=True),
        "shares": [(place, round(share, 4)) for place, share in bar_shares(stats)],
        "details": captions.breakdown(stats),
        "rates": [(rate_text(stats, each), float(rate_of(stats, each) or 0)) for each in rated],
    }


def _equation(equation: Equation) -> Json:
    """An equation for a box, for a rule on the page and one that is copied, and for the details."""
    return {
        "lines": captions.box_lines(equation),
        "brief": " ".join(summands_within(equation, ROOM)),
        "whole": " ".join(summands_within(equation, None)),
        "inFull": summands_in_full(equation),
        "features": list(map(format_value, equation.features)),
    }


def finite(number: float) -> float | None:
    """A number that JSON can hold."""
    return number if isfinite(number) else None
