"""The steps of a pruning path, as `fit` and `path` score them, choose among them and print them.

A step's alpha is printed so that, typed back in as `--alpha`, it selects that step.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, cast

import numpy as np

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.learners import Builder
from funtree.cli.output import HOW_TO_SEE_ALL, working
from funtree.cli.reading import FORMAT, LABELLING, AnyTable, Input
from funtree.core.model import tree_of
from funtree.core.stats import is_squared
from funtree.data.read import read_labelled
from funtree.errors import naming
from funtree.grow.builders import is_thread_safe, tree_built
from funtree.selection import chosen
from funtree.selection.folds import assign
from funtree.support.figures import counted, r_squared, ratio, step_cells
from funtree.support.numbers import root_mean
from funtree.support.table import Record, aligned, numbered, worth_showing

AnyStep: TypeAlias = ft.Step | ft.Scored

_FOLDS = 10


def keeping_folds(args: Arguments) -> Arguments:
    """The options, with a column of folds kept even if it looks like an id."""
    is_column = isinstance(args.folds, str)
    return args.replace(keep=[*(args.keep or ()), args.folds]) if is_column else args


def check_cost(data: AnyTable, args: Arguments) -> None:
    """Refuse a cost that needs classes now, and not after the tree has been grown."""
    if data.task == "regression" and args.cost not in (None, "error"):
        raise ValueError(
            f"--cost {args.cost} needs classes, and the target {data.schema.target!r} is for "
            "regression: use --cost error"
        )


def fold_count(data: AnyTable, args: Arguments) -> int:
    """The folds asked for; by default ten, or one for each row of a smaller table."""
    if isinstance(data, ft.Dataset) and isinstance(args.folds, str):
        return int(assign(data, args.folds, args.seed or 0).max()) + 1
    weights = data.weights if isinstance(data, ft.Dataset) else None
    rows = len(data) if weights is None else int(np.count_nonzero(weights.values))
    return args.folds or min(_FOLDS, rows)


def cross_validated(data: AnyTable, grow: Builder, args: Arguments) -> Sequence[ft.Scored]:
    """Each step with its cross-validated error, under a bar that counts the trees if it can."""
    count = fold_count(data, args)
    folds = args.folds if isinstance(args.folds, str) else count
    scores = ft.cross_validate(cost=args.cost_function, folds=folds, seed=args.seed or 0)
    if is_thread_safe(grow):  # a wrapper that counts would hide that its folds may run at once
        with working("cross-validating"):
            return scores(data, grow=grow)
    with working("cross-validating", total=count + 1) as update:

        def counting(rows: ft.Dataset) -> object:
            grown = grow(rows)
            update(advance=1)
            return grown

        return scores(data, grow=counting)


def validated(
    grown: ft.Tree | Mapping[int, ft.Tree], wanted: ft.Schema, source: Input, args: Arguments
) -> Sequence[ft.Scored]:
    """Each step with its error on the file of `--validate`, of which `wanted` is to be read."""
    options = args.given(*LABELLING, *FORMAT) | {"sheet": args.validate_sheet}
    with working("validating"):
        data = read_labelled(source.file(), wanted, tree_of(tree_built(grown)).stats, **options)
        with naming(source.name):
            return ft.validate(grown, data=data, cost=args.cost_function)


def chosen_index(scores: Sequence[ft.Scored], args: Arguments) -> int:
    """The number of the step that `--within-se` selects."""
    best = chosen(scores, within_se=args.within_se or 0)
    return next(index for index, score in enumerate(scores) if score is best)


def step_of(row: AnyStep) -> ft.Step:
    """The step, with or without its score."""
    return row.step if isinstance(row, ft.Scored) else row


def step_record(index: int, row: AnyStep) -> Record:
    """A step for JSON: `alpha` and `until` are exact, as text."""
    step, figures = step_of(row), row.record()
    exact = {"alpha": ratio(step.alpha), "until": ratio(step.until), "approx": figures["alpha"]}
    return {"step": index} | figures | exact


def alpha_cells(step: ft.Step) -> Record:
    """The alpha that selects a step and, if the step is on a path, its cp."""
    root_cost = step.schedule.root_cost if step.schedule else None
    return step_cells(step.alpha, step.until, root_cost, floats=False)


def print_steps(rows: Sequence[AnyStep], *, short: bool, best: int | None = None) -> None:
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


def _figures(row: AnyStep, root: AnyStep) -> Record:
    """The other printed cells. A squared error is shown as RMSE, and as R² against the root."""
    found = row.record()
    if isinstance(row, ft.Scored) and is_squared(step_of(root).tree.stats):
        rmse, se = root_mean(row.error, row.se)
        found |= {"rmse": rmse, "se": se, "r2": r_squared(row.error, cast("ft.Scored", root).error)}
        del found["error"]
    names = "leaves", "cost", "error", "rmse", "se", "r2"
    return {name: found[name] for name in names if name in found}
