"""Each command's options, and the groups that commands share.

An option that is not given is `None`, whatever its default. A command can therefore refuse one that
would have no effect, and the library's own defaults apply to the rest.
"""

import re
from argparse import Action, ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from inspect import getdoc
from typing import Any, NoReturn, TypeAlias, get_args

from funtree.cli import arguments
from funtree.cli.arguments import COSTS, LEARNERS, SCORES, Arguments, amount, at_least
from funtree.cli.check import run_check
from funtree.cli.fit import run_fit
from funtree.cli.predict import run_predict, run_score
from funtree.cli.review import run_diff, run_export
from funtree.cli.study import run_demo, run_gains, run_path
from funtree.cli.watch import run_drift, run_stability
from funtree.core.schema import Task
from funtree.export.decision_list import Output
from funtree.export.sql import DIALECTS
from funtree.grow.cart_options import Criterion
from funtree.infer.selectors import Scope

Entry: TypeAlias = Callable[[Any], object]  # adds itself to a parser or to a group

_HELP = """\
Grow, prune, read, check and run decision trees.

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
        _declare(own, entries)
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


def _declare(parser: Any, entries: Iterable[Entry]) -> None:
    """Add operands, options and groups to one of argparse's parsers or groups."""
    for add in entries:
        add(parser)


def _operand(name: str, about: str) -> Entry:
    return lambda parser: parser.add_argument(name.lower(), metavar=name, help=about)


def _option(
    usage: str, about: str, parse: Callable[[str], Any] | None = None, **more: Any
) -> Entry:
    """An option as the help shows it, such as "--save FILE". A flag alone is a switch."""
    flags = [word for word in usage.split() if word.startswith("-")]
    if len(flags) < len(usage.split()):
        more |= {"metavar": usage.split()[-1], "type": parse}
    elif more.keys().isdisjoint(["choices", "action"]):
        more = {"action": "store_const", "const": True} | more
    return lambda parser: parser.add_argument(*flags, help=about, **more)


def _group(title: str, *members: Entry) -> Entry:
    return lambda parser: _declare(parser.add_argument_group(title), members)


def _one_of(*members: Entry) -> Entry:
    """Options that exclude each other."""
    return lambda parser: _declare(parser.add_mutually_exclusive_group(), members)


def _as_fit(parser: ArgumentParser) -> None:
    """Those of `fit`'s options that a command lacks count as not given."""
    _declare(fit := ArgumentParser(), _COMMANDS[run_fit][1:])
    parser.set_defaults(**dict.fromkeys(vars(fit.parse_args(["FILE"]))))


def _columns(flag: str, about: str) -> Entry:
    return _option(f"{flag} COL", f"{about}; repeat it, or write A,B", action="append")


def _cost(about: str) -> Entry:
    return _option("--cost", f"{about} (default: error)", choices=COSTS)


def _growing(*learners: str) -> Entry:
    return _group(
        "growing",
        _option("--learner", "the algorithm (default: cart)", choices=learners),
        _option("--max-depth N", "ask at most N questions of a row", at_least(0)),
        _option("--criterion", "cart: the impurity to lower", choices=get_args(Criterion)),
        _option("--min-split N", "cart: split no node of fewer rows", at_least(1)),
        _option("--min-leaf N", "cart, search: a leaf's fewest rows, or 1%%", arguments.row_count),
        _option("--min-weight X", "cart: a leaf's least weight or exposure", amount),
        _option("--min-impurity X", "cart: split no node this pure or purer", amount),
        _option("--categories", "cart: test sets of levels, or one level", choices=_CATEGORIES),
        _option("--min-level N", "cart: pool rarer levels, of over 32", at_least(1)),
        _option("--monotone COL=up", "cart: or COL=down", arguments.trends, action="extend"),
        _option("--label LABEL", "cart: whose probability goes up (default: the second)"),
        _option("--threads N", "cart: how many (default: every core)", at_least(1)),
        _option("--score", "id3: how to rank features (default: gain)", choices=SCORES),
        _option("--min-gain X", "id3: make no split of a lower score", amount),
        _option("--min-cases X", "c45: the least in two branches (default: 2)", amount),
    )


_CATEGORIES = ("subsets", "one")
_EXPORTS = ("text", "rules", "dot", "svg", "html", "sql", "python")
_OBJECTIVES = ("balanced", "brier", "log_loss", "poisson", "gamma", "absolute", "linear")
_TABLE_KINDS = "a CSV, TSV, ARFF, Parquet or xlsx file, a folder of Parquet files"
_SAVED_TREE = "a tree that fit saved, or - for standard input"

_TABLE = _operand("FILE", f"{_TABLE_KINDS}, or - for standard input")
_TREE = _operand("TREE", _SAVED_TREE)
_JSON = _option("--json", "print JSON instead")
_ALL = _option("--all", "shorten nothing, even on a terminal")
_BUDGET = _option("--budget N", "give up a search after this many steps", at_least(1))
_SCOPE = _option(
    "--scope",
    "all rows (the default), or those with the table's categories and gaps",
    choices=get_args(Scope),
)
_DROP_UNLABELLED = _option("--drop-unlabelled", "skip rows with no target")
_ROLES = _group(
    "columns",
    _option("--target COL", "the column to predict (default: the last)"),
    _option("--task", "needed if the target could be either", choices=get_args(Task)),
    _columns("--categorical", "treat as categories"),
    _columns("--ignore", "leave out"),
    _columns("--keep", "keep a suspected id or leak"),
    _columns("--numeric", "read 007 as the number 7"),
    _option("--weight COL", "the column of row weights"),
    _option("--exposure COL", "the years, say, behind each count: predict the rate"),
    _DROP_UNLABELLED,
)
_OBJECTIVE = _group(
    "objective (default: the error rate, or squared error)",
    _one_of(
        _option("--objective", "the loss to minimise", choices=_OBJECTIVES),
        _option(
            "--price TRUTH:SAID=X",
            "what that mistake costs, where others cost 1; repeatable",
            arguments.priced_mistake,
            action="append",
        ),
        _option(
            "--prior LABEL=X",
            "a label's share of the population; repeatable",
            arguments.assignment,
            action="append",
        ),
        _option("--quantile Q", "predict this quantile, such as 0.9", amount),
        _option("--tweedie POWER", "for amounts that are often 0; 1.5 is usual", amount),
        _option(
            "--reward ACTION=COL",
            "each row's gain by that action, in place of a target; one for each action",
            arguments.reward,
            dest="rewards",
            action=arguments.ByAction,
        ),
        _option("--event COL", "the target is a time, censored where this has no event"),
    ),
    _option("--event-value CELL", "the cell that means an event (default: 1, true, yes, R's 2)"),
    _columns("--terms", "linear: put only these in the equations"),
)
_SMALL_TREES = _group(
    "small trees",
    _option("--max-leaves N", "choose a size up to N (search: 32)", at_least(1)),
    _option("--no-teacher", "search: fit the real rows alone"),
    _option("--budget N", "optimal: stop after this many steps", at_least(1)),
)
_PRUNING = (
    _option("--alpha A", "the price of a leaf, such as 0.5 or 8/625", amount),
    _cost("what that price is added to"),
    _option("--confidence X", "prune pessimistically (c45: 0.25)", arguments.confidence),
    _option("--no-prune", "keep the whole tree"),
)
_FOLDS = (
    _option("--folds N|COL", "cross-validate in N folds, or by a column", arguments.folds),
    _option("--forward COL", "test later dates on earlier ones, in --folds N (default: 5)"),
)
_WITHIN_SE = _option(
    "--within-se X",
    "choose the smallest tree within X standard errors of the best (default: 0)",
    amount,
)
_VALIDATION = _group(
    "estimating errors",
    *_FOLDS,
    _option("--seed N", "how rows are dealt into folds (default: 0)", at_least(0)),
    _option("--validate FILE", "measure errors on this labelled file"),
    _option("--validate-sheet NAME", "the sheet of that file, if it is a workbook"),
    _WITHIN_SE,
)
_FORMAT = _group(
    "file format",
    _option("--missing CELL", "a cell that is missing; repeatable", action="append"),
    _option("--encoding NAME", "such as gb18030 or cp1252 (default: utf-8)"),
    _option("--separator CHAR", "one character, tab or space", arguments.separator),
    _option("--header", "whether the first row names the columns", action=BooleanOptionalAction),
    _option("--sheet NAME", "a workbook's sheet (default: the first with the table)"),
    _option("--decimal MARK", "the decimal mark, a point or a comma", choices=".,"),
    _one_of(
        _option("--day-first", "01/02/2024 is in February"),
        _option("--month-first", "01/02/2024 is in January", dest="day_first", const=False),
    ),
    _option("--century YEAR", "two-digit years lie in the 100 years from this", int),
)

# Each command's function, with the operands of its line of usage and then its entries. The
# function's docstring is the command's help, and it may give an exit status.
_COMMANDS: dict[Callable[..., int | None], tuple[str, *tuple[Entry, ...]]] = {
    run_demo: ("", _ALL),
    run_fit: (
        "FILE",
        _TABLE,
        _option("--save TREE", "write the tree and its schema to this JSON file"),
        _option("--report HTML", "write a page that explores the pruning sequence"),
        _option("--fill-gaps", "save trees that fill missing cells"),
        _option("--honest", "take each leaf's figures from rows that did not choose it"),
        _option("--share X", "with --honest: the rows that choose (default: 0.5)", arguments.level),
        _option(
            "--cover LEVEL",
            "save intervals or sets that cover this share, such as 0.9",
            arguments.level,
        ),
        _JSON,
        _ALL,
        _ROLES,
        _OBJECTIVE,
        _growing(*LEARNERS),
        _SMALL_TREES,
        _group(
            "pruning",
            *_PRUNING,
            _option("--shrink X", "steady small leaves (10)", amount, nargs="?", const=10),
        ),
        _VALIDATION,
        _FORMAT,
        _group(
            "Parquet tables larger than memory",
            _option("--memory SIZE", "leave the table on disk, and work in this much: 1GB, say"),
            _option("--scheduler ADDRESS", "leave the table on this Dask cluster's workers"),
        ),
    ),
    run_predict: (
        "TREE FILE",
        _TREE,
        _TABLE,
        _option("-o --output FILE", "write this .csv, .json or .parquet file"),
        _option("--proba", "add a column p_LABEL for each class"),
        _option("--blend", "mix branches where a cell is missing; adds p_LABEL"),
        _option("--leaf", "add the number of each row's leaf"),
        _option("--rule", "add the conditions that lead to that leaf"),
        _one_of(
            _columns("--keep", "copy a column"),
            _option("--keep-all", "copy every column of the table"),
        ),
        _JSON,
        _FORMAT,
    ),
    run_score: (
        "TREE FILE",
        _TREE,
        _TABLE,
        _option("--segments", "list each leaf's rule, size, rate, interval and lift too"),
        _option("--level X", "the confidence of those intervals (default: 0.95)", arguments.level),
        _option("--label LABEL", "the label of rates and calibration (default: the second of two)"),
        _option("--target COL", "the column of outcomes (default: the tree's own)"),
        _option("--weight COL", "the column of row weights (default: the tree's own)"),
        _option("--exposure COL", "the column of exposures (default: the tree's own)"),
        _option("--ignore COL", "do without the tree's column of weights", action="append"),
        _DROP_UNLABELLED,
        _JSON,
        _OBJECTIVE,
        _FORMAT,
    ),
    run_path: (
        "FILE",
        _operand("FILE", "a table, a saved tree, or - for standard input"),
        _cost("what a leaf costs"),
        _option("--certificate FILE", "write a proof of the sequence, for funtree check"),
        _option("--save TREE", "write its first tree, T0 (default: beside a table's certificate)"),
        _JSON,
        _ALL,
        _ROLES,
        _OBJECTIVE,
        _growing("cart", "id3", "c45"),
        _VALIDATION,
        _FORMAT,
    ),
    run_gains: ("FILE", _TABLE, _JSON, _ROLES, _OBJECTIVE, _FORMAT),
    run_stability: (
        "FILE",
        _as_fit,
        _TABLE,
        _option("--repeats N", "how many trees to grow (default: 30)", at_least(2)),
        _option("--seed N", "how their rows are drawn (default: 0)", at_least(0)),
        _option("--plot FILE", "draw the result in this .png, .svg or .pdf file"),
        _JSON,
        _ALL,
        _ROLES,
        _OBJECTIVE,
        _growing(*LEARNERS),
        _SMALL_TREES,
        _group("pruning", *_PRUNING, *_FOLDS, _WITHIN_SE),
        _FORMAT,
    ),
    run_drift: (
        "TREE FILE",
        _TREE,
        _TABLE,
        _option("--limit X", "the most that the index may be (default: 0.1 over chance)", amount),
        _option("--baseline FILE", "compare with these rows, and not the tree's counts"),
        _JSON,
        _ALL,
        _FORMAT,
    ),
    run_export: (
        "TREE --to FORMAT",
        _TREE,
        _option("--to", "the format", choices=_EXPORTS, required=True),
        _option("-o --output FILE", "write this file, and not standard output"),
        _option("--dialect", "sql: the database (default: sqlite)", choices=DIALECTS),
        _option(
            "--gives",
            "sql, python: each row's answer (default: prediction)",
            choices=get_args(Output),
        ),
        _option("--label LABEL", "with --gives proba or set: the one label to answer for"),
        _option("--readable", "sql: plain comparisons, for columns of their proper types"),
        _option("--full", "text, rules: say in words what each default takes"),
        _option("--budget N", "rules: give up on fillers after this many steps", at_least(1)),
        _cost("html: what a leaf costs"),
        _one_of(
            _option("--max-depth N", "text, dot, svg: fold what lies deeper", at_least(0)),
            _option("--all", "shorten no text, and fold no large picture"),
        ),
    ),
    run_check: (
        "TREE",
        _operand("TREE", f"{_SAVED_TREE}; or a certificate from path"),
        _option("--properties FILE", "prove the claims of this TOML file instead"),
        _option("--certificate FILE", "check that this proves the tree's pruning sequence instead"),
        _option(
            "--cost",
            "the cost of the sequence (default: error, or the certificate's); given trusts its own",
            choices=[*COSTS, "given"],
        ),
        _SCOPE,
        _BUDGET,
        _JSON,
    ),
    run_diff: (
        "A B",
        _operand("A", _SAVED_TREE),
        _operand("B", "the tree to compare it with"),
        _option("--tolerance X", "let amounts differ by this much", amount, default=0),
        _SCOPE,
        _BUDGET,
        _JSON,
        _ALL,
    ),
}
