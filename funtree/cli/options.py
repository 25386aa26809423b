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
        takes("--max-depth N", "the greatest depth of the tree", at_least(0)),
        takes("--criterion", "cart: the impurity that splits reduce", choices=get_args(Criterion)),
        takes("--min-split N", "cart: split only nodes of at least N rows", at_least(1)),
        takes(
            "--min-leaf N",
            "cart, search: the fewest rows in a leaf, as a count or as a share such as 1%%",
            arguments.row_count,
        ),
        takes("--min-weight X", "cart: the least total weight or exposure in a leaf", amount),
        takes("--min-impurity X", "cart: split only nodes whose impurity is above X", amount),
        takes(
            "--categories",
            "cart: split categories into two subsets (default), or one against the rest",
            choices=_CATEGORIES,
        ),
        takes(
            "--min-level N",
            "cart: in a column of over 32 categories, pool those with fewer than N rows (default: "
            "5)",
            at_least(1),
        ),
        takes(
            "--monotone COL=up",
            "cart: the prediction must never fall as COL rises; with COL=down, never rise",
            arguments.trends,
            action="extend",
        ),
        takes(
            "--label LABEL",
            "cart: the class whose probability --monotone is about (default: the second)",
        ),
        takes("--threads N", "cart: the number of threads (default: every core)", at_least(1)),
        takes("--score", "id3: how to rank features (default: gain)", choices=SCORES),
        takes("--min-gain X", "id3: make only splits that score at least X", amount),
        takes(
            "--min-cases X",
            "c45: two branches of a split must each get X rows (default: 2)",
            amount,
        ),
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
    "consider all possible rows (default), or only those with categories and missing values like "
    "the training table's",
    choices=get_args(Scope),
)
_DROP_UNLABELLED = takes("--drop-unlabelled", "skip rows with no target")
OUTPUT = takes("-o --output FILE", "write this .csv, .json or .parquet file")
KEEP = one_of(
    column_list("--keep", "copy this column of the table to the output"),
    takes("--keep-all", "copy every column of the table to the output"),
)
HELD_OUT = (
    takes("--target COL", "the column of outcomes (default: the tree's own)"),
    takes("--weight COL", "the column of row weights (default: the tree's own)"),
    takes("--exposure COL", "the column of exposures (default: the tree's own)"),
    takes(
        "--ignore COL",
        "name the tree's column of weights, to count all rows equally",
        action="append",
    ),
    _DROP_UNLABELLED,
)
ROLES = group(
    "columns",
    takes("--target COL", "the column to predict (default: the last)"),
    takes(
        "--task",
        "needed if the target's whole numbers could be classes or amounts",
        choices=get_args(Task),
    ),
    column_list("--categorical", "treat this column as categories"),
    takes(
        "--ordered COL=A,B,C",
        "declare the order of a column's categories, as in size=low,medium,high; repeatable",
        arguments.order,
        action=arguments.ByName,
    ),
    column_list("--ignore", "leave out this column"),
    column_list("--keep", "use this column even if it looks like an id or a copy of the target"),
    column_list("--numeric", "read this column as numbers, in spite of leading zeros as in 007"),
    takes("--weight COL", "the column of sample weights"),
    takes(
        "--exposure COL",
        "the target is a count over this column's amount, such as years: predict the rate",
    ),
    _DROP_UNLABELLED,
)
OBJECTIVE = group(
    "objective (default: the error rate, or squared error)",
    one_of(
        takes(
            "--objective",
            "the loss to minimise; balanced gives each class the same total weight",
            choices=_OBJECTIVES,
        ),
        takes(
            "--price TRUTH:PREDICTED=X",
            "a cell of the cost matrix: yes:no=10 makes a missed yes cost 10, where other "
            "mistakes cost 1; repeatable",
            arguments.priced_mistake,
            action="append",
        ),
        takes(
            "--prior LABEL=X",
            "the share of this class in the population; repeatable",
            arguments.assignment,
            action="append",
        ),
        takes("--quantile Q", "predict this quantile, such as 0.9", amount),
        takes(
            "--tweedie POWER",
            "Tweedie deviance, for amounts that are often 0; 1.5 is usual",
            amount,
        ),
        takes(
            "--reward ACTION=COL",
            "policy trees: COL holds what each row gains by ACTION; give one for each action, and "
            "no target",
            arguments.reward,
            dest="rewards",
            action=arguments.ByName,
        ),
        takes(
            "--event COL",
            "survival trees: the target is a time, and COL says whether the event happened",
        ),
    ),
    takes(
        "--event-value CELL",
        "the cell that means an event (default: 1, true or yes, or 2 if the cells are 1 and 2)",
    ),
    column_list("--terms", "with --objective linear: put only these columns in the equations"),
)
SMALL_TREES = group(
    "small trees",
    takes(
        "--max-leaves N",
        "choose among the best trees of up to N leaves (default for search: 32)",
        at_least(1),
    ),
    takes(
        "--no-teacher", "search: learn from the table alone, and not from an ensemble fitted to it"
    ),
    takes("--budget N", "optimal: stop after N steps, with the best tree so far", at_least(1)),
)
PRUNING = (
    takes(
        "--alpha A", "cost-complexity pruning: charge A for each leaf, such as 0.5 or 8/625", amount
    ),
    cost_option("the cost in cost-complexity pruning"),
    takes(
        "--confidence X",
        "prune pessimistically, as C4.5 does (default for c45: 0.25)",
        arguments.confidence,
    ),
    takes("--no-prune", "keep the whole tree"),
)
FOLDS = (
    takes(
        "--folds N|COL",
        "cross-validate in N folds, or keep together the rows that share a value of COL",
        arguments.folds,
    ),
    takes(
        "--forward COL",
        "train on earlier values of COL and test on later ones, in --folds N (default: 5)",
    ),
)
WITHIN_SE = takes(
    "--within-se X",
    "choose the smallest tree within X standard errors of the best (default: 0)",
    amount,
)
VALIDATION = group(
    "estimating errors",
    *FOLDS,
    takes("--seed N", "the seed of the random folds (default: 0)", at_least(0)),
    takes("--validate FILE", "measure errors on this labelled file, in place of cross-validation"),
    takes("--validate-sheet NAME", "the sheet of that file, if it is a workbook"),
    WITHIN_SE,
)
FORMAT = group(
    "file format",
    takes("--missing CELL", "text that stands for a missing value; repeatable", action="append"),
    takes("--encoding NAME", "such as gb18030 or cp1252 (default: utf-8)"),
    takes("--separator CHAR", "one character, tab or space", arguments.separator),
    takes("--header", "whether the first row names the columns", action=BooleanOptionalAction),
    takes("--sheet NAME", "a workbook's sheet (default: the first with the table)"),
    takes("--decimal MARK", "the decimal mark, a point or a comma", choices=".,"),
    one_of(
        takes("--day-first", "01/02/2024 is in February"),
        takes("--month-first", "01/02/2024 is in January", dest="day_first", const=False),
    ),
    takes("--century YEAR", "two-digit years lie in the 100 years from YEAR", int),
)
