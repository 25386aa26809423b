"""What `fit` says of the tree that it kept: a few lines, or JSON."""

import json
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from funtree import costs
from funtree.cli.choosing import CONFIDENCE, Choice
from funtree.cli.growing import learner
from funtree.cli.output import spelled
from funtree.cli.searching import DEPTH, is_by_size
from funtree.cli.steps import price, record
from funtree.cli.summary import features_of
from funtree.cli.validation import fold_count
from funtree.core.model import Model
from funtree.core.nodes import Tree
from funtree.core.stats import Counts
from funtree.core.verdicts import Objective
from funtree.core.walk import depth, leaf_count
from funtree.core.wording import loss_text
from funtree.data.columns import is_nominal
from funtree.data.dataset import Dataset
from funtree.data.files.opening import file_name
from funtree.errors import option
from funtree.export.tree_file import to_json
from funtree.infer.losses import row_losses
from funtree.kernels.depth_two import EXHAUSTIVE
from funtree.large import Scan
from funtree.objectives.plain import objective_of
from funtree.pruning.optimal import loss
from funtree.pruning.path import Step
from funtree.small.optimal import Optimum
from funtree.support.figures import counted, figure, percent
from funtree.support.numbers import nearest
from funtree.support.tabular import printable

_DWARFED = 10**5  # a root that loses this many times as much as its tree


def account(choice: Choice, model: Model, data: Dataset | Scan, args: Namespace) -> Iterator[str]:
    """How the tree was found, and how good it is."""
    if choice.optimum:
        yield f"Searched the trees within depth {_depth(args)}: {_size(choice.tree)}."
        yield _proof(choice.optimum, data, args)
    elif is_by_size(args):
        each = "a tree for" if args.learner == "search" else "its best subtree of"
        yield f"Grown by {learner(args)}: {each} each size up to {_size(choice.grown)}."
        if args.learner == "optimal":
            yield "These are pruned from one tree, and not proven the best of their sizes."
        how = _manner(choice, data, args)
        yield f"Chosen {how}: {_size(choice.tree)}." if how else "Kept the largest."
    else:
        yield f"Grown by {learner(args)}: {_size(choice.grown)}."
        how = _manner(choice, data, args)
        yield f"Pruned {how}: {_size(choice.tree)}." if how else "Not pruned."
        if choice.step:
            yield _place(*choice.step, choice.tree.stats.objective, args)
    yield _accuracy(choice, data, args)
    if args.learner == "search" and args.max_leaves != 1 and _is_outvoted(choice.grown):
        yield "It found no split that saves an error. If a class is rare, try --objective log_loss."
    if args.shrink is not None:
        yield f"Then shrunk, with strength {figure(args.shrink)}. The figures are from before."
    if args.fill_gaps:
        filled = ", ".join(map(printable, model.fillers))
        yield f"Fills gaps in {filled}." if filled else "No column needs a filler."


def _is_outvoted(tree: Tree) -> bool:
    """Whether the tree is one leaf, which says the commonest of several classes."""
    root = tree.stats
    return isinstance(root, Counts) and not (tree.children or root.objective) and loss(tree) > 0


def _manner(choice: Choice, data: Dataset | Scan, args: Namespace) -> str:
    """How the choice was made; empty if none was."""
    rule = f", within {figure(args.within_se)} SE of the best" if args.within_se else ""
    match choice.method:
        case "alpha":
            return "at the given alpha"
        case "pessimistic":
            return f"pessimistically, at confidence {figure(args.confidence or CONFIDENCE)}"
        case "validation":
            return f"by validation on {printable(file_name(args.validate))}{rule}"
        case "cross-validation":
            column = f" on {printable(args.folds)}" if isinstance(args.folds, str) else ""
            return f"by {fold_count(data, args)}-fold cross-validation{column}{rule}"
    return ""


def document(
    choice: Choice, model: Model, data: Dataset | Scan, args: Namespace
) -> dict[str, object]:
    """The same for a program to read, with the tree."""
    step, proof = None, {}
    if choice.step:
        index, found = choice.step
        step = record(index, choice.scores[index] if choice.scores else found)
    if best := choice.optimum:
        figures = {"loss": nearest(best.loss), "lower_bound": nearest(best.lower_bound)}
        proof = {"optimum": figures | {"proven": best.proven}}
    return {
        "rows": len(data),
        "target": data.schema.target,
        "task": data.task,
        "features": features_of(data),
        "notes": data.notes,
        "learner": learner(args),
        "grown_leaves": leaf_count(choice.grown),
        "pruning": choice.method,
        "leaves": leaf_count(choice.tree),
        "depth": depth(choice.tree),
        "training_error": _training_error(choice.tree, data, args),
        "chosen": step,
        **proof,
        "scores": [record(index, row) for index, row in enumerate(choice.scores)],
        "tree": json.loads(to_json(model)),
    }


def _depth(args: Namespace) -> int:
    return DEPTH if args.max_depth is None else int(args.max_depth)


def _proof(best: Optimum, data: Dataset | Scan, args: Namespace) -> str:
    what = f"Its loss{', with alpha for each leaf,' if args.alpha else ''} is {figure(best.loss)}"
    if best.proven:
        return f"Proven optimal. {what}, and no tree's is less."
    gap = percent(1 - best.lower_bound / best.loss)
    columns = data.features if isinstance(data, Dataset) else ()
    wide = [c.name for c in columns if is_nominal(c) and len(np.unique(c.codes)) > EXHAUSTIVE]
    cause = "A larger --budget or a smaller --max-depth may close it."
    if wide:
        way_out = printable(spelled(option("ignore", wide)))
        limit = f"{EXHAUSTIVE} categories in a column, counting missing as one"
        cause = f"A proof allows {limit}: give {way_out} to get one."
    elif costs.error(best.tree.stats) > best.loss * _DWARFED:
        cause = "A few rows outweigh the rest beyond a float's precision: check for outliers."
    return (
        f"Not proven optimal. {what}, and no tree's is under {figure(best.lower_bound)}: "
        f"a gap of {gap}.\n{cause}"
    )


def _place(index: int, step: Step, objective: Objective | None, args: Namespace) -> str:
    under = f"{args.cost or 'error'} cost"
    if objective and args.cost in (None, "error"):
        under = objective.title
    where = f"This is step {index} of the path under the {under}"
    if step.alpha == step.until:
        return f"{where}, which only --no-prune keeps."
    return f"{where}: {price(step)}."


def _accuracy(choice: Choice, data: Dataset | Scan, args: Namespace) -> str:
    root, own = choice.tree.stats, _training_error(choice.tree, data, args)
    figures = f"{loss_text(root, own, baseline=nearest(costs.error(root) / root.n))} in training"
    if choice.scores and choice.step:
        best, baseline = choice.scores[choice.step[0]], choice.scores[-1].error
        figures += f", {loss_text(root, best.error, best.se, baseline)} in {choice.method}"
    name = objective_of(root).score_title
    return f"{name[0].upper()}{name[1:]}: {figures}."


def _size(tree: Tree) -> str:
    return f"{counted(leaf_count(tree), 'leaf', 'leaves')}, depth {depth(tree):,}"


def _training_error(tree: Tree, data: Dataset | Scan, args: Namespace) -> float:
    if isinstance(data, Dataset) and (args.learner == "c45" or args.confidence):
        # Leaves may hold parts of rows that go elsewhere.
        weights = None if data.weights is None else data.weights.values
        return float(np.average(row_losses(tree, data), weights=weights))
    return nearest(loss(tree) / tree.stats.n)
