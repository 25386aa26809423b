"""What the explorer's page holds: a path's tree once or a family's trees, and each step's figures.

Nodes are in preorder. A node splits in the steps before its fall, which is all that the page needs
to show any step. All wording is done here, so that the page agrees with other exports.
"""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import inf, isfinite
from typing import Any, TypeVar

from attrs import evolve

from funtree.core.branches import Path, branches, narrowed
from funtree.core.conditions import briefly
from funtree.core.model import Model
from funtree.core.nodes import Binary, Leaf, Split, Tree, nodes
from funtree.core.questions import AtMost
from funtree.core.stats import Counts, Stats, is_squared
from funtree.core.values import canonical
from funtree.core.wording import MARK, MARK_NOTE, loss_text, outcome, spell, support
from funtree.costs import Cost, error, in_integers, traits
from funtree.errors import TreeError
from funtree.export.json.document import to_json
from funtree.export.picture.captions import DEFAULT_NOTE, banner, breakdown, prefix, remarks
from funtree.export.picture.cards import LISTED
from funtree.export.picture.course import Course
from funtree.export.picture.palette import RAMP, classes
from funtree.export.wording import answers, measure
from funtree.objectives.plain import objective_of
from funtree.pruning.path import Step
from funtree.support.figures import figure
from funtree.support.numbers import Number, exact, nearest, non_negative

T = TypeVar("T", bound=Hashable)
Json = dict[str, Any]


def payload(path: Course, model: Model | None, opening: int, within_se: Number) -> Json:
    """Plain values, ready to be JSON. `model` lends its schema to every tree."""
    plan, target = path.schedule, model.schema.target if model else None
    if plan:
        trees = [
            _tree(
                plan.tree, model, path.cost, [fall for fall in plan.collapse_steps.tolist() if fall]
            )
        ]
    else:
        trees = [_tree(step.tree, model, None, None) for step in path.steps]
    return {
        "trees": trees,
        "isPath": plan is not None,
        "colours": _colours(path.root),
        "prices": list(map(_price, path.steps)) if plan else None,
        "leaves": [step.leaves for step in path.steps],
        "costs": list(map(_finite, path.totals)),
        "training": _training(path),
        "validation": _validation(path, within_se) if path.scores else None,
        "opening": opening,
        "banner": banner(target),
        "lead": prefix(target, path.root),
        "defaultNote": DEFAULT_NOTE,
        "markNote": MARK_NOTE,
    }


def _tree(tree: Tree, model: Model | None, cost: Cost | None, falls: Sequence[int] | None) -> Json:
    every = list(nodes(tree))
    inner = [node for node in every if not isinstance(node, Leaf)]
    stats, stats_of = _numbered(node.stats for node in every)
    priced = cost and in_integers(cost)
    return {
        "stats": list(map(_stats, stats)),
        "costs": priced and [_finite(nearest(*priced(each))) for each in stats],
        # one per node
        "statsOf": stats_of,
        "arities": [len(node.children) for node in every],
        "conditions": list(_conditions(tree)),
        # one per inner node
        "forms": [(spell(node.feature), answers(node, LISTED), node.default) for node in inner],
        "falls": falls,
        **_file(model.with_tree(tree) if model else tree),
    }


def _numbered(values: Iterable[T]) -> tuple[list[T], list[int]]:
    """The distinct values, and each value's number among them."""
    numbers: dict[T, int] = {}
    each = [numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), each


def _conditions(tree: Tree) -> Iterator[str]:
    """For each node, all that the way to it asks of its parent's feature: the parts of rules."""
    pending: list[tuple[Tree, Path, str]] = [(tree, {}, "")]
    while pending:
        node, path, words = pending.pop()
        yield words
        if not isinstance(node, Leaf):
            ways = [narrowed(path, way) for way in branches(_canonical(node))]
            pending += [
                (child, {**path, node.feature: way}, briefly(way, MARK, None))
                for child, way in zip(node.children[::-1], ways[::-1], strict=True)
            ]


def _canonical(node: Split | Binary) -> Split | Binary:
    if isinstance(node, Binary) and isinstance(node.test, AtMost):
        return evolve(node, test=AtMost(node.feature, canonical(node.test.threshold)))
    return node


def _file(subject: Tree | Model) -> Json:
    """The tree's file, from whose lines the page makes that of any step; or why it has none.

    Fillers are kept apart, since a step's file may hold only those of the features that it tests.
    """
    try:
        if not isinstance(subject, Model) or not subject.fillers:
            return {"file": to_json(subject), "fillers": []}
        records = map(json.dumps, json.loads(to_json(subject))["fillers"])
        fillers = list(zip(map(spell, subject.fillers), records, strict=True))
        return {"file": to_json(Model(subject.tree, subject.schema)), "fillers": fillers}
    except TreeError as error:
        return {"unsaved": str(error)}


def _stats(stats: Stats) -> Json:
    words = {"n": figure(stats.n), "outcome": outcome(stats), "support": support(stats)}
    if not isinstance(stats, Counts):
        return words | {"measure": measure(stats)}
    n = stats.n
    return words | {
        "label": stats.predicted,
        "rate": remarks(stats, leaf=True),
        "shares": [(i, round(float(mass / n), 4)) for i, mass in enumerate(stats.mass) if mass],
        "details": breakdown(stats),
    }


def _colours(root: Stats) -> Json:
    if not isinstance(root, Counts):
        return {"ramp": RAMP}
    colours = classes(root)
    return {"hues": colours.colours, "key": colours.key()}


def _price(step: Step) -> tuple[str, str] | None:
    """The alpha and cp that select a step, if any do."""
    cells = step.heading()
    return (str(cells["alpha"]), str(cells["cp"] or "")) if step.alpha < step.until else None


def _training(path: Course) -> Json:
    """How well each step fits its own rows: by its cost, or for squared error by RMSE and R²."""
    root, totals = path.root, path.totals
    if traits(path.cost).is_loss and is_squared(root) and root.n:
        n, baseline = nearest(root.n), nearest(exact(error(root)) / root.n)
        if all(map(isfinite, [*totals, baseline])) and 0 < n < inf:
            texts = [loss_text(root, total / n, baseline=baseline) for total in totals]
            return {"name": "RMSE", "texts": texts}
    pairs = zip(path.steps, totals, strict=True)
    texts = [figure(total if isfinite(total) else step.cost) for step, total in pairs]
    return {"name": f"cost ({path.cost_name})", "texts": texts}


def _finite(number: float) -> float | None:
    return number if isfinite(number) else None


def _validation(path: Course, within_se: Number) -> Json:
    scores = [path.scores.get(index) for index in range(len(path.steps))]
    plotted = [score and path.plotted(score.error, score.se) for score in scores]
    return {
        "name": objective_of(path.root).score_title,
        "texts": [s and loss_text(path.root, s.error, s.se, path.baseline) for s in scores],
        "values": [pair and _finite(pair[0]) for pair in plotted],
        "ses": [pair and _finite(pair[1]) for pair in plotted],
        "selected": path.selected(within_se),
        "rule": figure(non_negative("within_se", within_se) or 1) + " SE",
        "limit": _finite(path.limit(within_se or 1)),
    }
