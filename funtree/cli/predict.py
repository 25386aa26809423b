"""The commands that run a saved tree on a table: `predict` and `score`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

import funtree as ft
from funtree.cli import reading
from funtree.cli.arguments import Arguments
from funtree.cli.explaining import Explanation, explanations, value_names
from funtree.cli.output import check_destinations, note, print_json, working
from funtree.cli.writing import (
    Columns,
    form_of,
    held_back,
    prediction_type,
    write_parquet,
    write_text,
)
from funtree.core.schema import task_of
from funtree.core.values import Value
from funtree.data.read import raw_cells
from funtree.data.sources import RawTable, resolve
from funtree.errors import naming
from funtree.infer.blend import blended
from funtree.infer.covering import covering_columns
from funtree.infer.evaluation import report
from funtree.infer.novelty import Novelty, noted
from funtree.infer.predict import by_label, routed, with_kept
from funtree.infer.row_rules import premises_met
from funtree.large.predicting import answered
from funtree.objectives.plain import class_objective_of, objective_of


def run_predict(args: Arguments) -> None:
    """Predict each row of a table with a saved tree.

    Prints CSV with a prediction column: one row for each row of the table, in
    the same order. The table needs only the columns that the tree asks about.
    A tree from fit --cover adds the columns low and high, or set.

    --reasons lists the conditions that counted against the class that --label
    names, such as an approval. For a regression tree, it lists those that
    lowered the prediction, or with --label low those that raised it.

    In CSV, text that a spreadsheet would run as a formula gets an apostrophe
    before it. Parquet and JSON keep every text exactly.

    examples:
      funtree predict tree.json tomorrow.csv > predictions.csv
      funtree predict tree.json tomorrow.csv --keep id -o predictions.parquet
      funtree predict tree.json tomorrow.csv --keep flight,day --proba
      funtree predict tree.json customers.csv --keep id --leaf --rule
      funtree predict tree.json loans.csv --shapley --reasons 3 --label approve
      cat patients.csv | funtree predict tree.json - --blend --json
    """
    reading.check_one_pipe(args.tree, args.file)
    check_destinations(args.given("output"), [args.tree, args.file])
    form = form_of(args)
    (saved,) = reading.opened(args.tree)
    model = reading.model_of(saved)
    if args.proba and task_of(model.tree) == "regression":
        raise ValueError(f"--proba needs classes, and {saved.name} is a regression tree")
    if objective_of(model.tree.stats).actions:
        args.refuse(["proba", "blend"], f"needs probabilities, and {saved.name} has only rewards")
    if args.blend and (args.leaf or args.rule):
        raise ValueError("--blend sends a row to several leaves, so it has no --leaf or --rule")
    if args.blend and model.calibration:
        note(f"the {model.calibration.title} are left out, since they are not for blended answers")
    answer = partial(_output, model, args, explanations(model, args))
    batches = noted(answered(args.file, model.needs, reading.file_format(args), answer))
    with reading.noting(), held_back(args.output) as file, working("predicting"):
        if form == "parquet":
            write_parquet(batches, file, _arrow_types(model, args))
        else:
            write_text(batches, file, form)


def _output(
    model: ft.Model, args: Arguments, explaining: list[Explanation], rows: RawTable
) -> tuple[Columns, Novelty]:
    answers, new = _blended(model, rows) if args.blend else _answers(model, rows, args, explaining)
    return with_kept(answers, kept_columns(rows, args)), new


def _blended(model: ft.Model, rows: RawTable) -> tuple[Columns, Novelty]:
    mixed, new = blended(model, rows)
    if (root := model.tree.stats).task == "regression":
        return {"prediction": mixed.tolist()}, new
    found, best = routed(model, rows), class_objective_of(root).best
    labels = found.predictions().tolist()  # a row that was not mixed keeps its leaf's verdict
    for row in np.flatnonzero((mixed != found.shares()).any(axis=1)):
        labels[row] = best(root.labels, mixed[row].tolist())
    return {"prediction": labels} | by_label(root, mixed.T.tolist()), new


def _answers(
    model: ft.Model, rows: RawTable, args: Arguments, explaining: list[Explanation]
) -> tuple[Columns, Novelty]:
    found = routed(model, rows)
    answers: Columns = {"prediction": found.predictions().tolist()}
    if args.proba:
        answers |= by_label(model.tree.stats, found.shares().T.tolist())
    answers |= {name: each.tolist() for name, each in covering_columns(model, found, tuple).items()}
    if args.leaf:
        answers["leaf"] = found.leaf_ids().tolist()
    if args.rule:
        answers["rule"] = premises_met(model, found)
    for explanation in explaining:
        answers |= explanation(found)
    return answers, found.novelty


def kept_columns(rows: RawTable, args: Arguments) -> Iterable[tuple[str, Any]]:
    """Columns of the input, as the file has them: as text, or untouched from Parquet to Parquet."""
    if args.keep:
        names = [
            resolve("keep", name, rows.names)
            for name in reading.split_columns(args.keep, rows.names)
        ]
        sources = {name: rows.source(name) for name in names}
        rows = evolve(rows, names=tuple(sources), at=list(sources.values()).__getitem__)
    elif not args.keep_all:
        return ()
    if form_of(args) == "parquet" and not args.missing and hasattr(rows.at(0), "chunks"):
        return [(name, rows.at(place)) for place, name in enumerate(rows.names)]
    return zip(rows.names, raw_cells(rows), strict=True)


def _arrow_types(model: ft.Model, args: Arguments) -> dict[str, Any]:
    """The types of the answers in Parquet, which must not depend on the rows of a batch."""
    import pyarrow as pa

    root, is_covered = model.tree.stats, model.calibration and not args.blend
    types = {"leaf": pa.int64()} if args.leaf else {}
    types |= dict.fromkeys(value_names(model) if args.shapley else (), pa.float64())
    types["prediction"] = prediction_type(root)
    if root.task == "regression":
        return types | dict.fromkeys(["low", "high"] if is_covered else (), pa.float64())
    if is_covered:
        types["set"] = pa.list_(types["prediction"])
    if args.proba or args.blend:
        types |= by_label(root, [pa.float64()] * len(root.labels))
    return types


def run_score(args: Arguments) -> None:
    """Measure a saved tree on a table whose outcomes are known.

    Prints the loss with its standard error. For classes it adds the confusion
    matrix, precision and recall, AUC, log loss, the Brier score and calibration;
    for numbers, RMSE, MAE and R²; for rewards, their mean beside that of the
    best single action. The objective is by default the tree's own.
    For a tree from fit --cover, it adds the share of rows that are covered.

    examples:
      funtree score tree.json test.csv
      funtree score tree.json test.csv --segments --label yes
      funtree score tree.json test.csv --price yes:no=10 --json
    """
    if not args.segments:
        args.refuse(["level"], "needs --segments")
    saved, source = reading.opened(args.tree, args.file)
    model = reading.model_of(saved)
    options = args.given(*reading.LABELLING, "ignore") | reading.file_format(args)
    with reading.noting(), working("scoring"):
        data = ft.read_for(source.file(), model, **options)
        with naming(source.name):
            data = reading.under_objective(data, args)
            found = ft.evaluate(model, data=data)
        as_typed = args.label is None or found.reward is not None
        label = args.label if as_typed else found.label(args.label)
        by_leaf = ft.segments(data=data, label=label, **args.given("level"))
        leaves = by_leaf(model) if args.segments else None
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
