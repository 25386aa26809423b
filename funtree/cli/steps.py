"""The steps of a pruning path, as `fit` and `path` score them, choose among them and print them.

A step's alpha is printed so that, typed back in as `--alpha`, it selects that step.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from toolz import unique

from funtree.cli.options import amount, cost_from, given, whole_number
from funtree.cli.output import HOW_TO_SEE_ALL, working
from funtree.cli.reading import Input, held_out_in
from funtree.core.model import Model
from funtree.core.nodes import Tree, nodes
from funtree.core.schema import Schema
from funtree.core.stats import is_squared
from funtree.core.walk import with_children
from funtree.data.dataset import Dataset
from funtree.errors import naming
from funtree.grow.builders import Family, is_thread_safe
from funtree.large import Scan
from funtree.pruning.path import Step
from funtree.selection import Scored, chosen, cross_validate, validate
from funtree.selection.cross_validation import Builder
from funtree.selection.folds import assign
from funtree.selection.scores import steps_of
from funtree.support.figures import counted, r_squared, ratio, step_cells
from funtree.support.numbers import root_mean
from funtree.support.table import Record
from funtree.support.tabular import aligned, numbered, worth_showing

_FOLDS = 10


def add_validation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("estimating errors").add_argument
    add("--folds", type=_folds, metavar="N|COL", help="cross-validate in N folds, or by a column")
    add(
        "--seed",
        type=whole_number(0),
        metavar="N",
        help="how rows are dealt into folds (default: 0)",
    )
    add("--validate", metavar="FILE", help="measure errors on this labelled file")
    add("--validate-sheet", metavar="NAME", help="the sheet of that file, if it is a workbook")
    add(
        "--within-se",
        type=amount,
        metavar="X",
        help="choose the smallest tree within X standard errors of the best (default: 0)",
    )


def _folds(text: str) -> int | str:
    """A count, or else the name of the column that holds each row's fold or group."""
    return whole_number(2)(text) if text.lstrip("-").replace(".", "", 1).isdecimal() else text


def keeping_folds(args: Namespace) -> Namespace:
    """The options, with a column of folds kept even if it looks like an id."""
    if not isinstance(args.folds, str):
        return args
    return Namespace(**vars(args) | {"keep": [*(args.keep or ()), args.folds]})


def input_paths(args: Namespace) -> list[str]:
    """The main input, and then the held-out file if there is one."""
    return list(given(args, ("file", "validate")).values())


def check_cost(data: Dataset | Scan, args: Namespace) -> None:
    """Refuse a cost that needs classes now, and not after the tree has been grown."""
    if data.task == "regression" and args.cost not in (None, "error"):
        raise ValueError(
            f"--cost {args.cost} needs classes, and the target {data.schema.target!r} is for "
            "regression: use --cost error"
        )


def fold_count(data: Dataset | Scan, args: Namespace) -> int:
    """The folds asked for; by default ten, or one for each row of a smaller table."""
    if isinstance(data, Dataset) and isinstance(args.folds, str):
        return int(assign(data, args.folds, args.seed or 0).max()) + 1
    weights = data.weights if isinstance(data, Dataset) else None
    rows = len(data) if weights is None else int(np.count_nonzero(weights.values))
    return args.folds or min(_FOLDS, rows)


def cross_validated(data: Dataset | Scan, grow: Builder, args: Namespace) -> Sequence[Scored]:
    """Each step with its cross-validated error, under a bar that counts the trees if it can."""
    count = fold_count(data, args)
    folds = args.folds if isinstance(args.folds, str) else count
    scores = cross_validate(cost=cost_from(args), folds=folds, seed=args.seed or 0)
    if is_thread_safe(grow):  # a wrapper that counts would hide that its folds may run at once
        with working("cross-validating"):
            return scores(data, grow=grow)
    with working("cross-validating", parts=count + 1) as tick:

        def counting(rows: Dataset) -> Any:
            grown = grow(rows)
            tick()
            return grown

        return scores(data, grow=counting)


def validated(
    grown: Tree | Family, schema: Schema, source: Input, args: Namespace
) -> Sequence[Scored]:
    """Each step with its error on the file of `--validate`, which is read by the table's schema."""
    with working("validating"):
        data = held_out_in(source, Model(_asking_all(grown), schema), args)
        with naming(source.name):
            return validate(grown, data=data, cost=cost_from(args))


def _asking_all(grown: Tree | Family) -> Tree:
    if not isinstance(grown, Mapping):
        return grown
    others = {id(tree): tree for tree in grown.values()}.values()
    inner = (node for tree in others for node in nodes(tree) if node.children)
    tree = steps_of(grown)[0].tree
    for node in unique(inner, key=lambda node: node.feature):
        tree = with_children(node, [tree, *node.children[1:]])
    return tree


def chosen_index(scores: Sequence[Scored], args: Namespace) -> int:
    """The number of the step that `--within-se` selects."""
    best = chosen(scores, within_se=args.within_se or 0)
    return next(index for index, score in enumerate(scores) if score is best)


def step_of(row: Step | Scored) -> Step:
    """The step, with or without its score."""
    return row.step if isinstance(row, Scored) else row


def step_record(index: int, row: Step | Scored) -> Record:
    """A step for JSON: `alpha` and `until` are exact, as text."""
    step, figures = step_of(row), row.record()
    exact = {"alpha": ratio(step.alpha), "until": ratio(step.until), "approx": figures["alpha"]}
    return {"step": index} | figures | exact


def alpha_cells(step: Step) -> Record:
    """The alpha that selects a step and, if the step is on a path, its cp."""
    root_cost = step.schedule.root_cost if step.schedule else None
    return step_cells(step.alpha, step.until, root_cost, floats=False)


def print_steps(rows: Sequence[Step | Scored], *, short: bool, best: int | None = None) -> None:
    """Print a table of steps; if `short`, those at each end and around the `best`."""
    shown = worth_showing(len(rows), best) if short else range(len(rows))
    lines = {
        index: alpha_cells(step_of(rows[index]))
        | _figures(rows[index], rows[-1])
        | ({} if best is None else {"chosen": "*" * (index == best)})
        for index in shown
    }
    print(aligned(numbered("step", lines)))
    if len(shown) < len(rows):
        print(f"… {counted(len(rows) - len(shown), 'step')} hidden: {HOW_TO_SEE_ALL}")


def _figures(row: Step | Scored, root: Step | Scored) -> Record:
    """The other printed cells. A squared error is shown as RMSE, and as R² against the root."""
    found = row.record()
    if isinstance(row, Scored) and isinstance(root, Scored) and is_squared(root.step.tree.stats):
        rmse, se = root_mean(row.error, row.se)
        found |= {"rmse": rmse, "se": se, "r2": r_squared(row.error, root.error)}
        del found["error"]
    names = "leaves", "cost", "error", "rmse", "se", "r2"
    return {name: found[name] for name in names if name in found}
