"""What `fit` found, and the working that follows its tree: in a few lines or as JSON.

The lines say what was understood of the table, and how the tree was grown and pruned.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import frozen
from toolz import groupby

import funtree as ft
from funtree.cli.arguments import OPTIMAL_DEPTH, Arguments
from funtree.cli.output import with_flags
from funtree.cli.reading import AnyTable
from funtree.cli.study import alpha_cells, step_record, trend_lines, trend_record
from funtree.core.stats import is_squared
from funtree.core.verdicts import Objective
from funtree.core.wording import format_value, loss_text
from funtree.data.columns import is_nominal
from funtree.data.opening import file_name
from funtree.errors import option
from funtree.kernels.subsets import EXHAUSTIVE
from funtree.objectives.plain import objective_of
from funtree.selection.scores import steps_of
from funtree.support.figures import counted, figure, percent
from funtree.support.numbers import nearest
from funtree.support.table import printable

Method: TypeAlias = Literal[
    "none", "alpha", "validation", "pessimistic", "cross-validation", "optimum"
]

CONFIDENCE = Fraction(1, 4)  # C4.5's default

_LISTED = 12  # columns of each kind, on a screen
_OUTLIER_RATIO = 10**5  # of the root's loss to its tree's, beyond which outliers are suspected


@frozen
class Fit:
    """The tree as it was `grown`, the `tree` to keep, and the `method` that chose it.

    If a step was chosen, `index` is its number. Where the learner gave a tree for each of several
    `sizes`, `grown` is the largest of them.
    """

    method: Method
    grown: ft.Tree
    tree: ft.Tree
    step: ft.Step | None = None
    index: int = 0
    scores: Sequence[ft.Scored] = ()
    sizes: Mapping[int, ft.Tree] | None = None
    optimum: ft.Optimum | None = None
    validation: ft.Dataset | None = None  # the rows that chose the step

    def path(self, cost: ft.Cost) -> Sequence[ft.Step]:
        """The trees among which an alpha chooses."""
        return steps_of(self.sizes, cost) if self.sizes else ft.pruning_path(self.grown, cost=cost)


def table_text(data: AnyTable) -> str:
    """The size, target and task."""
    roles = {"per": data.schema.exposure, "weighted by": data.schema.weight}
    return data.summary + "".join(f", {role} {printable(n)}" for role, n in roles.items() if n)


def feature_lines(data: AnyTable, *, short: bool) -> Iterator[str]:
    """A line for each kind of feature."""
    yield "The features were read as:" if data.schema.features else "There are no features."
    for kind, columns in groupby("kind", _feature_records(data)).items():
        shown = columns[:_LISTED] if short else columns
        more = f" and {figure(len(columns) - len(shown))} more" if len(shown) < len(columns) else ""
        yield f"  {kind}: {', '.join(map(_feature_text, shown))}{more}"


def _feature_records(data: AnyTable) -> Iterator[dict[str, Any]]:
    """Each feature's name, kind, number of levels and number of missing cells."""
    if isinstance(data, ft.Dataset):
        counts = tuple(int(column.missing().sum()) for column in data.features)
    else:
        counts = data.missing
    for feature, missing in zip(data.schema.features, counts, strict=True):
        levels = len(feature.levels) or None
        kind = "empty" if missing == len(data) else "category" if levels else feature.kind
        order = {"ordered": True} if levels and feature.ordered else {}
        yield {"name": feature.name, "kind": kind, "levels": levels, "missing": missing, **order}


def _feature_text(column: dict[str, Any]) -> str:
    level = "ordered level" if "ordered" in column else "level"
    facts = [counted(column["levels"], level)] if column["levels"] else []
    facts += [f"{figure(column['missing'])} missing"] if column["missing"] else []
    return printable(column["name"]) + (f" ({', '.join(facts)})" if facts else "")


def growth_lines(fit: Fit, args: Arguments) -> Iterator[str]:
    """How the tree was found."""
    learner, how = args.learner_name, _method_text(fit, args)
    if fit.optimum:
        limit = OPTIMAL_DEPTH if args.max_depth is None else args.max_depth
        yield f"Searched the trees within depth {limit}: {size_text(fit.tree)}."
    elif args.is_by_size:
        each = "a tree for" if learner == "search" else "its best subtree of"
        yield f"Grown by {learner}: {each} each size up to {size_text(fit.grown)}."
        if learner == "optimal":
            yield "These are pruned from one tree, and not proven the best of their sizes."
        yield f"Chosen {how}: {size_text(fit.tree)}." if how else "Kept the largest."
    else:
        yield f"Grown by {learner}: {size_text(fit.grown)}."
        yield f"Pruned {how}: {size_text(fit.tree)}." if how else "Not pruned."
        if fit.step:
            yield _step_text(fit.index, fit.step, fit.tree.stats.objective, args)


def fit_summary(fit: Fit, model: ft.Model, data: AnyTable, args: Arguments) -> Iterator[str]:
    """What is proved of the tree, its error in training, and what was done to it afterwards."""
    if fit.optimum:
        yield _proof_text(fit.optimum, data, args)
    if args.round:
        yield "Rounded the thresholds, as far as no row that grew the tree changes sides."
    yield from trend_lines(data, args)
    yield _error_text(fit, data, args)
    if isinstance(root := fit.tree.stats, ft.Rewards):
        yield _reward_text(fit, root)
    if args.shrink is not None:
        yield f"Then shrunk, with strength {figure(args.shrink)}. The figures are from before that."
    if args.fill_gaps:
        filled = ", ".join(map(printable, model.fillers))
        yield f"Fills missing values in {filled}." if filled else "No column needs a filler."


def fit_record(fit: Fit, model: ft.Model, data: AnyTable, args: Arguments) -> dict[str, object]:
    """Both summaries for a program to read, with the tree."""
    scores = [step_record(index, score) for index, score in enumerate(fit.scores)]
    step = scores[fit.index] if scores else fit.step and step_record(fit.index, fit.step)
    proof = {}
    if best := fit.optimum:
        figures = {"loss": nearest(best.loss), "lower_bound": nearest(best.lower_bound)}
        proof = {"optimum": figures | {"proven": best.proven}}
    return {
        "rows": len(data),
        "target": data.schema.target,
        "task": data.task,
        "features": list(_feature_records(data)),
        "notes": data.notes,
        "learner": args.learner_name,
        **trend_record(data, args),
        "grown_leaves": ft.leaf_count(fit.grown),
        "pruning": fit.method,
        "leaves": ft.leaf_count(fit.tree),
        "depth": ft.depth(fit.tree),
        "training_error": _training_error(fit.tree, data, args),
        "chosen": step,
        **proof,
        "scores": scores,
        "tree": json.loads(ft.to_json(model)),
    }


def size_text(tree: ft.Tree) -> str:
    """The leaves and depth."""
    return f"{counted(ft.leaf_count(tree), 'leaf', 'leaves')}, depth {figure(ft.depth(tree))}"


def _method_text(fit: Fit, args: Arguments) -> str:
    """How the tree was pruned or chosen; empty if it was not."""
    rule = f", within {figure(args.within_se)} SE of the best" if args.within_se else ""
    match fit.method:
        case "alpha":
            return "at the given alpha"
        case "pessimistic":
            return f"pessimistically, at confidence {figure(args.confidence or CONFIDENCE)}"
        case "validation" | "cross-validation":
            return f"by {tested_text(fit, args)}{rule}"
    return ""


def tested_text(fit: Fit, args: Arguments) -> str:
    """How the scores of a fit were measured."""
    if fit.method == "validation":
        return f"validation on {printable(file_name(args.validate))}"
    folds = len(fit.scores[0].fold_errors)
    if args.forward:
        return f"{counted(folds, 'forward fold')} on {printable(args.forward)}"
    column = f" on {printable(args.folds)}" if isinstance(args.folds, str) else ""
    return f"{folds}-fold cross-validation{column}"


def _step_text(index: int, step: ft.Step, objective: Objective | None, args: Arguments) -> str:
    under = f"{args.cost or 'error'} cost"
    if objective and args.cost in (None, "error"):
        under = objective.title
    where = f"This is step {index} of the path under the {under}"
    if step.alpha == step.until:
        return f"{where}, which only --no-prune keeps."
    cells = alpha_cells(step)
    cp = f" (cp {cells['cp']})" if cells.get("cp") else ""
    return f"{where}: alpha {cells['alpha']}{cp}."


def _proof_text(best: ft.Optimum, data: AnyTable, args: Arguments) -> str:
    what = f"Its loss{', with alpha for each leaf,' if args.alpha else ''} is {figure(best.loss)}"
    if best.proven:
        return f"Proven optimal. {what}, and no tree's is less."
    gap = percent(1 - best.lower_bound / best.loss)
    columns = data.features if isinstance(data, ft.Dataset) else ()
    wide = [c.name for c in columns if is_nominal(c) and len(np.unique(c.codes)) > EXHAUSTIVE]
    cause = "A larger --budget or a smaller --max-depth may close it."
    if wide:
        remedy = printable(with_flags(option("ignore", wide)))
        limit = f"{EXHAUSTIVE} categories in a column, counting missing as one"
        cause = f"A proof allows {limit}: give {remedy} to get one."
    elif ft.costs.error(best.tree.stats) > best.loss * _OUTLIER_RATIO:
        cause = "A few rows outweigh the rest beyond a float's precision: check for outliers."
    return (
        f"Not proven optimal. {what}, and no tree's is under {figure(best.lower_bound)}: "
        f"a gap of {gap}.\n{cause}"
    )


def _error_text(fit: Fit, data: AnyTable, args: Arguments) -> str:
    root, own = fit.tree.stats, _training_error(fit.tree, data, args)
    variance = nearest(ft.costs.error(root.bare) / root.n) if is_squared(root) else None
    figures = f"{loss_text(root, own, baseline=variance)} in training"
    if fit.scores:
        best = fit.scores[fit.index]
        figures += f", {loss_text(root, best.error, best.se)} in {fit.method}"
    name = objective_of(root).score_title
    return f"{name[0].upper()}{name[1:]}: {figures}."


def _reward_text(fit: Fit, root: ft.Rewards) -> str:
    own, single = Fraction(root.best - ft.loss(fit.tree), root.n), root.means[root.prediction]
    return (
        f"Mean reward: {figure(own, 4)} in training, against {figure(single, 4)} "
        f"for the best single action, {format_value(root.prediction)}."
    )


def _training_error(tree: ft.Tree, data: AnyTable, args: Arguments) -> float:
    if isinstance(data, ft.Dataset) and (args.learner == "c45" or args.confidence):
        # C4.5's leaves hold fractions of rows that are routed elsewhere, so the rows are scored.
        return ft.evaluate(tree, data=data).loss
    return nearest(ft.loss(tree) / tree.stats.n)
