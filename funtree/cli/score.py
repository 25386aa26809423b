"""The `score` command."""

from argparse import ArgumentParser, Namespace

from funtree.cli.options import Command, add_json, add_objective, given
from funtree.cli.output import print_json, working
from funtree.cli.reading import (
    TABLE_HELP,
    TREE_HELP,
    add_format,
    file_format,
    model_of,
    noting,
    opened,
    under_objective,
)
from funtree.core.values import Value
from funtree.data.read import read_for
from funtree.errors import naming
from funtree.infer.evaluation import Evaluation, evaluate, report
from funtree.infer.segments import segments


def _configure_score(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TREE FILE [options]"
    add = parser.add_argument
    add("tree", metavar="TREE", help=TREE_HELP)
    add("file", metavar="FILE", help=TABLE_HELP)
    add("--segments", action="store_true", help="list each leaf's rule, size, rate and lift too")
    add("--label", help="the label of rates and calibration (default: the second of two)")
    add("--target", metavar="COL", help="the column of outcomes (default: the tree's own)")
    add("--weight", metavar="COL", help="the column of row weights")
    add("--drop-unlabelled", action="store_const", const=True, help="skip rows with no target")
    add_json(parser)
    add_objective(parser)
    add_format(parser)


def _score(args: Namespace) -> None:
    """Measure a saved tree on a table whose outcomes are known.

    Prints the loss with its standard error. For classes it adds the confusion
    matrix, precision and recall, AUC, log loss, the Brier score and calibration;
    for numbers, RMSE, MAE and R². The objective is by default the tree's own.
    """
    saved, source = opened(args.tree, args.file)
    model = model_of(saved)
    options = given(args, ("target", "weight", "drop_unlabelled")) | file_format(args)
    with noting(), working("scoring"):
        data = read_for(source.file(), model, **options)
        with naming(source.name):
            data = under_objective(data, args)
            found = evaluate(model, data=data)
        label = None if args.label is None else found.label(args.label)
        leaves = segments(model, data=data, label=label) if args.segments else None
    if args.json:
        print_json(_document(found, label) | ({"segments": leaves.records()} if leaves else {}))
    else:
        print(report(found, label) + (f"\n\n{leaves.text()}" if leaves else ""))


def _document(found: Evaluation, label: Value) -> dict[str, object]:
    document = {"objective": found.objective, **found.record()}
    if not found.labels:
        return document
    precision, recall = found.precision, found.recall
    return document | {
        "labels": [{"label": k, "precision": precision[k], "recall": recall[k]} for k in recall],
        "confusion": [
            {"truth": t, "said": s, "weight": w} for (t, s), w in found.confusion.items()
        ],
        "calibration": found.calibration(label).records(),
    }


SCORE = Command(
    "score",
    _configure_score,
    _score,
    examples="""\
    funtree score tree.json test.csv
    funtree score tree.json test.csv --segments --label yes
    funtree score tree.json test.csv --price yes:no=10 --json
    """,
)
