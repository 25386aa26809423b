"""The error of each step of a path, by cross-validation or on a held-out file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import numpy as np

from funtree.cli.options import amount, cost, given, whole
from funtree.cli.output import working
from funtree.cli.reading import Input, held_out_in
from funtree.core.model import Model
from funtree.core.nodes import Tree
from funtree.data.dataset import Dataset
from funtree.errors import naming
from funtree.grow.builders import is_thread_safe
from funtree.large import Scan
from funtree.selection import Scored, cross_validate, validate
from funtree.selection.cross_validation import Builder
from funtree.selection.folds import assign
from funtree.selection.sizes import Family

FOLDS = 10


def add_scoring(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("estimating errors").add_argument
    add("--folds", type=_folds, metavar="N|COL", help="cross-validate in N folds, or by a column")
    add("--seed", type=whole(0), metavar="N", help="how rows are dealt into folds (default: 0)")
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
    return whole(2)(text) if text.lstrip("-").replace(".", "", 1).isdecimal() else text


def keeping_folds(args: Namespace) -> Namespace:
    """The options, with a column of folds kept even if it looks like an id."""
    if not isinstance(args.folds, str):
        return args
    return Namespace(**vars(args) | {"keep": [*(args.keep or ()), args.folds]})


def input_paths(args: Namespace) -> list[str]:
    """The main input, and then the held-out file if there is one."""
    return list(given(args, ("file", "validate")).values())


def fold_count(data: Dataset | Scan, args: Namespace) -> int:
    """The folds asked for; by default ten, or one for each row of a smaller table."""
    if isinstance(data, Scan):
        if isinstance(args.folds, str):
            raise ValueError("--folds takes a number, not a column, for a table that stays on disk")
        return args.folds or min(FOLDS, len(data))
    if isinstance(args.folds, str):
        return int(assign(data, args.folds, args.seed or 0).max()) + 1
    rows = len(data) if data.weights is None else int(np.count_nonzero(data.weights.values))
    return args.folds or min(FOLDS, rows)


def check_cost(data: Dataset | Scan, args: Namespace) -> None:
    """Refuse a cost that needs classes now, and not after the tree has been grown."""
    if data.task == "regression" and args.cost not in (None, "error"):
        raise ValueError(
            f"--cost {args.cost} needs classes, and the target {data.schema.target!r} is for "
            "regression: use --cost error"
        )


def cross_validated(data: Dataset | Scan, grow: Builder, args: Namespace) -> Sequence[Scored]:
    count = fold_count(data, args)
    folds = args.folds if isinstance(args.folds, str) else count
    # A wrapper that counts the trees would hide that a builder's folds may run at once.
    counts = not is_thread_safe(grow)
    with working("cross-validating", parts=count + 1 if counts else None) as tick:

        def counted(rows: Dataset) -> Tree | Family:
            grown = grow(rows)
            tick()
            return grown

        builder = counted if counts else grow
        return cross_validate(data, grow=builder, cost=cost(args), folds=folds, seed=args.seed or 0)


def validated(model: Model, source: Input, args: Namespace) -> Sequence[Scored]:
    with working("validating"):
        data = held_out_in(source, model, args)
        with naming(source.name):
            return validate(model.tree, data=data, cost=cost(args))
