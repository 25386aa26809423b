"""`fit --honest`: some rows choose and prune the questions, and those held back answer them."""

from collections.abc import Mapping
from fractions import Fraction
from typing import cast

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.holding_back import hold_back_for, how_drawn
from funtree.cli.reading import AnyTable
from funtree.selection.folds import row_groups, without_folds
from funtree.support.figures import counted, figure

_SHARE = Fraction(1, 2)


def check(args: Arguments) -> None:
    """Refuse options that do not go together."""
    if args.honest:
        args.refuse(["monotone"], "cannot be combined with --honest, whose answers can break it")
    else:
        args.refuse(["share"], "needs --honest")


def divided(data: AnyTable, args: Arguments) -> tuple[AnyTable, ft.Dataset | None]:
    """The rows that choose the questions, and any others that are to answer them."""
    if not args.honest:
        return data, None
    choosing, answering = hold_back_for(cast("ft.Dataset", data), args, 1 - (args.share or _SHARE))
    if isinstance(args.folds, str) and len(set(row_groups(choosing, args.folds))) < 2:
        raise ValueError(
            f"--honest holds back whole groups of {args.folds!r}, which leaves only one to "
            "cross-validate on: give a larger --share, or a column of more groups"
        )
    return choosing, answering


def answered(model: ft.Model, rows: ft.Dataset, args: Arguments) -> ft.Model:
    """The Model with the honest counts of those rows."""
    groups = row_groups(rows, args.folds) if isinstance(args.folds, str) else None
    return ft.honest_refit(model, without_folds(rows, args.folds), groups=groups)


def summary(parts: Mapping[str, int], args: Arguments) -> str:
    """Which rows did what."""
    choosing, answering = counted(parts["choosing_rows"], "row"), figure(parts["answering_rows"])
    return (
        f"Those figures are of the {choosing} that chose the questions.\n"
        f"The tree's counts and answers are of the other {answering}, held back {how_drawn(args)}."
    )
