"""How an option is declared, and the options and groups that commands share."""

from argparse import BooleanOptionalAction
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, get_args

from funtree.cli import arguments
from funtree.cli.arguments import COSTS, SCORES, amount, at_least
from funtree.core.schema import Task
from funtree.grow.cart_options import Criterion
from funtree.infer.selectors import Scope

Entry: TypeAlias = Callable[[Any], object]  # adds itself to a parser or to a group


def declare(parser: Any, entries: Iterable[Entry]) -> None:
    """Add operands, options and groups to one of argparse's parsers or groups."""
    for add in entries:
        add(parser)


def operand(name: str, about: str, *, required: bool = True) -> Entry:
    def add(parser: Any) -> None:  # with nargs="?", the operand could not follow an option
        parser.add_argument(name.lower(), metavar=name, help=about).required = required

    return add


def takes(usage: str, about: str, parse: Callable[[str], Any] | None = None, **more: Any) -> Entry:
    """An option as the help shows it, such as "--save FILE". A flag alone is a switch."""
    flags = [word for word in usage.split() if word.startswith("-")]
    if len(flags) < len(usage.split()):
        more |= {"metavar": usage.split()[-1], "type": parse}
    elif more.keys().isdisjoint(["choices", "action"]):
        more = {"action": "store_const", "const": True} | more
    return lambda parser: parser.add_argument(*flags, help=about, **more)


def group(title: str, *members: Entry) -> Entry:
    return lambda parser: declare(parser.add_argument_group(title), members)


def one_of(*members: Entry) -> Entry:
    """Options that exclude each other."""
    return lambda parser: declare(parser.add_mutually_exclusive_group(), members)


def column_list(flag: str, about: str) -> Entry:
    return takes(f"{flag} COL", f"{about}; repeat it, or write A,B", action="append")


def cost_option(about: str) -> Entry:
    return takes("--cost", f"{about} (default: error)", choices=COSTS)


def growing(*learners: str) -> Entry:
    return group(
        "growing",
        takes("--learner", "the algorithm (default: cart)", choices=learners),
        takes("--max-depth N", "ask at most N questions of a row", at_least(0)),
        takes("--criterion", "cart: the impurity to lower", choices=get_args(Criterion)),
        takes("--min-split N", "cart: split no node of fewer rows", at_least(1)),
        takes("--min-leaf N", "cart, search: a leaf's fewest rows, or 1%%", arguments.row_count),
        takes("--min-weight X", "cart: a leaf's least weight or exposure", amount),
        takes("--min-impurity X", "cart: split no node this pure or purer", amount),
        takes("--categories", "cart: test sets of levels, or one level", choices=_CATEGORIES),
        takes("--min-level N", "cart: pool rarer levels, of over 32", at_least(1)),
        takes("--monotone COL=up", "cart: or COL=down", arguments.trends, action="extend"),
        takes("--label LABEL", "cart: whose probability goes up (default: the second)"),
        takes("--threads N", "cart: how many (default: every core)", at_least(1)),
        takes("--score", "id3: how to rank features (default: gain)", choices=SCORES),
        takes("--min-gain X", "id3: make no split of a lower score", amount),
        takes("--min-cases X", "c45: the least in two branches (default: 2)", amount),
    )


_CATEGORIES = ("subsets", "one")
EXPORTS = ("text", "rules", "dot", "svg", "html", "sql", "python", "onnx")
_OBJECTIVES = ("balanced", "brier", "log_loss", "poisson", "gamma", "absolute", "linear")
TABLE_KINDS = "a CSV, TSV, ARFF, Parquet or xlsx file, a folder of Parquet files"
SAVED_TREE = "a tree that fit saved, or - for standard input"

TABLE = operand("FILE", f"{TABLE_KINDS}, or - for standard input")
TREE = operand("TREE", SAVED_TREE)
JSON = takes("--json", "print JSON instead")
ALL = takes("--all", "shorten nothing, even on a terminal")
BUDGET = takes("--budget N", "give up a search after this many steps", at_least(1))
SCOPE = takes(
    "--scope",
    "all rows (the default), or those with the table's categories and gaps",
    choices=get_args(Scope),
)
_DROP_UNLABELLED = takes("--drop-unlabelled", "skip rows with no target")
OUTPUT = takes("-o --output FILE", "write this .csv, .json or .parquet file")
KEEP = one_of(
    column_list("--keep", "copy a column"), takes("--keep-all", "copy every column of the table")
)
HELD_OUT = (
    takes("--target COL", "the column of outcomes (default: the tree's own)"),
    takes("--weight COL", "the column of row weights (default: the tree's own)"),
    takes("--exposure COL", "the column of exposures (default: the tree's own)"),
    takes("--ignore COL", "do without the tree's column of weights", action="append"),
    _DROP_UNLABELLED,
)
ROLES = group(
    "columns",
    takes("--target COL", "the column to predict (default: the last)"),
    takes("--task", "needed if the target could be either", choices=get_args(Task)),
    column_list("--categorical", "treat as categories"),
    takes(
        "--ordered COL=A,B,C",
        "treat as categories in this order, as in size=low,medium,high; one for each column",
        arguments.order,
        action=arguments.ByName,
    ),
    column_list("--ignore", "leave out"),
    column_list("--keep", "keep a suspected id or leak"),
    column_list("--numeric", "read 007 as the number 7"),
    takes("--weight COL", "the column of row weights"),
    takes("--exposure COL", "the years, say, behind each count: predict the rate"),
    _DROP_UNLABELLED,
)
OBJECTIVE = group(
    "objective (default: the error rate, or squared error)",
    one_of(
        takes("--objective", "the loss to minimise", choices=_OBJECTIVES),
        takes(
            "--price TRUTH:SAID=X",
            "what that mistake costs, where others cost 1; repeatable",
            arguments.priced_mistake,
            action="append",
        ),
        takes(
            "--prior LABEL=X",
            "a label's share of the population; repeatable",
            arguments.assignment,
            action="append",
        ),
        takes("--quantile Q", "predict this quantile, such as 0.9", amount),
        takes("--tweedie POWER", "for amounts that are often 0; 1.5 is usual", amount),
        takes(
            "--reward ACTION=COL",
            "each row's gain by that action, in place of a target; one for each action",
            arguments.reward,
            dest="rewards",
            action=arguments.ByName,
        ),
        takes("--event COL", "the target is a time, censored where this has no event"),
    ),
    takes("--event-value CELL", "the cell that means an event (default: 1, true, yes, R's 2)"),
    column_list("--terms", "linear: put only these in the equations"),
)
SMALL_TREES = group(
    "small trees",
    takes("--max-leaves N", "choose a size up to N (search: 32)", at_least(1)),
    takes("--no-teacher", "search: fit the real rows alone"),
    takes("--budget N", "optimal: stop after this many steps", at_least(1)),
)
PRUNING = (
    takes("--alpha A", "the price of a leaf, such as 0.5 or 8/625", amount),
    cost_option("what that price is added to"),
    takes("--confidence X", "prune pessimistically (c45: 0.25)", arguments.confidence),
    takes("--no-prune", "keep the whole tree"),
)
FOLDS = (
    takes("--folds N|COL", "cross-validate in N folds, or by a column", arguments.folds),
    takes("--forward COL", "test later dates on earlier ones, in --folds N (default: 5)"),
)
WITHIN_SE = takes(
    "--within-se X",
    "choose the smallest tree within X standard errors of the best (default: 0)",
    amount,
)
VALIDATION = group(
    "estimating errors",
    *FOLDS,
    takes("--seed N", "how rows are dealt into folds (default: 0)", at_least(0)),
    takes("--validate FILE", "measure errors on this labelled file"),
    takes("--validate-sheet NAME", "the sheet of that file, if it is a workbook"),
    WITHIN_SE,
)
FORMAT = group(
    "file format",
    takes("--missing CELL", "a cell that is missing; repeatable", action="append"),
    takes("--encoding NAME", "such as gb18030 or cp1252 (default: utf-8)"),
    takes("--separator CHAR", "one character, tab or space", arguments.separator),
    takes("--header", "whether the first row names the columns", action=BooleanOptionalAction),
    takes("--sheet NAME", "a workbook's sheet (default: the first with the table)"),
    takes("--decimal MARK", "the decimal mark, a point or a comma", choices=".,"),
    one_of(
        takes("--day-first", "01/02/2024 is in February"),
        takes("--month-first", "01/02/2024 is in January", dest="day_first", const=False),
    ),
    takes("--century YEAR", "two-digit years lie in the 100 years from this", int),
)
