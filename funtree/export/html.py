"""The pruning explorer: one page, needing no network, whose slider steps through T0 … Tn.

The page holds a path's tree once, with the step at which each node is collapsed, or else every tree
of a family. That is all that its scripts need to show any step. The scripts are in `explorer/`,
but all wording is done here, so that the page agrees with the other exports.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from math import inf, isfinite
from string import Template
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
from funtree.core.schema import Schema
from funtree.core.stats import Stats, is_squared
from funtree.core.tree_table import TreeTable
from funtree.core.wording import MARK, MARK_NOTE, ROOM, format_value, loss_text, outcome, support
from funtree.costs import Cost, error, in_integers, traits
from funtree.errors import TreeError, whole
from funtree.export import captions
from funtree.export.palette import RAMP, bar_shares, class_colours
from funtree.export.series import Series, Subject, series_of
from funtree.export.tree_file import to_json
from funtree.infer.premises import KnownCells, Levels, table_cells
from funtree.pruning.path import Step
from funtree.pruning.schedule import Schedule
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.numbers import Number, exact, nearest, non_negative
from funtree.support.table import printable

Json: TypeAlias = dict[str, Any]

_SCRIPTS = (
    *("dom.js", "model.js", "layout.js", "drawing.js", "chart.js"),
    *("snapshot.js", "downloads.js", "panels.js", "main.js"),
)


@stage
def to_html(
    subject: Subject,
    /,
    *,
    cost: Cost | None = None,
    step: int | None = None,
    within_se: Number = 0,
    title: str | None = None,
    schema: Schema | None = None,
    about: Iterable[str] = (),
) -> str:
    """A page that explores a tree's path, a family of sizes, or whichever scores came from.

    It opens at T`step`: by default the largest tree, and for scores the step that `select` chooses
    with the same `within_se`. `cost` defaults to `error`, and to the scores' own for a path.
    `schema`, such as `data.schema` and by default a Model's own, names the target and goes into
    the trees that are downloaded. `about` holds phrases to show under the title, such as the
    names of the table and the learner. A tree without counts has no path, and is shown alone.

    The page stores the tree once, with the step at which each node is collapsed, and draws only the
    boxes in view. Its size is about 50 kB, plus a little for each node.
    """
    non_negative("within_se", within_se)
    phrases = [about] if isinstance(about, str) else list(about)
    if not isinstance(title, str | None):
        raise ValueError(f"title must be text, not {title!r}")
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise ValueError(f"about must be phrases of text, not {about!r}")
    if isinstance(subject, TreeOrModel) and not has_counts(subject):
        subject, title = {1: subject}, "Tree explorer" if title is None else title
    series = series_of(subject, cost)
    if step is None:
        step = series.selected(within_se) if series.is_scored else 0
    if (step := whole("step", step, least=0)) >= len(series.steps):
        raise ValueError(f"step is {step}, but the path ends at step {len(series.steps) - 1}")
    if schema is not None:
        series = evolve(series, trees=[_with_schema(tree, schema) for tree in series.trees])
    if title is None:
        title = "Pruning explorer" if series.schedule else "Trees by size"
    data = json.dumps(_payload(series, step, within_se), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=escape(printable(title)),
        about=escape(printable(" · ".join(_about(series, phrases)))),
        pruner=escape(printable(_pruner(series.cost))),
        style=_asset("style.css"),
        data=b64encode(zlib.compress(data.encode())).decode(),
        script="\n".join(map(_asset, _SCRIPTS)),
    )


def _with_schema(tree: TreeOrModel, schema: Schema) -> Model:
    return evolve(tree, schema=schema) if isinstance(tree, Model) else Model(tree, schema)


def _about(series: Series, given: list[str]) -> list[str]:
    """What the page shows: all that the trees and scores know of it, and what the caller tells."""
    folds = max((len(score.fold_errors) for score in series.scores if score), default=0)
    scoring = f"{folds}-fold cross-validation" if folds else ""
    size = f"n = {figure(series.root.n)}" if series.root.n else "no counts"
    known = [captions.banner(series.trees[0]), size, *given, scoring]
    return [*filter(None, known), *captions.filler_notes(*series.trees)]


def _pruner(cost: Cost | None) -> str:
    """The call in which the page's alphas select its trees."""
    name = traits(cost).name or getattr(cost, "__name__", "…")
    return "prune(T0, alpha=…)" if traits(cost).is_loss else f"prune(T0, alpha=…, cost={name})"


def _asset(name: str) -> str:
    return (files("funtree.export") / "explorer" / name).read_text(encoding="utf-8")


def _payload(series: Series, opening: int, within_se: Number) -> Json:
    """All that the page's scripts read, in plain values."""
    first = series.trees[0]
    return {
        "trees": [_tree(tree, series.schedule) for tree in series.trees],
        "isPath": series.schedule is not None,
        "colours": _colours(series.root),
        "alphas": list(map(_alpha, series.steps)) if series.schedule else None,
        "leaves": [step.leaves for step in series.steps],
        "costs": list(map(_finite, series.costs)),
        "training": _training(series) if has_counts(first) else None,
        "validation": _validation(series, within_se) if series.is_scored else None,
        "opening": opening,
        "banner": captions.banner(first),
        "prefix": captions.leaf_prefix(first),
        # for the first step and for the rest, since pruning by honest counts ends their honesty
        "sources": [captions.source_notes(each) for each in (first, unguaranteed(first))],
        "defaultNote": captions.DEFAULT_NOTE,
        "markNote": MARK_NOTE,
        "notes": captions.notes(*series.trees),
        "equationNotes": captions.equation_notes(*series.trees),
    }


def _tree(tree: TreeOrModel, plan: Schedule | None) -> Json:
    """A tree's table. Equal stats are stored once."""
    table, known = tree_table(tree_of(tree)), table_cells(tree)
    distinct: dict[Stats, int] = {}
    stats_of = [distinct.setdefault(stats, len(distinct)) for stats in table.stats]
    cost = in_integers(plan.cost) if plan and plan.cost else None
    unsized = {} if has_counts(tree) else {"support": None}
    return {
        "stats": [_stats(each) | unsized for each in distinct],
        "costs": cost and [_finite(nearest(*cost(stats))) for stats in distinct],
        # one per node
        "statsOf": stats_of,
        "intervals": captions.interval_texts(tree),
        "arities": table.arities.tolist(),
        "conditions": _conditions(table, known),
        # one per inner node
        "questions": list(_questions(table, known.levels)),
        "collapseSteps": plan.collapse_steps[table.inner].tolist() if plan else None,
        **_file(tree),
    }


def _questions(table: TreeTable, levels: Levels) -> Iterator[tuple[str, list[str], int]]:
    """For each inner node: its feature, the words on its branches, and which is the default."""
    arriving = {0: levels}
    for position, test, default in zip(
        table.inner.tolist(), table.tests, table.defaults.tolist(), strict=True
    ):
        ways = captions.branches_of(test, default, arriving.pop(position))
        arriving.update(zip(table.children[position], (way.levels for way in ways), strict=True))
        answers = [way.answer(captions.BRANCH_ROOM) for way in ways]
        yield format_value(test.feature), answers, default


def _conditions(table: TreeTable, known: KnownCells) -> list[str]:
    """For each node, all that the way to it asks of its parent's feature: the parts of rules."""
    branches = valmap(captions.canonical_bounds, branch_conditions(table))
    path_to = path_finder(table, branches)
    asked = (path_to(position)[branches[position].feature] for position in range(1, len(table)))
    return ["", *(briefly(concise(known.named(each)), MARK, None) for each in asked)]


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


def _stats(stats: Stats) -> Json:
    words = {"n": figure(stats.n), "outcome": outcome(stats), "support": support(stats)}
    if stats.task == "regression":
        linear = {"equation": _equation(stats.equation)} if stats.equation else {}
        return words | {"measure": captions.prediction_name(stats)} | linear
    return words | {
        "label": stats.predicted,
        "remarks": captions.remarks(stats, leaf=True),
        "shares": [(place, round(share, 4)) for place, share in bar_shares(stats)],
        "details": captions.breakdown(stats),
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


def _colours(root: Stats) -> Json:
    if root.task == "regression":
        return {"ramp": RAMP}
    colours = class_colours(root)
    return {"hues": colours.colours, "key": colours.key()}


def _alpha(step: Step) -> tuple[str, str] | None:
    """The alpha and cp that select a step, if any do."""
    cells = step.heading()
    return (str(cells["alpha"]), str(cells["cp"] or "")) if step.alpha < step.until else None


def _training(series: Series) -> Json:
    """How well each step fits its own rows: by its cost, or for squared error by RMSE and R²."""
    root, totals = series.root, series.costs
    if traits(series.cost).is_loss and is_squared(root):
        n, baseline = nearest(root.n), nearest(exact(error(root.bare)) / root.n)
        if all(map(isfinite, [*totals, baseline])) and 0 < n < inf:
            texts = [loss_text(root, total / n, baseline=baseline) for total in totals]
            return {"name": "RMSE", "texts": texts}
    pairs = zip(series.steps, totals, strict=True)
    texts = [figure(total if isfinite(total) else step.cost) for step, total in pairs]
    return {"name": f"cost ({series.cost_name})", "texts": texts}


def _validation(series: Series, within_se: Number) -> Json:
    last = series.scores[-1]
    is_constant = last and last.step.leaves == 1 and not series.root.equation
    baseline = last.error if last and is_constant else None
    (errors, ses), (limit, rule) = series.errors(), series.limit(within_se)
    return {
        "name": series.error_name,
        "texts": [s and loss_text(series.root, s.error, s.se, baseline) for s in series.scores],
        "values": list(map(_finite, errors)),
        "ses": list(map(_finite, ses)),
        "selected": series.selected(within_se),
        "rule": rule,
        "limit": _finite(limit),
    }


def _finite(number: float) -> float | None:
    return number if isfinite(number) else None
