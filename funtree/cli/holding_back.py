"""Rows that `fit` keeps from the tree, drawn in the way that its folds are."""

from fractions import Fraction

import funtree as ft
from funtree.cli import study
from funtree.cli.arguments import Arguments
from funtree.selection.folds import divided, row_groups
from funtree.selection.holding_back import hold_back, hold_back_latest
from funtree.support.table import printable


def hold_back_for(
    data: ft.Dataset, args: Arguments, share: Fraction, *, by_class: bool = True
) -> tuple[ft.Dataset, ft.Dataset]:
    """`hold_back` of rows, of whole groups under `--folds COL`, or of the latest by `--forward`."""
    seed = args.seed or 0
    if (column := study.fold_column(args)) is None:
        return hold_back(data, share, seed, by_class=by_class)
    divided(data, args.folds, seed)  # which refuses a bad column by the rows of the whole table
    groups = row_groups(data, column)
    return (
        hold_back_latest(data, share, groups)
        if args.forward
        else hold_back(data, share, seed, groups)
    )


def how_drawn(args: Arguments) -> str:
    """That way in a few words."""
    if (column := study.fold_column(args)) is None:
        return "at random"
    return f"{'with the latest' if args.forward else 'in whole groups of'} {printable(column)}"
