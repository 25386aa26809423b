"""The `fit` command: read a table, grow a tree, prune it, save it and say what was done.

`run_fit` has those stages in order, and `_grow_and_prune` has the ways of pruning.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TypeAlias, cast

from attrs import evolve
from toolz import concat, unique, valfilter

import funtree as ft
from funtree.cli import covering, honesty, quality, rounding, study, summary
from funtree.cli.arguments import Arguments, Builder, builder_from, flag
from funtree.cli.one_leaf import is_tiny, why_one_leaf
from funtree.cli.output import (
    check_destinations,
    print_framed,
    print_json,
    print_tree,
    working,
    write_file,
)
from funtree.cli.reading import (
    SCANNING,
    AnyTable,
    Input,
    noting,
    opened,
    read_table,
    scanned,
    table_in,
)
from funtree.cli.report import report
from funtree.cli.summary import Fit, Method
from funtree.core.guarantees import Honesty
from funtree.core.model import (
    TreeOrModel,
    fillers_of,
    guarantee_of,
    guaranteed,
    tree_of,
    unguaranteed,
)
from funtree.data.digests import having_seen
from funtree.grow.builders import tree_built
from funtree.grow.model import filling
from funtree.objectives.plain import objective_of
from funtree.pruning.path import tree_alone
from funtree.selection.folds import without_folds
from funtree.small.optimal import Progress
from funtree.support.figures import percent
from funtree.support.table import printable

Grown: TypeAlias = TreeOrModel | Mapping[int, TreeOrModel]

_SAVED = {"save": "tree", "report": "report"}

# The first option of each way of pruning asks for it, and the others refine it.
_OPTIONS: dict[Method, tuple[str, ...]] = {
    "none": ("no_prune",),
    "alpha": ("alpha", "cost"),
    "validation": ("validate", "validate_sheet", "within_se", "cost"),
    "pessimistic": ("confidence",),
    "cross-validation": ("folds", "forward", "seed", "within_se", "cost"),
}


def run_fit(args: Arguments) -> None:
    """Grow a tree on a table, prune it, and show or save it.

    Prints how good the tree is on held-out rows, its size and the columns that
    matter, and then the tree.

    By default the tree is pruned to the size with the least error in 10-fold
    cross-validation, but c45 prunes pessimistically. To prune in another way,
    give one of --alpha, --folds, --forward, --validate, --confidence and
    --no-prune.

    --learner search finds better small trees than greedy growth does, and
    --learner optimal proves which is the best within a depth (default: 3).

    --honest chooses the splits on half of the rows and counts each leaf on the
    rest, so that each leaf's figure is unbiased and has an interval.

    --cover holds back a quarter of the rows, or fewer of a large table, to give
    each prediction an interval or a set of labels.

    examples:
      funtree fit flights.csv --target late --save tree.json
      funtree fit flights.csv --min-leaf 5 --within-se 1 --report path.html
      funtree fit flights.csv --target late --forward day
      funtree fit loans.csv --ordered risk=low,medium,high
      funtree fit loans.csv --learner id3 --cost entropy --alpha 1/2
      funtree fit churn.csv --learner search --max-leaves 16
      funtree fit churn.csv --learner optimal --max-depth 3
      funtree fit churn.csv --honest --save tree.json
      funtree fit houses.csv --target price --cover 0.9 --save tree.json
      funtree fit train.csv --validate test.csv --ignore id,name
      cat survey.csv | funtree fit - --learner c45 --missing '?'
    """
    grow, method, args = builder_from(args), _method_from(args), study.keeping_folds(args)
    outputs = args.given("save", "report")
    honesty.check(args)
    check_destinations(outputs, args.input_paths)
    if args.given(*SCANNING):
        args.refuse(["fill_gaps", "cover", "honest"], "needs the rows in memory")
        source, held_out = None, opened(*args.input_paths[1:])
    else:
        source, *held_out = opened(*args.input_paths)

    with nullcontext(table_in(source, args)) if source else scanned(args) as table:
        study.check_cost(table, args)
        _check_shrink(table, args)
        data, calibrating = _without_calibrating(table, args)
        choosing, answering = honesty.divided(data, args)
        with noting():
            fit = _grow_and_prune(choosing, grow, method, held_out, args, importances=True)
            fit = rounding.rounded(fit, choosing, args) if args.round else fit
        if isinstance(data, ft.Dataset):
            choosing, data, table = (
                without_folds(cast("ft.Dataset", each), args.folds)
                for each in (choosing, data, table)
            )
        retry = partial(_retry, cast("Input", source), method, held_out)
        reason = None if fit.tree.children else why_one_leaf(fit, choosing, args, retry)
        kept, cover = _model(fit.tree, data, answering, args), None
        if calibrating is not None:
            kept, cover = covering.calibrated(kept, calibrating, args)
            kept = having_seen(kept, table)
        held_back = {"answering": answering, "calibrating": calibrating}
        found = quality.quality_of(fit, kept, choosing, args, **held_back)
        if fit.validation is not None:
            kept = having_seen(kept, fit.validation)

    # Files come first, so that a reader who closes the pipe does not lose them.
    for option, name in outputs.items():
        with working("writing"):
            text = ft.to_json(kept) if option == "save" else report(fit, kept, found.held_out, args)
        write_file(name, text)
    parts = answering and {"choosing_rows": len(choosing), "answering_rows": len(answering)}
    if args.json:
        more = {"rows": len(table), "reason": reason, "honest": parts, "cover": cover}
        record = summary.fit_record(fit, kept, choosing, args) | valfilter(bool, more)
        print_json(quality.quality_record(found, fit) | record)
        return
    above = [summary.table_text(table), "", *quality.quality_lines(found, fit, args), ""]
    aside = ["", *summary.feature_lines(table, short=args.on_screen)]
    aside += [] if args.on_screen else quality.other_columns(found, fit)
    aside += ["", *summary.growth_lines(fit, args)]
    below = list(summary.fit_summary(fit, kept, choosing, args))
    below += [honesty.summary(parts, args)] if parts else []
    below += [covering.summary(kept, cover, args)] if cover else []
    below += [
        f"Saved the {_SAVED[option]} in {printable(name)}." for option, name in outputs.items()
    ]
    below += ["", reason] if reason else []
    print_framed(kept, above, aside, below, short=args.on_screen)
    if reason and fit.grown.children and is_tiny(choosing):
        print("\nAs it was grown:\n")
        print_tree(fit.grown, short=args.on_screen)


def fitting(args: Arguments) -> Callable[[ft.Dataset], ft.Tree]:
    """The builder that grows and prunes a table's tree as `fit` would under these options."""
    grow, method, args = builder_from(args), _method_from(args), study.keeping_folds(args)
    return lambda data: _grow_and_prune(data, grow, method, (), args).tree


def _grow_and_prune(
    data: AnyTable,
    grow: Builder,
    method: Method,
    held_out: Sequence[Input],
    args: Arguments,
    *,
    importances: bool = False,
) -> Fit:
    """Grow a tree and prune it, or grow one of each size and choose one."""
    if method == "pessimistic" and data.task == "regression" and args.learner != "c45":
        target = data.schema.target
        raise ValueError(f"--confidence needs classes, and {target!r} is for regression")
    if method == "optimum":
        with working("proving", total=1) as update:
            best = grow(data, alpha=args.alpha or 0, progress=partial(_show_gap, update))
        return Fit(method, best.tree, best.tree, optimum=best)
    if method == "cross-validation" and study.folds_from(data, args) != 1:  # one row, one leaf
        scores = study.cross_validated(data, grow, args, importances=importances)
        return _best_scored(method, scores, args)

    with working("growing and pruning"):
        built = grow(data)
        grown, sizes = tree_of(tree_built(built)), built if isinstance(built, Mapping) else None
        unpruned = Fit("none", grown, grown, sizes=sizes)
        if method == "pessimistic":
            prune = ft.prune_pessimistic(confidence=args.confidence or summary.CONFIDENCE)
            return Fit(method, grown, prune(grown, data=cast("ft.Dataset", data)))
        if method == "alpha":
            path = unpruned.path(args.cost_function)
            index = bisect_right(path, args.alpha, key=lambda step: step.until)
            return Fit(method, grown, path[index].tree, path[index], index, sizes=sizes)
    if method == "validation":
        trees = _with_fillers(sizes or grown, data, args) if args.fill_gaps else sizes or grown
        scores, rows = study.validated(trees, _columns_asked(trees, data.schema), held_out[0], args)
        scores = quality.with_concordance(scores, rows)
        return evolve(_best_scored(method, scores, args), validation=rows)
    return unpruned


def _best_scored(method: Method, scores: Sequence[ft.Scored], args: Arguments) -> Fit:
    index = study.chosen_index(scores, args)
    step = scores[index].step
    return Fit(method, tree_of(scores[0].step.tree), tree_of(tree_alone(step)), step, index, scores)


def _with_fillers(grown: Grown, data: AnyTable, args: Arguments) -> Grown:
    """A tree or a family as it would be saved, since a held-out file may have gaps to fill."""
    fill = filling(cast("ft.Dataset", data), dict(args.monotone or ()))
    with working("growing fillers"):
        if isinstance(grown, Mapping):
            return {size: fill(ft.model(tree, data)) for size, tree in grown.items()}
        return fill(ft.model(grown, data))


def _columns_asked(grown: Grown, schema: ft.Schema) -> ft.Schema:
    """The part of the schema that a tree asks about, or that any tree of a family does."""
    trees = grown.values() if isinstance(grown, Mapping) else [grown]
    models = [ft.Model(tree_of(tree), schema, fillers_of(tree)) for tree in trees]
    if len(models) == 1:
        return models[0].needs
    asked = {name: feature for model in models for name, feature in model.needs.items()}
    return evolve(schema, features=reversed(asked.values()))  # those of the largest trees first


def _show_gap(update: Callable[..., None], progress: Progress) -> None:
    gap = 1 - progress.lower_bound / progress.loss if progress.loss else 0
    update(completed=progress.done, description=f"proving, gap {percent(gap)}")


def _retry(source: Input, method: Method, held_out: Sequence[Input], args: Arguments) -> Fit:
    """The fit that other options would give."""
    data, _ = _without_calibrating(read_table(source, args), args)
    choosing, _ = honesty.divided(data, args)
    return _grow_and_prune(choosing, builder_from(args), method, held_out, args)


def _without_calibrating(table: AnyTable, args: Arguments) -> tuple[AnyTable, ft.Dataset | None]:
    """The rows to fit on, and any that `--cover` holds back."""
    return covering.divided(cast("ft.Dataset", table), args) if args.cover else (table, None)


def _model(
    tree: ft.Tree, data: AnyTable, answering: ft.Dataset | None, args: Arguments
) -> ft.Model:
    """The tree as it is saved. Shrinking moves no counts, so they stay as honest as they were."""
    with working("growing fillers") if args.fill_gaps else nullcontext():
        model = ft.model(tree, data, fill=bool(args.fill_gaps), monotone=dict(args.monotone or ()))
    if args.round and model.fillers:  # the tree itself is already as short as these rows allow
        model = ft.round_thresholds(model, data)
    if answering is not None:
        model = honesty.answered(model, answering, args)
    if args.shrink is None:
        return model
    shrunk, held = (
        ft.shrink(unguaranteed(model), strength=args.shrink),
        guarantee_of(model, Honesty),
    )
    return shrunk if held is None else guaranteed(shrunk, held)


def _method_from(args: Arguments) -> Method:
    """The way of pruning that the options ask for. One that plays no part in it is an error."""
    if args.validate is None:
        args.refuse(["validate_sheet"], "needs --validate")
    method: Method
    if args.is_by_size:
        args.refuse(["confidence"], "prunes one tree, and cannot choose among sizes")
    asked = [method for method, options in _OPTIONS.items() if args.given(*options[:1])]
    if args.forward is not None:
        asked.append("cross-validation")
    if args.learner == "optimal" and not args.is_by_size and {*asked[:1]} <= {"none", "alpha"}:
        method, reason = "optimum", "plays no part in finding the optimal tree"
        used = {"no_prune"} if args.no_prune else {"alpha"}
    elif asked:
        method, reason = asked[0], f"cannot be combined with {flag(_OPTIONS[asked[0]][0])}"
        used = set(_OPTIONS[method])
    elif args.learner == "c45" and not args.is_by_size:
        method, used = "pessimistic", {"confidence"}
        reason = "plays no part in c45's pessimistic pruning: add --folds 10 to cross-validate"
    else:
        return "cross-validation"
    if args.report or (args.max_leaves and args.learner != "search"):
        used.add("cost")
    if (args.learner == "search" and not args.no_teacher) or args.given("cover", "honest"):
        used.add("seed")
    args.refuse((name for name in unique(concat(_OPTIONS.values())) if name not in used), reason)
    return method


def _check_shrink(data: AnyTable, args: Arguments) -> None:
    if args.monotone:
        args.refuse(["shrink"], "cannot be combined with --monotone, whose trends it can break")
    if objective_of(data).fits_equations:
        args.refuse(["shrink"], "is not needed: linear leaves are already shrunk to their parents")
    if not objective_of(data).additive:
        args.refuse(["shrink"], "moves means and probabilities, and this tree predicts quantiles")
    if args.learner == "search" and not args.no_teacher and data.task == "regression":
        args.refuse(["shrink"], "is not needed: a taught search shrinks its regression trees")
