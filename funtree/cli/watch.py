"""The commands that ask how far a tree can be relied on: `stability` and `drift`."""

from collections.abc import Callable
from functools import partial, reduce
from io import BytesIO
from operator import add
from pathlib import Path

from attrs import evolve

import funtree as ft
from funtree.cli import reading, study
from funtree.cli.arguments import Arguments
from funtree.cli.fit import fitting
from funtree.cli.output import Status, check_destinations, note, print_json, working, write_file
from funtree.data.opening import file_name
from funtree.errors import naming
from funtree.infer.arrivals import Arrivals, arrivals, lacking, with_amounts
from funtree.infer.drift import check_comparable, drift_from
from funtree.large.predicting import answered
from funtree.selection.folds import divided, row_groups, without_folds
from funtree.support.figures import figure
from funtree.support.numbers import nearest


def run_stability(args: Arguments) -> None:
    """Show how much a tree changes when it is grown on other rows.

    Grows and prunes a tree as fit does on each of many random halves of the
    table. Prints how often each feature is used, how far its threshold moves,
    and how far the trees' predictions agree.

    examples:
      funtree stability churn.csv --target left
      funtree stability churn.csv --max-depth 3 --repeats 100 --plot uses.png
    """
    grow, seed = fitting(args.replace(seed=None)), args.seed or 0
    check_destinations(args.given("plot"), [args.file])
    draw = None if args.plot is None else _drawing(args.plot)
    args = study.keeping_folds(args)
    (source,) = reading.opened(args.file)
    data = reading.table_in(source, args)
    study.check_cost(data, args)
    with reading.noting(), working("resampling", total=1) as update:
        if args.folds is not None:
            divided(data, args.folds, seed)  # so that an error names a row of the file
        groups = row_groups(data, args.folds) if isinstance(args.folds, str) else None
        measure = ft.stability(grow=grow, groups=groups, seed=seed, **args.given("repeats"))
        found = measure(data, progress=lambda so_far: update(completed=so_far.done))
    features = without_folds(data, args.folds).names
    found = evolve(found, features=ft.Table(f for f in found.features if f.feature in features))
    if draw:
        write_file(args.plot, draw(found))
    if args.json:
        print_json(found.record())
    else:
        print(data.summary, found.text(short=args.on_screen), sep="\n")


def _drawing(name: str) -> Callable[[ft.Stability], BytesIO]:
    """What draws the picture for a file, so that no work is done if it could not be drawn."""
    if (form := Path(name).suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise ValueError(f"--plot needs a .png, .svg or .pdf file, not {name!r}")
    from funtree import plot

    def draw(found: ft.Stability) -> BytesIO:
        plot.stability(found).savefig(image := BytesIO(), format=form, dpi=150)
        image.seek(0)
        return image

    return draw


def run_drift(args: Arguments) -> Status:
    """Compare new rows with those that a saved tree was grown on.

    Prints the population stability index over the leaves, the splits and leaves
    that moved, and cells that are newly missing, unseen or out of range. The
    table needs no target. Exits with 1 if the index is over the limit.

    examples:
      funtree drift tree.json today.csv
      funtree drift tree.json today.csv --limit 0.25 --json
      funtree drift tree.json today.csv --baseline last-month.csv
    """
    reading.check_one_pipe(args.tree, args.file, args.baseline)
    (saved,) = reading.opened(args.tree)
    model = reading.model_of(saved)
    check_comparable(model, has_baseline=args.baseline is not None)
    count = partial(_arrivals, model, reading.file_format(args), weighed=args.baseline is None)
    with reading.noting(), working("comparing"):
        before = None if args.baseline is None else count(args.baseline)
        now = count(args.file)
        with naming(file_name(args.file)):
            found = drift_from(model, now, before)
    limit = found.limit if args.limit is None else nearest(args.limit)
    if args.json:
        print_json(found.record() | {"limit": limit, "drifted": found.psi > limit})
    else:
        print(found.text(limit=limit, short=args.on_screen))
    if limit < found.psi <= found.noise:
        note(f"sampling alone can give an index of {figure(found.noise, 3)}, which is over --limit")
    return Status.FINDING if found.psi > limit else Status.OK


def _arrivals(model: ft.Model, options: dict[str, object], path: str, *, weighed: bool) -> Arrivals:
    wanted = with_amounts(model.needs) if weighed else model.needs
    try:
        return reduce(
            add, answered(path, wanted, options, partial(arrivals, model, weighed=weighed))
        )
    except ft.DataError as error:
        if error.row is None and error.column in set(wanted) - set(model.needs):
            with naming(file_name(path)):
                raise lacking(error.column) from None
        raise
