"""The command `counterfactual`: what one row, or each row of a table, would have to change."""

import re
from collections.abc import Iterable
from functools import partial
from math import inf
from typing import Any, TypeVar

from attrs import evolve

import funtree as ft
from funtree.cli import reading
from funtree.cli.arguments import Arguments, flag
from funtree.cli.output import Status, check_destinations, note, print_json, working
from funtree.cli.predict import kept_columns
from funtree.cli.writing import (
    Columns,
    form_of,
    held_back,
    prediction_type,
    write_parquet,
    write_text,
)
from funtree.core.wording import format_value
from funtree.data.labels import as_label
from funtree.data.rows import cell_for, columns_for
from funtree.data.sources import RawTable
from funtree.infer.novelty import Novelty, noted
from funtree.infer.predict import routed, with_kept
from funtree.large.predicting import answered
from funtree.routing.one_row import Features
from funtree.support.figures import counted, figure
from funtree.verify.counterfactual import CounterfactualSearch, changes_text
from funtree.verify.features import features_of, find_feature
from funtree.verify.moves import Reach

T = TypeVar("T")

_ANSWERS = ("new_prediction", "distance", "changes")
_CONDITION = re.compile(r"(.+?) *([<>]=?|!=|==?) *(.+)")
_BOUNDS = {">": "above", ">=": "at_least", "<=": "at_most", "<": "below"}


def run_counterfactual(args: Arguments) -> Status:
    """Find the least change to a row that gives it another prediction.

    For a table, prints CSV with each row's prediction, new_prediction, distance
    and changes. The last three are empty if no change within the limits will do.
    For one --row, the exit status is then 1.

    examples:
      funtree counterfactual tree.json --row age=30,income=40,region=south
      funtree counterfactual tree.json denied.csv --to approve --keep id
      funtree counterfactual tree.json denied.csv --fixed region --direction age=up
      funtree counterfactual tree.json denied.csv --within income=10%
      funtree counterfactual tree.json denied.csv --where 'age<=65' --where job=a,b
    """
    if (args.file is None) == (args.row is None):
        raise ValueError("give a FILE of rows or one --row, such as --row age=30,region=south")
    if args.row is not None:
        args.refuse(["output", "keep", "keep_all", *reading.FORMAT], "is for a FILE, not --row")
    reading.check_one_pipe(args.tree, args.file)
    check_destinations(args.given("output"), [args.tree, args.file])
    model = reading.model_of(*reading.opened(args.tree))
    if args.row is not None:
        return _advise_row(model, args)
    _advise_table(model, args)
    return Status.OK


def _advise_row(model: ft.Model, args: Arguments) -> Status:
    row = _once_each("row", args.row)
    with reading.noting(), working("searching"):
        found = _search(model, args, row)(row)
        (prediction,) = ft.predict(model, [row]).tolist()
    if args.json:
        print_json({"prediction": prediction} | dict(zip(_ANSWERS, _answers(found), strict=True)))
    else:
        print(f"now:      {format_value(prediction)}")
        print(f"nearest:  {found or 'none within these limits'}")
        if found:
            print(f"distance: {figure(found.distance, 4)}")
    return Status.OK if found else Status.FINDING


def _advise_table(model: ft.Model, args: Arguments) -> None:
    form, search, without = form_of(args), _search(model, args), 0
    wanted = evolve(model.needs, features=search.features.values())

    def answer(table: RawTable) -> tuple[tuple[Columns, int], Novelty]:
        now, (count, columns) = routed(model, table), columns_for(table, wanted)
        cells = {name: column.cells() for name, column in columns.items()}
        found = [search({name: cells[name][i] for name in cells}) for i in range(count)]
        lines = list(map(partial(_answers, in_words=form != "json"), found))
        answers = {name: [line[i] for line in lines] for i, name in enumerate(_ANSWERS)}
        answers = {"prediction": now.predictions().tolist()} | answers
        return (with_kept(answers, kept_columns(table, args)), found.count(None)), now.novelty

    def batches() -> Iterable[Columns]:
        nonlocal without
        for batch, more in noted(answered(args.file, wanted, reading.file_format(args), answer)):
            without += more
            yield batch

    with reading.noting(), held_back(args.output) as file, working("searching"):
        if form == "parquet":
            write_parquet(batches(), file, _arrow_types(model))
        else:
            write_text(batches(), file, form)
    if without:
        note(f"for {counted(without, 'row')}, no change within these limits will do")


def _answers(found: ft.Counterfactual | None, *, in_words: bool = False) -> list[Any]:
    if found is None:
        return [None] * len(_ANSWERS)
    changes = changes_text(found.changes) if in_words else found.changes
    return [found.prediction, found.distance, changes]


def _arrow_types(model: ft.Model) -> dict[str, Any]:
    import pyarrow as pa

    predicted = prediction_type(model.tree.stats)
    return {"prediction": predicted, "new_prediction": predicted, "distance": pa.float64()}


def _search(model: ft.Model, args: Arguments, columns: Iterable[str] = ()) -> CounterfactualSearch:
    known = features_of(model)

    def by_feature(option: str) -> dict[str, Any]:
        pairs = getattr(args, option) or ()
        return _once_each(option, ((find_feature(name, known).name, x) for name, x in pairs))

    ways, steps = by_feature("direction"), by_feature("within")
    return CounterfactualSearch(
        model,
        columns,
        to=_aim(model, args),
        where=[_condition(known, text) for text in args.where or ()],
        scale=by_feature("scale"),
        fixed=reading.split_columns(args.fixed or (), list(known)),
        reach={name: Reach(ways.get(name, 0), *steps.get(name, ())) for name in ways | steps},
        **args.given("scope", "budget"),
    )


def _aim(model: ft.Model, args: Arguments) -> Any:
    """The predictions that will do, or `None` if any other will."""
    if (root := model.tree.stats).task == "classification":
        args.refuse(["at_least", "at_most"], "is for amounts: name a label with --to")
        return args.to and [as_label(root.labels, text) for text in args.to]
    args.refuse(["to"], "is for labels: give an amount with --at-least or --at-most")
    ends = args.given("at_least", "at_most")
    return (ends.get("at_least", -inf), ends.get("at_most", inf)) if ends else None


def _condition(known: Features, text: str) -> ft.Condition:
    """A column, a sign and a cell. After = or != there may be several categories."""
    if not (parts := _CONDITION.fullmatch(text.strip())):
        raise ValueError(
            f"--where must be such as 'age>=18' or 'town=Leeds,York', in quotes, not {text!r}"
        )
    name, sign, written = parts.groups()
    feature = find_feature(name, known)
    if sign in _BOUNDS:
        if feature.levels or (bound := cell_for(feature, written)) is None:
            raise ValueError(f"--where {text!r}: {sign} compares a number or time with another")
        return ft.Condition(name, **{_BOUNDS[sign]: bound})
    levels = list(map(str, feature.levels))
    cells = map(str.strip, reading.split_columns([written], levels)) if levels else [written]
    return ft.Condition(name, excluding=cells) if sign == "!=" else ft.Condition(name, among=cells)


def _once_each(option: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ValueError(f"{flag(option)} names {name!r} twice")
    return found
