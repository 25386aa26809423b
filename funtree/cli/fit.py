"""The `fit` command."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from funtree.cli.account import account, document
from funtree.cli.advice import is_tiny, why_only_the_root
from funtree.cli.choosing import Choice, Method, choose, confidence, method_of
from funtree.cli.growing import add_growing, learner
from funtree.cli.options import COSTS, Command, add_all, add_json, amount, cost, flag, given, refuse
from funtree.cli.output import check_destinations, on_screen, print_json, print_tree, save, working
from funtree.cli.reading import (
    TABLE_HELP,
    Input,
    add_format,
    add_roles,
    noting,
    opened,
    read_table,
    table_in,
)
from funtree.cli.scanning import add_scanning, is_scanned, scanned
from funtree.cli.searching import SEARCHES, add_searching, any_builder, is_by_size
from funtree.cli.summary import summary
from funtree.cli.validation import add_scoring, check_cost, input_paths, keeping_folds
from funtree.core.model import Model
from funtree.core.nodes import Tree
from funtree.core.schema import Schema
from funtree.data.dataset import Dataset
from funtree.data.files.opening import file_name
from funtree.errors import DataWarning
from funtree.export.explorer.page import to_html
from funtree.export.tree_file import to_json
from funtree.infer.model import model
from funtree.large import Scan
from funtree.objectives.plain import objective_of
from funtree.pruning.shrink import shrink
from funtree.selection.folds import without_folds
from funtree.support.tabular import printable


def _configure_fit(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    add = parser.add_argument
    add("file", metavar="FILE", help=TABLE_HELP)
    add("--save", metavar="TREE", help="write the tree and its schema to this JSON file")
    add("--report", metavar="HTML", help="write a page that explores the pruning sequence")
    add("--fill-gaps", action="store_const", const=True, help="save trees that fill missing cells")
    add_json(parser)
    add_all(parser)
    add_roles(parser)
    add_growing(parser, SEARCHES)
    add_searching(parser)
    add = parser.add_argument_group("pruning").add_argument
    add("--alpha", type=amount, metavar="A", help="the price of a leaf, such as 0.5 or 8/625")
    add("--cost", choices=COSTS, help="what that price is added to (default: error)")
    add("--confidence", type=confidence, metavar="X", help="prune pessimistically (c45: 0.25)")
    add("--no-prune", action="store_const", const=True, help="keep the whole tree")
    add("--shrink", type=amount, nargs="?", const=10, metavar="X", help="steady small leaves (10)")
    add_scoring(parser)
    add_format(parser)
    add_scanning(parser)


def _fit(args: Namespace) -> None:
    """Grow a tree on a table, prune it, and show or save it.

    By default the pruned tree is the one with the least error in 10-fold
    cross-validation, and c45 prunes pessimistically. --alpha, --folds,
    --validate, --confidence and --no-prune each choose a way of their own.

    --learner search finds better small trees than greedy growth does, and
    --learner optimal proves which is the best within a depth (default: 3).
    """
    grow, method, args = any_builder(args), method_of(args), keeping_folds(args)
    outputs = given(args, ("save", "report"))
    check_destinations(outputs, input_paths(args))
    if is_scanned(args):
        refuse(args, ["fill_gaps"], "needs the rows in memory")
        sources, held_out = [], opened(*input_paths(args)[1:])
    else:
        first, *held_out = opened(*input_paths(args))
        sources = [first]
    with nullcontext(table_in(sources[0], args)) if sources else scanned(args) as data:
        check_cost(data, args)
        _check_shrink(data, args)
        with noting():
            choice = choose(method, data, grow, held_out, args)
    learnt_from = without_folds(data, args.folds) if isinstance(data, Dataset) else data
    kept = _model(choice.tree, learnt_from, args)

    # Files come first, so that a reader who closes the pipe does not lose them.
    for option, name in outputs.items():
        with working("writing"):
            text = to_json(kept) if option == "save" else _report(choice, kept.schema, args)
        save(name, text)
    if args.json:
        print_json(document(choice, kept, learnt_from, args))
        return
    print(*summary(learnt_from, short=on_screen(args)), sep="\n", end="\n\n")
    print_tree(kept.tree, short=on_screen(args))
    print("", *account(choice, kept, data, args), sep="\n")
    for option, name in outputs.items():
        print(f"Saved the {'tree' if option == 'save' else option} in {printable(name)}.")
    if choice.grown.children and not choice.tree.children and isinstance(learnt_from, Dataset):
        refit = partial(_refit, method, sources[0], held_out)
        print(f"\nPruning left no split. {why_only_the_root(choice, learnt_from, args, refit)}")
        if is_tiny(learnt_from):
            print("\nAs it was grown:\n")
            print_tree(choice.grown, short=on_screen(args))


def _refit(method: Method, source: Input, held_out: Sequence[Input], args: Namespace) -> Choice:
    """What these other options would give."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return choose(method, read_table(source, args), any_builder(args), held_out, args)


def _model(tree: Tree, data: Dataset | Scan, args: Namespace) -> Model:
    """The tree as it is saved."""
    tree = tree if args.shrink is None else shrink(tree, strength=args.shrink)
    with working("growing fillers") if args.fill_gaps else nullcontext():
        return model(tree, data=data, fill=bool(args.fill_gaps), monotone=dict(args.monotone or ()))


def _check_shrink(data: Dataset | Scan, args: Namespace) -> None:
    if args.monotone:
        refuse(args, ["shrink"], "cannot be combined with --monotone, whose trends it can break")
    if not objective_of(data).additive:
        refuse(args, ["shrink"], "moves means and probabilities, and this tree predicts quantiles")
    if args.learner == "search" and not args.no_teacher and data.task == "regression":
        refuse(args, ["shrink"], "is not needed: a taught search shrinks its regression trees")


def _report(choice: Choice, schema: Schema, args: Namespace) -> str:
    """The explorer, open at the tree that was kept. One that is on no path starts its own."""
    about = [file_name(args.file), f"grown by {learner(args)}"]
    if choice.method == "pessimistic":
        about.append("already pruned pessimistically: fit --alpha does not select these trees")
    elif choice.method == "validation":
        about.append(f"validated on {file_name(args.validate)}")
    if later := given(args, ("shrink", "fill_gaps")):
        about.append(f"shown and downloaded without {' and '.join(map(flag, later))}")
    return to_html(
        choice.scores or choice.sizes or (choice.grown if choice.step else choice.tree),
        cost=cost(args),
        step=choice.step[0] if choice.step else 0,
        within_se=args.within_se or 0,
        title=f"{'Trees by size' if is_by_size(args) else 'Pruning the tree'} for {schema.target}",
        schema=schema,
        about=about,
    )


FIT = Command(
    "fit",
    _configure_fit,
    _fit,
    examples="""\
    funtree fit flights.csv --target late --save tree.json
    funtree fit flights.csv --min-leaf 5 --within-se 1 --report path.html
    funtree fit loans.csv --learner id3 --cost entropy --alpha 1/2
    funtree fit churn.csv --learner search --max-leaves 16
    funtree fit churn.csv --learner optimal --max-depth 3
    funtree fit train.csv --validate test.csv --ignore id,name
    cat survey.csv | funtree fit - --learner c45 --missing '?'
    """,
)
