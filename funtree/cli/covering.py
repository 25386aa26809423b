"""`fit --cover`: some rows are held back before anything is grown, and calibrate the result."""

import warnings
from fractions import Fraction

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.holding_back import hold_back_for, how_drawn
from funtree.core.calibration import level_text
from funtree.infer.conformal import check_table, rows_needed
from funtree.infer.covering import size_text
from funtree.selection.folds import without_folds
from funtree.selection.splitters import has_weight
from funtree.support.figures import counted, figure
from funtree.support.table import Record

_SHARE = Fraction(1, 4)
_MISSES = 200  # rows enough to miss so many fix the share that is missed to within about 7% of it


def divided(data: ft.Dataset, args: Arguments) -> tuple[ft.Dataset, ft.Dataset]:
    """The rows to fit on, and those to calibrate on: a quarter, or as many as are worth having."""
    check_table(data)
    rows, needed = int(has_weight(data).sum()), rows_needed(args.cover)
    need = f"--cover takes at least {counted(needed, 'held-back row')} for {level_text(args.cover)}"
    if 2 * needed > rows:
        raise ValueError(
            f"{need}, and as many to grow on, so the table needs {figure(2 * needed)} rows and "
            f"has {figure(rows)}"
        )
    count = max(min(_SHARE * rows, _MISSES / (1 - args.cover)), needed)
    kept, held = hold_back_for(data, args, count / Fraction(rows), by_class=False)
    if len(held) < needed:
        raise ValueError(f"{need}, but those {how_drawn(args)} are {figure(len(held))}")
    return kept, without_folds(held, args.folds)


def calibrated(model: ft.Model, held: ft.Dataset, args: Arguments) -> tuple[ft.Model, Record]:
    """The Model with its calibration, and figures of that."""
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):  # of new cells
        model = ft.conformal(model, data=held, level=args.cover, seed=args.seed or 0)
        found = ft.evaluate(model, data=held)
    return model, {"level": found.level, "rows": found.rows, "mean_size": found.mean_size}


def summary(model: ft.Model, figures: Record, args: Arguments) -> str:
    """What was held back, and what it gives."""
    assert model.calibration is not None
    size = size_text(figures["mean_size"], of_sets=model.tree.stats.task == "classification")
    return (
        f"Held back {counted(model.calibration.rows, 'row')} {how_drawn(args)} to calibrate "
        f"{model.calibration.title}, which {size}."
    )
