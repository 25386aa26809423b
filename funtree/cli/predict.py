"""The `predict` command."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from toolz import partition_all

from funtree.cli.options import Command, add_json
from funtree.cli.output import print_records, working
from funtree.cli.reading import (
    TABLE_HELP,
    TREE_HELP,
    add_format,
    columns,
    file_format,
    model_of,
    noting,
    opened,
)
from funtree.cli.spreadsheet import csv_lines
from funtree.cli.streaming import BATCH, Columns, answered
from funtree.core.conditions import briefly
from funtree.core.model import Model
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.data.read import raw_cells
from funtree.data.sources import RawTable, resolve
from funtree.data.words import cell_text
from funtree.infer.blend import blend
from funtree.infer.predict import predict, proba
from funtree.infer.rules import rules
from funtree.infer.segments import leaf_ids
from funtree.large.engines import no_room
from funtree.objectives.plain import class_objective_of

_LINES_AT_ONCE = 10_000


def _configure_predict(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TREE FILE [options]"
    add = parser.add_argument
    add("tree", metavar="TREE", help=TREE_HELP)
    add("file", metavar="FILE", help=TABLE_HELP)
    add("--proba", action="store_true", help="add a column p_LABEL for each class")
    add("--blend", action="store_true", help="mix branches where a cell is missing; adds p_LABEL")
    add("--leaf", action="store_true", help="add the number of each row's leaf")
    add("--rule", action="store_true", help="add the conditions that lead to that leaf")
    keep = parser.add_mutually_exclusive_group().add_argument
    keep("--keep", action="append", metavar="COL", help="copy a column; repeat it, or write A,B")
    keep("--keep-all", action="store_true", help="copy every column of the table")
    add_json(parser)
    add_format(parser)


def _predict(args: Namespace) -> None:
    """Predict each row of a table with a saved tree.

    Prints CSV with a prediction column: one row for each row of the table, in
    the same order. The table needs only the columns that the tree asks about.
    """
    if args.tree == args.file == "-":
        raise ValueError("only one of the inputs can be standard input (-)")
    (saved,) = opened(args.tree)
    model = model_of(saved)
    if args.proba and not isinstance(model.tree.stats, Counts):
        raise ValueError(f"--proba needs classes, and {saved.name} is a regression tree")
    if args.blend and (args.leaf or args.rule):
        raise ValueError("--blend sends a row to several leaves, so it has no --leaf or --rule")
    batches = answered(args.file, model.needs, file_format(args), partial(_output, model, args))
    with noting(), _all_or_nothing(), working("predicting"):
        (_print_json if args.json else _print_csv)(batches)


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
        headers = 1 if number else 0  # to skip
        for lines in partition_all(_LINES_AT_ONCE, islice(csv_lines(batch), headers, None)):
            print("\n".join(lines))


def _output(model: Model, args: Namespace, rows: RawTable) -> Columns:
    answers = _answers(model, rows, args)
    return _kept(rows, answers, args) | answers


def _answers(model: Model, rows: RawTable, args: Namespace) -> Columns:
    root = model.tree.stats
    if args.blend:
        mixed = blend(model, rows)
        if not isinstance(root, Counts):
            return {"prediction": mixed.tolist()}
        return {"prediction": _best_labels(root, mixed), **_by_label(root, mixed)}
    answers: Columns = {"prediction": predict(model, rows).tolist()}
    if args.proba:
        answers |= _by_label(root, proba(model, rows))
    if args.leaf or args.rule:
        ids = leaf_ids(model, rows).tolist()
        answers |= {"leaf": ids} if args.leaf else {}
        answers |= {"rule": _premises(model, ids)} if args.rule else {}
    return answers


def _best_labels(root: Counts, shares: NDArray[np.float64]) -> list[Value]:
    """The label to say for each row of probabilities, under the tree's objective."""
    objective = class_objective_of(root)
    return [objective.best(root.labels, row) for row in shares.tolist()]


def _by_label(root: Stats, shares: NDArray[np.float64]) -> Columns:
    names = (f"p_{cell_text(label)}" for label in root.labels)
    return dict(zip(names, shares.T.tolist(), strict=True))


def _premises(model: Model, ids: list[int]) -> list[Value]:
    used = set(ids)
    words = {
        i: " and ".join(briefly(condition, room=None) for condition in rule.conditions)
        for i, rule in enumerate(rules(model))
        if i in used
    }
    return [words[i] for i in ids]


def _kept(rows: RawTable, answers: Collection[str], args: Namespace) -> Columns:
    """Columns of the input as the file spelt them, renamed where a name is taken."""
    if args.keep:
        names = [resolve("keep", name, rows.names) for name in columns(args.keep, rows.names)]
        sources = {name: rows.source(name) for name in names}
        rows = evolve(rows, names=tuple(sources), at=list(sources.values()).__getitem__)
    elif not args.keep_all:
        return {}
    kept: Columns = {}
    for name, cells in zip(rows.names, raw_cells(rows), strict=True):
        while name in kept or name in answers:
            name = f"input_{name}"
        kept[name] = list(cells)
    return kept


PREDICT = Command(
    "predict",
    _configure_predict,
    _predict,
    examples="""\
    funtree predict tree.json tomorrow.csv > predictions.csv
    funtree predict tree.json tomorrow.csv --keep flight,day --proba
    funtree predict tree.json customers.csv --keep id --leaf --rule
    cat patients.csv | funtree predict tree.json - --blend --json
    """,
)
