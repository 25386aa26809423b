"""The commands that show the workings of growing and pruning: `demo`, `gains` and `path`.

`fit` scores the steps of a path and chooses among them as `path` does, with the functions here. A
step's alpha is printed so that, typed back in as `--alpha`, it selects that step.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, cast

import numpy as np
from toolz import concat

import funtree as ft
from funtree.cli.arguments import LEARNERS, Arguments, Builder, builder_from
from funtree.cli.output import (
    HOW_TO_SEE_ALL,
    check_destinations,
    note,
    print_records,
    working,
    write_file,
)
from funtree.cli.reading import (
    FORMAT,
    LABELLING,
    ROLES,
    AnyTable,
    Input,
    model_of,
    noting,
    opened,
    table_in,
)
from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.stats import is_squared
from funtree.core.wording import MARK_NOTE
from funtree.data.read import read_labelled
from funtree.errors import naming
from funtree.grow.builders import is_thread_safe, tree_built
from funtree.grow.monotone import label_followed, outcome_text
from funtree.objectives.plain import objective_of
from funtree.selection import chosen
from funtree.selection.folds import Folds, divided
from funtree.support.figures import counted, r_squared, ratio, shortest, step_cells
from funtree.support.numbers import root_mean
from funtree.support.table import Record, aligned, numbered, printable, worth_showing

AnyStep: TypeAlias = ft.Step | ft.Scored

_NEVER = {+1: "falls", -1: "rises"}
_FOLDS = 10
_INTRODUCTION = """\
Loan applications, from Li Hang's Statistical Learning Methods, chapter 5.
  年龄 age (青年 young, 中年 middle-aged, 老年 old)
  有工作 has a job, 有自己的房子 owns a house, 类别 approved (是 yes, 否 no)
  信贷情况 credit (一般 fair, 好 good, 非常好 very good)"""
_ALPHA = Fraction(1, 2)
_APPLICANT = {"年龄": "老年", "有工作": "否", "有自己的房子": "否", "信贷情况": "一般"}


def run_demo(args: Arguments) -> None:
    """Work through the loan table of Li Hang's textbook, step by step.

    examples:
      funtree demo
    """
    clean, noisy = ft.example("loan15"), ft.example("loan16")
    tree = ft.id3(noisy, min_gain=0.1)
    pruned = ft.prune(tree, alpha=_ALPHA, cost=ft.costs.entropy)
    path = ft.pruning_path(tree, cost=ft.costs.entropy)
    rule = ft.explain(pruned, _APPLICANT)

    print(_INTRODUCTION)
    print(f"\n1. The gain table of the {len(clean)} applications\n\n{ft.gains(clean)}")
    print(f"\n2. The tree that ID3 grows once a contradicting row is added\n\n{ft.to_text(tree)}")
    print("\n3. Its links: g(t) is the entropy cost that a subtree saves for each leaf it adds\n")
    print(ft.weakest_links(tree, cost=ft.costs.entropy))
    cuts = " and then ".join(str(shortest(step.alpha, digits=7)) for step in path[1:])
    print(f"\n4. Its pruning sequence: the weakest link falls at alpha {cuts}\n")
    print_steps(path, short=args.on_screen)
    print(f"\n5. The pruned tree at alpha {_ALPHA}\n")
    print(ft.to_text(pruned).removesuffix(f"\n{MARK_NOTE}"))
    print(f"\n6. A prediction for {', '.join(f'{k} = {v}' for k, v in _APPLICANT.items())}\n")
    print(f"{rule.prediction}, by the rule: {rule}")
    print("\nFor a table of your own: funtree fit FILE --target COLUMN --save tree.json")


def run_gains(args: Arguments) -> None:
    """Show how much each feature says about the target.

    For each feature: its information gain, split information and gain ratio,
    and the Gini index or squared error that its best two-way tests leave.

    examples:
      funtree gains loans.csv
      funtree gains flights.csv --target late --ignore tailnum --json
    """
    (source,) = opened(args.file)
    data = table_in(source, args)
    with working("measuring gains"):
        table = ft.gains(data)
    if args.json:
        print_records(table.records())
    else:
        print(data.summary, table, sep="\n")


def run_path(args: Arguments) -> None:
    """Show the pruning sequence of a saved tree, or of one grown on a table.

    Each step is a smaller subtree of the one before. To get a step's tree, give
    its alpha to fit --alpha, with the same options. cp is that alpha as a share
    of the root's cost, as in rpart. --json gives each alpha exactly.

    --folds, --forward or --validate adds each step's held-out error, and marks
    the step that fit would choose.

    examples:
      funtree path flights.csv --target late --min-leaf 5
      funtree path flights.csv --target late --folds 10 --within-se 1
      funtree path tree.json --cost gini --json
      funtree path tree.json --certificate proof.json
      funtree path loans.csv --certificate proof.json --save full.json
      funtree path tree.json --validate test.csv
    """
    _check_scoring(args)
    prints_proof = args.certificate in ("-", "/dev/stdout")
    files = args.given("save") if prints_proof else args.given("certificate", "save")
    check_destinations(files, args.input_paths)
    source, *held_out = opened(*args.input_paths)
    rows, model = _path_steps(source, held_out, args)
    first = step_of(rows[0])
    if args.save is not None:
        write_file(args.save, ft.to_json(model))
        note(f"saved T0, the tree before any pruning, in {printable(args.save)}")
    if args.certificate is not None:
        with working("writing the certificate"):
            proof = ft.certificate(model, cost=args.cost_function)
        if not source.is_tree and args.save is None:
            note("the certificate is about T0, the tree before any pruning, which --save keeps")
        if prints_proof:
            print(proof, end="")
            return
        write_file(args.certificate, proof)
    scores = [row for row in rows if isinstance(row, ft.Scored)]
    best = chosen_index(scores, args) if scores else None
    if args.json:
        print_records(
            step_record(index, row) | ({"chosen": index == best} if scores else {})
            for index, row in enumerate(rows)
        )
        return
    print_steps(rows, short=args.on_screen, best=best)
    if first.alpha == first.until:
        note("some splits save no cost, so alpha 0 selects step 1; fit --no-prune keeps step 0")


def _check_scoring(args: Arguments) -> None:
    if args.validate is not None:
        args.refuse(["folds", "forward", "seed"], "cannot be combined with --validate")
        return
    args.refuse(["validate_sheet"], "needs --validate")
    if not args.given("folds", "forward"):
        args.refuse(["seed"], "needs --folds")
        args.refuse(["within_se"], "needs --folds or --validate")


def _path_steps(
    source: Input, held_out: Sequence[Input], args: Arguments
) -> tuple[Sequence[AnyStep], ft.Model]:
    """The path of the saved tree or of the table's, with any scores asked for; and that tree."""
    if source.is_tree:
        for_held_out = {*LABELLING, *FORMAT} - {"sheet"} if held_out else set()
        for_tables = (*ROLES, "learner", *concat(LEARNERS.values()), *FORMAT, "folds", "forward")
        unused = (name for name in for_tables if name not in for_held_out)
        args.refuse(unused, f"is for a table, and {source.name} is a saved tree")
        model = model_of(source)
        check_counts(model, "pruning")
    else:
        grow, args = builder_from(args), keeping_folds(args)
        data = table_in(source, args)
        check_cost(data, args)
        for line in trend_lines(data, args):
            note(line[0].lower() + line[1:-1])
        with noting():
            if args.folds:
                scores = cross_validated(data, grow, args)
                return scores, ft.model(tree_of(scores[0].step.tree), data)
            with working("growing"):
                model = ft.model(tree_built(grow(data)), data)
    if held_out:
        with noting():
            return validated(model, model.needs, held_out[0], args)[0], model
    with working("pruning"):
        return ft.pruning_path(model.tree, cost=args.cost_function), model


def trend_lines(data: AnyTable, args: Arguments) -> Iterator[str]:
    """What `--monotone` was taken to mean."""
    for name, trend in dict(args.monotone or ()).items():
        outcome, never = outcome_text(cast("ft.Dataset", data), args.label), _NEVER[trend]
        yield f"Monotone: {outcome} never {never} as {printable(name)} rises."


def trend_record(data: AnyTable, args: Arguments) -> dict[str, object]:
    """The same, for a program to read."""
    if not args.monotone:
        return {}
    label = label_followed(cast("ft.Dataset", data), args.label)
    return {"monotone": {"trends": dict(args.monotone), "label": label}}


def keeping_folds(args: Arguments) -> Arguments:
    """The options with `--forward` as the folds, and their column kept even if it is like an id."""
    column = fold_column(args)
    if args.forward is not None:
        if isinstance(args.folds, str):
            raise ValueError(f"with --forward, --folds is a count, and not {args.folds!r}")
        args = args.replace(folds=ft.Forward(args.forward, folds=args.folds))
    return args if column is None else args.replace(keep=[*(args.keep or ()), column])


def fold_column(args: Arguments) -> str | None:
    """The column that makes the folds, if one does."""
    return args.folds if isinstance(args.folds, str) else cast("str | None", args.forward)


def check_cost(data: AnyTable, args: Arguments) -> None:
    """Refuse a cost that needs classes now, and not after the tree has been grown."""
    if objective_of(data).actions and args.cost not in (None, "error"):
        raise ValueError(f"--cost {args.cost} needs classes, and --reward gives none")
    if data.task == "regression" and args.cost not in (None, "error"):
        raise ValueError(
            f"--cost {args.cost} needs classes, and the target {data.schema.target!r} is for "
            "regression: use --cost error"
        )


def folds_from(data: AnyTable, args: Arguments) -> Folds:
    """The folds asked for; by default ten, or one for each row of a smaller table."""
    weights = data.weights if isinstance(data, ft.Dataset) else None
    rows = len(data) if weights is None else int(np.count_nonzero(weights.values))
    return args.folds or min(_FOLDS, rows)


def cross_validated(
    data: AnyTable, grow: Builder, args: Arguments, *, importances: bool = False
) -> Sequence[ft.Scored]:
    """Each step with its cross-validated error, under a bar that counts the trees if it can."""
    folds, seed = folds_from(data, args), args.seed or 0
    scores = ft.cross_validate(
        cost=args.cost_function, folds=folds, seed=seed, importances=importances
    )
    if is_thread_safe(grow):  # a wrapper that counts would hide that its folds may run at once
        with working("cross-validating"):
            return scores(data, grow=grow)
    count = folds if isinstance(folds, int) else len(divided(data, folds, seed)[1])
    with working("cross-validating", total=count + 1) as update:

        def counting(rows: ft.Dataset) -> object:
            grown = grow(rows)
            update(advance=1)
            return grown

        return scores(data, grow=counting)


def validated(
    grown: TreeOrModel | Mapping[int, TreeOrModel],
    wanted: ft.Schema,
    source: Input,
    args: Arguments,
) -> tuple[Sequence[ft.Scored[Any]], ft.Dataset]:
    """Each step with its error on the file of `--validate`, and the `wanted` part of that file."""
    options = args.given(*LABELLING, *FORMAT) | {"sheet": args.validate_sheet}
    with working("validating"):
        data = read_labelled(source.file(), wanted, tree_of(tree_built(grown)).stats, **options)
        with naming(source.name):
            return ft.validate(grown, data=data, cost=args.cost_function), data


def chosen_index(scores: Sequence[ft.Scored], args: Arguments) -> int:
    """The number of the step that `--within-se` selects."""
    best = chosen(scores, within_se=args.within_se or 0)
    return next(index for index, score in enumerate(scores) if score is best)


def step_of(row: AnyStep) -> ft.Step:
    """The step, with or without its score."""
    return row.step if isinstance(row, ft.Scored) else row


def step_record(index: int, row: AnyStep) -> Record:
    """A step for JSON: `alpha` and `until` are exact, as text."""
    step, figures = step_of(row), row.record()
    exact = {"alpha": ratio(step.alpha), "until": ratio(step.until), "approx": figures["alpha"]}
    return {"step": index} | figures | exact


def alpha_cells(step: ft.Step) -> Record:
    """The alpha that selects a step and, if the step is on a path, its cp."""
    root_cost = step.schedule.root_cost if step.schedule else None
    return step_cells(step.alpha, step.until, root_cost, floats=False)


def print_steps(rows: Sequence[AnyStep], *, short: bool, best: int | None = None) -> None:
    """Print a table of steps; if `short`, those at each end and around the `best`."""
    shown = worth_showing(len(rows), best) if short else range(len(rows))
    lines = {
        index: alpha_cells(step_of(rows[index]))
        | _figures(rows[index], rows[-1])
        | ({} if best is None else {"chosen": "*" * (index == best)})
        for index in shown
    }
    print(aligned(numbered("step", lines)))
    if len(shown) < len(rows):
        print(f"… {counted(len(rows) - len(shown), 'step')} hidden: {HOW_TO_SEE_ALL}")


def _figures(row: AnyStep, root: AnyStep) -> Record:
    """The other printed cells. A squared error is shown as RMSE, and R² if the root is a mean."""
    found = row.record()
    if isinstance(row, ft.Scored) and is_squared(stats := tree_of(step_of(root).tree).stats):
        rmse, se = root_mean(row.error, row.se)
        found |= {"rmse": rmse, "se": se}
        if stats.equation is None:
            found["r2"] = r_squared(row.error, cast("ft.Scored", root).error)
        del found["error"]
    names = "leaves", "cost", "error", "rmse", "se", "r2"
    return {name: found[name] for name in names if name in found}
