"""The commands that show the workings of growing and pruning: `demo`, `gains` and `path`."""

from collections.abc import Sequence
from fractions import Fraction

from toolz import concat

import funtree as ft
from funtree.cli import steps
from funtree.cli.arguments import Arguments
from funtree.cli.learners import LEARNERS, builder_from
from funtree.cli.output import check_destinations, note, print_records, working, write_file
from funtree.cli.reading import FORMAT, LABELLING, ROLES, Input, model_of, noting, opened, table_in
from funtree.cli.steps import AnyStep
from funtree.core.wording import MARK_NOTE
from funtree.grow.builders import tree_built
from funtree.support.figures import shortest

_INTRODUCTION = """\
Loan applications, from Li Hang's Statistical Learning Methods, chapter 5.
  年龄 age (青年 young, 中年 middle-aged, 老年 old)
  有工作 has a job, 有自己的房子 owns a house, 类别 approved (是 yes, 否 no)
  信贷情况 credit (一般 fair, 好 good, 非常好 very good)"""
_ALPHA = Fraction(1, 2)
_APPLICANT = {"年龄": "老年", "有工作": "否", "有自己的房子": "否", "信贷情况": "一般"}


def run_demo(args: Arguments) -> None:
    """Work through the textbook's loan table, from gains to a prediction.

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
    steps.print_steps(path, short=args.on_screen)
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

    A step's alpha, given to fit --alpha with the same options, selects it. cp
    is where the step starts, as a share of the root's cost; --json is exact.
    --folds or --validate adds each step's error, and marks fit's choice.

    examples:
      funtree path flights.csv --target late --min-leaf 5
      funtree path flights.csv --target late --folds 10 --within-se 1
      funtree path tree.json --cost gini --json
      funtree path tree.json --certificate proof.json
      funtree path tree.json --validate test.csv
    """
    _check_scoring(args)
    check_destinations(args.given("certificate"), args.input_paths)
    source, *held_out = opened(*args.input_paths)
    rows = _path_steps(source, held_out, args)
    first = steps.step_of(rows[0])
    if args.certificate is not None:
        with working("writing the certificate"):
            write_file(args.certificate, ft.certificate(first.tree, cost=args.cost_function))
    scores = [row for row in rows if isinstance(row, ft.Scored)]
    best = steps.chosen_index(scores, args) if scores else None
    if args.json:
        print_records(
            steps.step_record(index, row) | ({"chosen": index == best} if scores else {})
            for index, row in enumerate(rows)
        )
        return
    steps.print_steps(rows, short=args.on_screen, best=best)
    if first.alpha == first.until:
        note("some splits save no cost, so alpha 0 selects step 1; fit --no-prune keeps step 0")


def _check_scoring(args: Arguments) -> None:
    if args.validate is not None:
        args.refuse(["folds", "seed"], "cannot be combined with --validate")
        return
    args.refuse(["validate_sheet"], "needs --validate")
    if args.folds is None:
        args.refuse(["seed"], "needs --folds")
        args.refuse(["within_se"], "needs --folds or --validate")


def _path_steps(source: Input, held_out: Sequence[Input], args: Arguments) -> Sequence[AnyStep]:
    """The path of the saved tree or of the table's, with scores if any were asked for."""
    if source.is_tree:
        for_held_out = {*LABELLING, *FORMAT} - {"sheet"} if held_out else set()
        for_tables = (*ROLES, "learner", *concat(LEARNERS.values()), *FORMAT, "folds")
        unused = (name for name in for_tables if name not in for_held_out)
        args.refuse(unused, f"is for a table, and {source.name} is a saved tree")
        model = model_of(source)
    else:
        grow, data = builder_from(args), table_in(source, steps.keeping_folds(args))
        steps.check_cost(data, args)
        if args.folds:
            return steps.cross_validated(data, grow, args)
        with working("growing"):
            model = ft.model(tree_built(grow(data)), data)
    # The tree goes without its fillers, since `fit` chooses a step before it grows any.
    if held_out:
        with noting():
            return steps.validated(model.tree, model.needs, held_out[0], args)
    with working("pruning"):
        return ft.pruning_path(model.tree, cost=args.cost_function)
