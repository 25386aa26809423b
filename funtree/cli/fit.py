"""The `fit` command: read a table, grow a tree, prune it, save it and say what was done.

`_fit` has those stages in order, and `_grow_and_prune` has the ways of pruning.
"""

import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from fractions import Fraction
from functools import partial
from typing import cast

from attrs import evolve
from toolz import concat, unique

from funtree.cli.learners import (
    add_growing,
    builder_from,
    is_by_size,
    learner_name,
    tree_builder_from,
)
from funtree.cli.options import (
    COSTS,
    Command,
    add_all,
    add_json,
    amount,
    cost_from,
    flag,
    given,
    refuse,
)
from funtree.cli.output import (
    check_destinations,
    on_screen,
    print_json,
    print_tree,
    working,
    write_file,
)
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
from funtree.cli.steps import (
    add_validation,
    check_cost,
    chosen_index,
    cross_validated,
    fold_count,
    input_paths,
    keeping_folds,
    validated,
)
from funtree.cli.summary import (
    CONFIDENCE,
    Fit,
    Method,
    fit_record,
    fit_summary,
    is_tiny,
    table_summary,
    why_no_split,
)
from funtree.core.model import Model
from funtree.core.nodes import Tree
from funtree.core.schema import Schema
from funtree.data.dataset import Dataset
from funtree.data.files.opening import file_name
from funtree.errors import DataWarning
from funtree.export.explorer.page import to_html
from funtree.export.tree_file import to_json
from funtree.grow.model import model
from funtree.large import Scan
from funtree.objectives.plain import objective_of
from funtree.pruning.classic import prune_pessimistic
from funtree.pruning.shrink import shrink
from funtree.selection import Scored
from funtree.selection.cross_validation import Builder
from funtree.selection.folds import without_folds
from funtree.selection.scores import steps_of
from funtree.small.optimal import Optimum, Progress
from funtree.support.figures import percent
from funtree.support.tabular import printable

# The first option of each way of pruning asks for it, and the others refine it.
_OPTIONS: dict[Method, tuple[str, ...]] = {
    "none": ("no_prune",),
    "alpha": ("alpha", "cost"),
    "validation": ("validate", "validate_sheet", "within_se", "cost"),
    "pessimistic": ("confidence",),
    "cross-validation": ("folds", "seed", "within_se", "cost"),
}
_BAR_PARTS = 100


def _fit(args: Namespace) -> None:
    """Grow a tree on a table, prune it, and show or save it.

    By default the pruned tree is the one with the least error in 10-fold
    cross-validation, and c45 prunes pessimistically. --alpha, --folds,
    --validate, --confidence and --no-prune each choose a way of their own.

    --learner search finds better small trees than greedy growth does, and
    --learner optimal proves which is the best within a depth (default: 3).
    """
    grow, method, args = builder_from(args), _method_from(args), keeping_folds(args)
    outputs = given(args, ("save", "report"))
    check_destinations(outputs, input_paths(args))
    if is_scanned(args):
        refuse(args, ["fill_gaps"], "needs the rows in memory")
        source, held_out = None, opened(*input_paths(args)[1:])
    else:
        source, *held_out = opened(*input_paths(args))

    with nullcontext(table_in(source, args)) if source else scanned(args) as data:
        check_cost(data, args)
        _check_shrink(data, args)
        with noting():
            fit = _grow_and_prune(data, grow, method, held_out, args)
    if isinstance(data, Dataset):
        data = without_folds(data, args.folds)
    kept = _model(fit.tree, data, args)

    # Files come first, so that a reader who closes the pipe does not lose them.
    for option, name in outputs.items():
        with working("writing"):
            text = to_json(kept) if option == "save" else _report(fit, kept.schema, args)
        write_file(name, text)
    if args.json:
        print_json(fit_record(fit, kept, data, args))
        return
    print(*table_summary(data, short=on_screen(args)), sep="\n", end="\n\n")
    print_tree(kept.tree, short=on_screen(args))
    print("", *fit_summary(fit, kept, data, args), sep="\n")
    for option, name in outputs.items():
        print(f"Saved the {'tree' if option == 'save' else option} in {printable(name)}.")

    if fit.grown.children and not fit.tree.children and source and isinstance(data, Dataset):
        retry = partial(_retry, source, method, held_out)
        print(f"\nPruning left no split. {why_no_split(fit, data, args, retry)}")
        if is_tiny(data):
            print("\nAs it was grown:\n")
            print_tree(fit.grown, short=on_screen(args))


def _grow_and_prune(
    data: Dataset | Scan, grow: Builder, method: Method, held_out: Sequence[Input], args: Namespace
) -> Fit:
    """Grow a tree and prune it, or grow one of each size and choose one."""
    if method == "pessimistic" and data.task == "regression" and args.learner != "c45":
        raise ValueError(
            f"--confidence needs classes, and {data.schema.target!r} is for regression"
        )
    rows = cast("Dataset", data)  # a Scan gets here only with the options that can take one
    if method == "optimum":
        best = _optimum(rows, args)
        return Fit(method, best.tree, best.tree, optimum=best)
    if method == "cross-validation" and fold_count(data, args) > 1:  # one row grows one leaf
        return _best_scored(method, cross_validated(data, grow, args), args)
    with working("growing and pruning"):
        grown = grow(rows)
        if isinstance(grown, Mapping):
            sizes, largest = grown, steps_of(grown)[0].tree
        else:
            sizes, largest = None, grown
        unpruned = Fit("none", largest, largest, sizes=sizes)
        if method == "pessimistic":
            tree = prune_pessimistic(largest, confidence=args.confidence or CONFIDENCE, data=rows)
            return evolve(unpruned, method=method, tree=tree)
        if method == "alpha":
            steps = unpruned.steps(cost_from(args))
            index = bisect_right(steps, args.alpha, key=lambda step: step.until)
            step = steps[index]
            return evolve(unpruned, method=method, tree=step.tree, step=step, index=index)
    if method == "validation":
        return _best_scored(method, validated(grown, data.schema, held_out[0], args), args)
    return unpruned


def _best_scored(method: Method, scores: Sequence[Scored], args: Namespace) -> Fit:
    index = chosen_index(scores, args)
    step = scores[index].step
    return Fit(method, scores[0].step.tree, step.tree, step, index, scores)


def _optimum(data: Dataset, args: Namespace) -> Optimum:
    """The optimal tree, with a bar that shows how much is done, and the gap that is left."""
    with working("proving", parts=_BAR_PARTS) as tick:
        shown = 0

        def show(progress: Progress) -> None:
            nonlocal shown
            while shown < int(progress.done * _BAR_PARTS):
                shown += 1
                tick(f"proving, gap {percent(1 - progress.lower_bound / progress.loss)}")

        best: Optimum = tree_builder_from(args)(data, alpha=args.alpha or 0, progress=show)
    return best


def _retry(source: Input, method: Method, held_out: Sequence[Input], args: Namespace) -> Fit:
    """The fit that other options would give. The table's notes have been printed already."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return _grow_and_prune(read_table(source, args), builder_from(args), method, held_out, args)


def _model(tree: Tree, data: Dataset | Scan, args: Namespace) -> Model:
    """The tree as it is saved."""
    tree = tree if args.shrink is None else shrink(tree, strength=args.shrink)
    with working("growing fillers") if args.fill_gaps else nullcontext():
        return model(tree, data=data, fill=bool(args.fill_gaps), monotone=dict(args.monotone or ()))


def _report(fit: Fit, schema: Schema, args: Namespace) -> str:
    """The explorer, open at the tree that was kept. One that is on no path starts its own."""
    about = [file_name(args.file), f"grown by {learner_name(args)}"]
    if fit.method == "pessimistic":
        about.append("already pruned pessimistically: fit --alpha does not select these trees")
    elif fit.method == "validation":
        about.append(f"validated on {file_name(args.validate)}")
    if later := given(args, ("shrink", "fill_gaps")):
        about.append(f"shown and downloaded without {' and '.join(map(flag, later))}")
    return to_html(
        fit.scores or fit.sizes or (fit.grown if fit.step else fit.tree),
        cost=cost_from(args),
        step=fit.index,
        within_se=args.within_se or 0,
        title=f"{'Trees by size' if is_by_size(args) else 'Pruning the tree'} for {schema.target}",
        schema=schema,
        about=about,
    )


def _method_from(args: Namespace) -> Method:
    """The way of pruning that the options ask for. One that plays no part in it is an error."""
    if args.validate is None:
        refuse(args, ["validate_sheet"], "needs --validate")
    method: Method
    if is_by_size(args):
        refuse(args, ["confidence"], "prunes one tree, and cannot choose among sizes")
    asked = [method for method, options in _OPTIONS.items() if given(args, options[:1])]
    if args.learner == "optimal" and not is_by_size(args) and {*asked[:1]} <= {"none", "alpha"}:
        method, reason = "optimum", "plays no part in finding the optimal tree"
        used = {"no_prune"} if args.no_prune else {"alpha"}
    elif asked:
        method, reason = asked[0], f"cannot be combined with {flag(_OPTIONS[asked[0]][0])}"
        used = set(_OPTIONS[method])
    elif args.learner == "c45" and not is_by_size(args):
        method, used = "pessimistic", {"confidence"}
        reason = "plays no part in c45's pessimistic pruning: add --folds 10 to cross-validate"
    else:
        return "cross-validation"
    if args.report or (args.max_leaves and args.learner != "search"):
        used.add("cost")
    if args.learner == "search" and not args.no_teacher:
        used.add("seed")
    refuse(args, (name for name in unique(concat(_OPTIONS.values())) if name not in used), reason)
    return method


def _check_shrink(data: Dataset | Scan, args: Namespace) -> None:
    if args.monotone:
        refuse(args, ["shrink"], "cannot be combined with --monotone, whose trends it can break")
    if not objective_of(data).additive:
        refuse(args, ["shrink"], "moves means and probabilities, and this tree predicts quantiles")
    if args.learner == "search" and not args.no_teacher and data.task == "regression":
        refuse(args, ["shrink"], "is not needed: a taught search shrinks its regression trees")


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
    add_growing(parser, small_trees=True)
    add = parser.add_argument_group("pruning").add_argument
    add("--alpha", type=amount, metavar="A", help="the price of a leaf, such as 0.5 or 8/625")
    add("--cost", choices=COSTS, help="what that price is added to (default: error)")
    add("--confidence", type=_confidence, metavar="X", help="prune pessimistically (c45: 0.25)")
    add("--no-prune", action="store_const", const=True, help="keep the whole tree")
    add("--shrink", type=amount, nargs="?", const=10, metavar="X", help="steady small leaves (10)")
    add_validation(parser)
    add_format(parser)
    add_scanning(parser)


def _confidence(text: str) -> Fraction:
    if not 0 < (level := amount(text)) <= Fraction(1, 2):
        raise ArgumentTypeError(f"must be above 0 and at most 0.5, not {text}")
    return level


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
