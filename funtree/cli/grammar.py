"""The parser, and each command's options.

An option that is not given is `None`, whatever its default. A command can therefore refuse one that
would have no effect, and the library's own defaults apply to the rest.
"""

import re
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from functools import cache
from inspect import getdoc
from typing import Any, NoReturn, get_args

from funtree.cli import arguments
from funtree.cli.advice import run_counterfactual
from funtree.cli.arguments import COSTS, LEARNERS, Arguments, amount, at_least
from funtree.cli.check import run_check
from funtree.cli.fit import run_fit
from funtree.cli.options import (
    ALL,
    BUDGET,
    EXPORTS,
    FOLDS,
    FORMAT,
    HELD_OUT,
    JSON,
    KEEP,
    OBJECTIVE,
    OUTPUT,
    PRUNING,
    ROLES,
    SAVED_TREE,
    SCOPE,
    SMALL_TREES,
    TABLE,
    TABLE_KINDS,
    TREE,
    VALIDATION,
    WITHIN_SE,
    Entry,
    column_list,
    cost_option,
    declare,
    group,
    growing,
    one_of,
    operand,
    takes,
)
from funtree.cli.predict import run_predict, run_score
from funtree.cli.review import run_diff, run_export
from funtree.cli.study import run_demo, run_gains, run_path
from funtree.cli.watch import run_drift, run_stability
from funtree.export.decision_list import Output
from funtree.export.sql import DIALECTS

_HELP = """\
Grow, prune, read, check and run decision trees.

Start with fit, which grows a tree on a table and says how good the tree is.
Each command has its own --help.

examples:
  funtree demo
  funtree fit flights.csv --target late --save tree.json
  funtree predict tree.json tomorrow.csv > predictions.csv
  funtree export tree.json --to svg --output tree.svg
  funtree fit --help
"""


def parse(argv: Sequence[str]) -> Arguments:
    """The arguments, with the chosen command's function as `run`."""
    args, unknown = _parser().parse_known_args(argv, Arguments())
    if unknown:
        args.parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    return args


@cache
def _parser() -> ArgumentParser:
    parser = _Parser(prog="funtree", about=_HELP)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.set_defaults(run=lambda _: parser.print_help(), parser=parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for run, (operands, *entries) in _COMMANDS.items():
        name, about = run.__name__.removeprefix("run_"), getdoc(run) or ""
        usage = f"%(prog)s {operands} [options]" if operands else None
        own = commands.add_parser(name, help=about.partition("\n")[0], about=about, usage=usage)
        own.set_defaults(run=run, parser=own)
        declare(own, entries)
    return parser


class _Parser(ArgumentParser):
    def __init__(self, *, about: str, **options: Any) -> None:
        description, heading, examples = about.partition("examples:\n")
        super().__init__(
            description=description,
            epilog=heading + examples,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new option could break a script
            **options,
        )
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1/2 and -1e9 are values too

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message.removeprefix('argument ')} (see {self.prog} --help)")


class _Version(Action):
    """argparse's own action would have every command wait for the package's metadata."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print("funtree", version("funtree"))
        except PackageNotFoundError:
            print("funtree, run from a source folder that is not installed")
        parser.exit()


def _as_fit(parser: ArgumentParser) -> None:
    """Those of `fit`'s options that a command lacks count as not given."""
    declare(fit := ArgumentParser(), _COMMANDS[run_fit][1:])
    parser.set_defaults(**dict.fromkeys(vars(fit.parse_args(["FILE"]))))


# Each command's function, with the operands of its line of usage and then its entries. The
# function's docstring is the command's help, and it may give an exit status.
_COMMANDS: dict[Callable[..., int | None], tuple[str, *tuple[Entry, ...]]] = {
    run_demo: ("", ALL),
    run_fit: (
        "FILE",
        TABLE,
        takes("--save TREE", "save the tree in this JSON file, for the other commands"),
        takes("--report HTML", "write a web page on which to explore the tree and its pruning"),
        takes(
            "--fill-gaps",
            "learn to impute the columns that have no missing values now, in case they do later",
        ),
        takes("--round", "shorten thresholds as far as no training row changes sides"),
        takes("--honest", "choose the splits on some rows, and count each leaf on the others"),
        takes(
            "--share X",
            "with --honest: the share of rows that choose the splits (default: 0.5)",
            arguments.level,
        ),
        takes(
            "--cover LEVEL",
            "give predictions intervals, or sets of labels, that hold the truth this often, such "
            "as 0.9",
            arguments.level,
        ),
        JSON,
        ALL,
        ROLES,
        OBJECTIVE,
        growing(*LEARNERS),
        SMALL_TREES,
        group(
            "pruning",
            *PRUNING,
            takes(
                "--shrink X",
                "shrink each leaf's prediction towards its ancestors', with strength X (default: "
                "10)",
                amount,
                nargs="?",
                const=10,
            ),
        ),
        VALIDATION,
        FORMAT,
        group(
            "Parquet tables larger than memory",
            takes(
                "--memory SIZE", "leave the table on disk, and use this much memory, such as 1GB"
            ),
            takes("--scheduler ADDRESS", "leave the table on this Dask cluster's workers"),
        ),
    ),
    run_predict: (
        "TREE FILE",
        TREE,
        TABLE,
        OUTPUT,
        takes("--proba", "add each class's probability, as a column p_LABEL"),
        takes(
            "--blend",
            "where a value is missing, average over the branches as C4.5 does; adds p_LABEL",
        ),
        takes("--leaf", "add the number of each row's leaf"),
        takes("--rule", "add the conditions that lead to that leaf"),
        takes("--shapley", "add base_value, and each feature's Shapley (SHAP) value"),
        takes("--decision", "with --shapley: explain the label, and not its probability"),
        takes("--reasons N", "add the N conditions that counted most against --label", at_least(1)),
        takes("--label LABEL", "the class to explain (default for --shapley: the second of two)"),
        KEEP,
        JSON,
        FORMAT,
    ),
    run_score: (
        "TREE FILE",
        TREE,
        TABLE,
        takes("--segments", "list each leaf's rule, size, rate, interval and lift too"),
        takes("--level X", "the confidence of those intervals (default: 0.95)", arguments.level),
        takes(
            "--label LABEL",
            "the class whose rates and calibration are shown (default: the second of two)",
        ),
        *HELD_OUT,
        JSON,
        OBJECTIVE,
        FORMAT,
    ),
    run_counterfactual: (
        "TREE [FILE]",
        TREE,
        operand("FILE", f"{TABLE_KINDS}, or - for standard input", required=False),
        takes("--row COL=CELL", "one row; write A=1,B=2", arguments.cells, action="extend"),
        OUTPUT,
        KEEP,
        BUDGET,
        JSON,
        group(
            "the new prediction (default: any other)",
            takes("--to LABEL", "this label; repeat it if several will do", action="append"),
            takes("--at-least X", "an amount of X or more", float),
            takes("--at-most X", "an amount of X or less", float),
        ),
        group(
            "the new row (each limit is repeatable)",
            column_list("--fixed", "never change this column"),
            takes(
                "--direction COL=up",
                "COL may only rise; with COL=down, only fall",
                arguments.trends,
                action="extend",
            ),
            takes(
                "--within COL=X", "change COL by at most X, or X%%", arguments.step, action="append"
            ),
            takes(
                "--where TEST",
                "the new row must pass this test, such as 'age<=65' or job=a,b",
                action="append",
            ),
            takes(
                "--scale COL=X",
                "the change that is a distance of 1 (default: the column's range)",
                arguments.assignment,
                action="append",
            ),
            SCOPE,
        ),
        FORMAT,
    ),
    run_path: (
        "FILE",
        operand("FILE", "a table, a saved tree, or - for standard input"),
        cost_option("the cost in cost-complexity pruning"),
        takes("--certificate FILE", "write a proof of the sequence, for funtree check"),
        takes(
            "--save TREE", "save the unpruned tree, which is the one that a certificate is about"
        ),
        JSON,
        ALL,
        ROLES,
        OBJECTIVE,
        growing("cart", "id3", "c45"),
        VALIDATION,
        FORMAT,
    ),
    run_gains: ("FILE", TABLE, JSON, ROLES, OBJECTIVE, FORMAT),
    run_stability: (
        "FILE",
        _as_fit,
        TABLE,
        takes("--repeats N", "how many trees to grow (default: 30)", at_least(2)),
        takes("--seed N", "the seed of the random halves (default: 0)", at_least(0)),
        takes("--plot FILE", "draw the result in this .png, .svg or .pdf file"),
        JSON,
        ALL,
        ROLES,
        OBJECTIVE,
        growing(*LEARNERS),
        SMALL_TREES,
        group("pruning", *PRUNING, *FOLDS, WITHIN_SE),
        FORMAT,
    ),
    run_drift: (
        "TREE FILE",
        TREE,
        TABLE,
        takes(
            "--limit X",
            "report drift above this index (default: 0.1 more than sampling alone can give)",
            amount,
        ),
        takes("--baseline FILE", "compare with this table, and not with the training rows"),
        JSON,
        ALL,
        FORMAT,
    ),
    run_export: (
        "TREE --to FORMAT",
        TREE,
        takes("--to", "the format", choices=EXPORTS, required=True),
        takes("-o --output FILE", "write this file, and not standard output"),
        takes("--dialect", "sql: the database (default: sqlite)", choices=DIALECTS),
        takes(
            "--gives",
            "sql, python: each row's answer (default: prediction)",
            choices=get_args(Output),
        ),
        takes(
            "--label LABEL",
            "svg, dot: show the rate of this label in every leaf; with --gives proba or set: the "
            "one label to answer for",
        ),
        takes("--readable", "sql: plain comparisons, for columns of their proper types"),
        takes("--full", "text, rules: spell out which branch takes missing and unseen values"),
        takes(
            "--budget N",
            "rules: give up after N steps, for a tree from fit --fill-gaps",
            at_least(1),
        ),
        cost_option("html: the cost in cost-complexity pruning"),
        one_of(
            takes("--max-depth N", "text, dot, svg: hide the nodes below depth N", at_least(0)),
            takes("--all", "shorten no text, and fold no large picture"),
        ),
    ),
    run_check: (
        "TREE",
        operand("TREE", f"{SAVED_TREE}; or a certificate from path"),
        takes("--properties FILE", "check the claims of this TOML file instead"),
        takes("--data FILE", "held-out rows, for claims about measures such as AUC"),
        takes("--certificate FILE", "check that this proves the tree's pruning sequence instead"),
        takes(
            "--cost",
            "the cost in pruning (default: error, or the certificate's); given takes the "
            "certificate's costs on trust",
            choices=[*COSTS, "given"],
        ),
        SCOPE,
        BUDGET,
        JSON,
        group("columns of --data", *HELD_OUT),
        FORMAT,
    ),
    run_diff: (
        "A B",
        operand("A", SAVED_TREE),
        operand("B", "the tree to compare it with"),
        takes(
            "--tolerance X",
            "ignore differences of up to X between predicted numbers",
            amount,
            default=0,
        ),
        SCOPE,
        BUDGET,
        JSON,
        ALL,
    ),
}
