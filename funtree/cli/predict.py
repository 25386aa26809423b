"""The commands that run a saved tree on a table: `predict` and `score`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import lru_cache, partial
from tempfile import SpooledTemporaryFile

from attrs import evolve
from toolz import partition_all

import funtree as ft
from funtree.cli import reading
from funtree.cli.arguments import Arguments
from funtree.cli.output import print_json, print_records, working
from funtree.core.conditions import briefly
from funtree.core.schema import task_of
from funtree.core.values import Value
from funtree.data.read import raw_cells
from funtree.data.sources import RawTable, resolve
from funtree.data.text import cell_text
from funtree.errors import naming
from funtree.infer.evaluation import report
from funtree.infer.predict import by_label, with_kept
from funtree.large.engines import no_room
from funtree.large.predicting import BATCH, Columns, answered
from funtree.objectives.plain import class_objective_of

_LINES_AT_ONCE = 10_000
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r" *[+-](?:[.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?)? *")
# In some locales an unquoted semicolon or tab would start a new cell, and perhaps a formula.
_NEEDS_QUOTES = re.compile(r'^$|[",;\t\r\n]')


def run_predict(args: Arguments) -> None:
    """Predict each row of a table with a saved tree.

    Prints CSV with a prediction column: one row for each row of the table, in
    the same order. The table needs only the columns that the tree asks about.

    examples:
      funtree predict tree.json tomorrow.csv > predictions.csv
      funtree predict tree.json tomorrow.csv --keep flight,day --proba
      funtree predict tree.json customers.csv --keep id --leaf --rule
      cat patients.csv | funtree predict tree.json - --blend --json
    """
    if args.tree == args.file == "-":
        raise ValueError("only one of the inputs can be standard input (-)")
    (saved,) = reading.opened(args.tree)
    model = reading.model_of(saved)
    if args.proba and task_of(model.tree) == "regression":
        raise ValueError(f"--proba needs classes, and {saved.name} is a regression tree")
    if args.blend and (args.leaf or args.rule):
        raise ValueError("--blend sends a row to several leaves, so it has no --leaf or --rule")
    batches = answered(
        args.file, model.needs, reading.file_format(args), partial(_output, model, args)
    )
    with reading.noting(), _all_or_nothing(), working("predicting"):
        (_print_json if args.json else _print_csv)(batches)


def _output(model: ft.Model, args: Arguments, rows: RawTable) -> Columns:
    return with_kept(_answers(model, rows, args), _kept(rows, args))


def _answers(model: ft.Model, rows: RawTable, args: Arguments) -> Columns:
    if args.blend:
        mixed = ft.blend(model, rows)
        if task_of(model.tree) == "regression":
            return {"prediction": mixed.tolist()}
        root = model.tree.stats
        best = partial(class_objective_of(root).best, root.labels)
        return {"prediction": list(map(best, mixed.tolist()))} | by_label(root, mixed.T.tolist())
    answers: Columns = {"prediction": ft.predict(model, rows).tolist()}
    if args.proba:
        answers |= by_label(model.tree.stats, ft.proba(model, rows).T.tolist())
    if args.leaf or args.rule:
        ids = ft.leaf_ids(model, rows).tolist()
        answers |= {"leaf": ids} if args.leaf else {}
        answers |= {"rule": _premises(model, ids)} if args.rule else {}
    return answers


def _premises(model: ft.Model, ids: list[int]) -> list[Value]:
    used = set(ids)
    words = {
        i: " and ".join(briefly(condition, room=None) for condition in rule.conditions)
        for i, rule in enumerate(ft.rules(model))
        if i in used
    }
    return [words[i] for i in ids]


def _kept(rows: RawTable, args: Arguments) -> Iterable[tuple[str, list[Value]]]:
    """Columns of the input, as the file has them."""
    if args.keep:
        names = [
            resolve("keep", name, rows.names)
            for name in reading.split_columns(args.keep, rows.names)
        ]
        sources = {name: rows.source(name) for name in names}
        rows = evolve(rows, names=tuple(sources), at=list(sources.values()).__getitem__)
    elif not args.keep_all:
        return ()
    return zip(rows.names, map(list, raw_cells(rows)), strict=True)


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    """Hold back what is printed, in a nameless file, so that a late error leaves no half result."""
    with SpooledTemporaryFile(BATCH, "w+", -1, "utf-8", "", errors="surrogatepass") as held:
        try:
            with redirect_stdout(held):
                yield
            held.seek(0)
        except OSError as error:
            with suppress(OSError):  # closing tries to write again
                held.close()
            raise no_room(error, "the predictions") from None
        while text := held.read(1 << 16):
            print(text, end="")


def _print_json(batches: Iterable[Columns]) -> None:
    print_records(
        dict(zip(batch, cells, strict=True))
        for batch in batches
        for cells in zip(*batch.values(), strict=True)
    )


def _print_csv(batches: Iterable[Columns]) -> None:
    for number, batch in enumerate(batches):
        if not number:
            print(",".join(map(_csv_cell, batch)))
        cell = lru_cache(maxsize=None, typed=True)(_csv_cell)  # a tree has few answers
        rows = zip(*(map(cell, cells) for cells in batch.values()), strict=True)
        for lines in partition_all(_LINES_AT_ONCE, map(",".join, rows)):
            print("\n".join(lines))


def _csv_cell(value: Value) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers need none.

    >>> print(*map(_csv_cell, ["=1+1", "-2+3", -2.5, "-2.5", "+", "a, b", 1.0]))
    '=1+1 '-2+3 -2.5 -2.5 + "a, b" 1
    """
    text = cell_text(value)
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def run_score(args: Arguments) -> None:
    """Measure a saved tree on a table whose outcomes are known.

    Prints the loss with its standard error. For classes it adds the confusion
    matrix, precision and recall, AUC, log loss, the Brier score and calibration;
    for numbers, RMSE, MAE and R². The objective is by default the tree's own.

    examples:
      funtree score tree.json test.csv
      funtree score tree.json test.csv --segments --label yes
      funtree score tree.json test.csv --price yes:no=10 --json
    """
    saved, source = reading.opened(args.tree, args.file)
    model = reading.model_of(saved)
    options = args.given(*reading.LABELLING) | reading.file_format(args)
    with reading.noting(), working("scoring"):
        data = ft.read_for(source.file(), model, **options)
        with naming(source.name):
            data = reading.under_objective(data, args)
            found = ft.evaluate(model, data=data)
        label = None if args.label is None else found.label(args.label)
        leaves = ft.segments(model, data=data, label=label) if args.segments else None
    if args.json:
        print_json(_score_record(found, label) | ({"segments": leaves.records()} if leaves else {}))
    else:
        print(report(found, label) + (f"\n\n{leaves.text()}" if leaves else ""))


def _score_record(found: ft.Evaluation, label: Value) -> dict[str, object]:
    record = {"objective": found.objective, **found.record()}
    if not found.labels:
        return record
    precision, recall = found.precision, found.recall
    return record | {
        "labels": [{"label": k, "precision": precision[k], "recall": recall[k]} for k in recall],
        "confusion": [
            {"truth": t, "said": s, "weight": w} for (t, s), w in found.confusion.items()
        ],
        "calibration": found.calibration(label).records(),
    }
