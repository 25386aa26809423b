"""The commands that show the workings of growing and pruning: `demo`, `gains` and `path`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from fractions import Fraction

from funtree import costs
from funtree.cli.learners import GROWING, add_growing, tree_builder_from
from funtree.cli.options import Command, add_all, add_cost, add_json, cost_from, given, refuse
from funtree.cli.output import (
    check_destinations,
    note,
    on_screen,
    print_records,
    working,
    write_file,
)
from funtree.cli.reading import (
    FORMAT,
    ROLES,
    TABLE_HELP,
    Input,
    add_format,
    add_roles,
    model_of,
    noting,
    opened,
    table_in,
)
from funtree.cli.steps import (
    add_validation,
    check_cost,
    chosen_index,
    cross_validated,
    input_paths,
    keeping_folds,
    print_steps,
    step_record,
    validated,
)
from funtree.core.model import Model
from funtree.core.wording import MARK_NOTE
from funtree.data.read import example
from funtree.export.text import to_text
from funtree.grow.gains import gains
from funtree.grow.multiway import id3
from funtree.infer.rules import explain
from funtree.pruning.optimal import prune
from funtree.pruning.path import Step, pruning_path
from funtree.pruning.study import weakest_links
from funtree.selection import Scored
from funtree.support.figures import shortest
from funtree.verify.certificates.writer import certificate

_INTRODUCTION = """\
Loan applications, from Li Hang's Statistical Learning Methods, chapter 5.
  年龄 age (青年 young, 中年 middle-aged, 老年 old)
  有工作 has a job, 有自己的房子 owns a house, 类别 approved (是 yes, 否 no)
  信贷情况 credit (一般 fair, 好 good, 非常好 very good)"""
_ALPHA = Fraction(1, 2)
_APPLICANT = {"年龄": "老年", "有工作": "否", "有自己的房子": "否", "信贷情况": "一般"}


def _configure_demo(parser: ArgumentParser) -> None:
    add_all(parser)


def _demo(args: Namespace) -> None:
    """Work through the textbook's loan table, from gains to a prediction."""
    clean, noisy = example("loan15"), example("loan16")
    tree = id3(noisy, min_gain=0.1)
    pruned = prune(tree, alpha=_ALPHA, cost=costs.entropy)
    path = pruning_path(tree, cost=costs.entropy)
    rule = explain(pruned, _APPLICANT)

    print(_INTRODUCTION)
    print(f"\n1. The gain table of the {len(clean)} applications\n\n{gains(clean)}")
    print(f"\n2. The tree that ID3 grows once a contradicting row is added\n\n{to_text(tree)}")
    print("\n3. Its links: g(t) is the entropy cost that a subtree saves for each leaf it adds\n")
    print(weakest_links(tree, cost=costs.entropy))
    cuts = " and then ".join(str(shortest(step.alpha, digits=7)) for step in path[1:])
    print(f"\n4. Its pruning sequence: the weakest link falls at alpha {cuts}\n")
    print_steps(path, short=on_screen(args))
    print(f"\n5. The pruned tree at alpha {_ALPHA}\n")
    print(to_text(pruned).removesuffix(f"\n{MARK_NOTE}"))
    print(f"\n6. A prediction for {', '.join(f'{k} = {v}' for k, v in _APPLICANT.items())}\n")
    print(f"{rule.prediction}, by the rule: {rule}")
    print("\nFor a table of your own: funtree fit FILE --target COLUMN --save tree.json")


DEMO = Command(
    "demo",
    _configure_demo,
    _demo,
    examples="funtree demo",
)


def _configure_gains(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help=TABLE_HELP)
    add_json(parser)
    add_roles(parser)
    add_format(parser)


def _gains(args: Namespace) -> None:
    """Show how much each feature says about the target.

    For each feature: its information gain, split information and gain ratio,
    and the Gini index or squared error that its best two-way tests leave.
    """
    (source,) = opened(args.file)
    data = table_in(source, args)
    with working("measuring gains"):
        table = gains(data)
    if args.json:
        print_records(table.records())
    else:
        print(data.summary, table, sep="\n")


GAINS = Command(
    "gains",
    _configure_gains,
    _gains,
    examples="""\
    funtree gains loans.csv
    funtree gains flights.csv --target late --ignore tailnum --json
    """,
)


def _configure_path(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument(
        "file", metavar="FILE", help="a table, a saved tree, or - for standard input"
    )
    add_cost(parser, "what a leaf costs")
    parser.add_argument(
        "--certificate", metavar="FILE", help="write a proof of the sequence, for funtree check"
    )
    add_json(parser)
    add_all(parser)
    add_roles(parser)
    add_growing(parser)
    add_validation(parser)
    add_format(parser)


def _path(args: Namespace) -> None:
    """Show the pruning sequence of a saved tree, or of one grown on a table.

    A step's alpha, given to fit --alpha with the same options, selects it. cp
    is where the step starts, as a share of the root's cost; --json is exact.
    --folds or --validate adds each step's error, and marks fit's choice.
    """
    _check_scoring(args)
    check_destinations(given(args, ["certificate"]), input_paths(args))
    source, *held_out = opened(*input_paths(args))
    rows = (_of_tree if source.is_tree else _of_table)(source, held_out, args)
    first = rows[0].step if isinstance(rows[0], Scored) else rows[0]
    if args.certificate is not None:
        with working("writing the certificate"):
            write_file(args.certificate, certificate(first.tree, cost=cost_from(args)))
    scores = [row for row in rows if isinstance(row, Scored)]
    best = chosen_index(scores, args) if scores else None
    if args.json:
        print_records(
            step_record(index, row) | ({"chosen": index == best} if scores else {})
            for index, row in enumerate(rows)
        )
        return
    print_steps(rows, short=on_screen(args), best=best)
    if first.alpha == first.until:
        note("some splits save no cost, so alpha 0 selects step 1; fit --no-prune keeps step 0")


def _check_scoring(args: Namespace) -> None:
    if args.validate is not None:
        refuse(args, ("folds", "seed"), "cannot be combined with --validate")
        return
    refuse(args, ["validate_sheet"], "needs --validate")
    if args.folds is None:
        refuse(args, ["seed"], "needs --folds")
        refuse(args, ["within_se"], "needs --folds or --validate")


def _of_tree(source: Input, held_out: Sequence[Input], args: Namespace) -> Sequence[Step | Scored]:
    labelling = ("target", "weight", "drop_unlabelled", *(set(FORMAT) - {"sheet"}))
    unused = (n for n in (*ROLES, *GROWING, *FORMAT, "folds") if not (held_out and n in labelling))
    refuse(args, unused, f"is for a table, and {source.name} is a saved tree")
    return _rows(model_of(source), held_out, args)


def _of_table(source: Input, held_out: Sequence[Input], args: Namespace) -> Sequence[Step | Scored]:
    grow, data = tree_builder_from(args), table_in(source, keeping_folds(args))
    check_cost(data, args)
    if args.folds:
        return cross_validated(data, grow, args)
    with working("growing"):
        tree = grow(data)
    return _rows(Model(tree, data.schema), held_out, args)


def _rows(model: Model, held_out: Sequence[Input], args: Namespace) -> Sequence[Step | Scored]:
    if held_out:
        with noting():
            return validated(model.tree, model.schema, held_out[0], args)
    with working("pruning"):
        return list(pruning_path(model.tree, cost=cost_from(args)))


PATH = Command(
    "path",
    _configure_path,
    _path,
    examples="""\
    funtree path flights.csv --target late --min-leaf 5
    funtree path flights.csv --target late --folds 10 --within-se 1
    funtree path tree.json --cost gini --json
    funtree path tree.json --certificate proof.json
    funtree path tree.json --validate test.csv
    """,
)
