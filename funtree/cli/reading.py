"""Tables and trees from files or standard input, with every option of `read`.

An input is read into memory once, since a pipe can be read no more often than that.
"""

import re
import sys
import warnings
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any, get_args

from attrs import frozen
from toolz import unique

from funtree.cli.options import add_objective, given, objective_meant, task_meant
from funtree.cli.output import note, working
from funtree.core.model import Model
from funtree.core.schema import Schema, Task
from funtree.data.columns import Categories
from funtree.data.dataset import Dataset
from funtree.data.files.opening import content, file_name, is_many
from funtree.data.read import read, read_for, read_rows
from funtree.errors import DataError, DataWarning, message_of, naming
from funtree.export.tree_file import model_in

ROLES = ("target", "task", "categorical", "ignore", "keep", "numeric", "weight", "drop_unlabelled")
FORMAT = ("missing", "encoding", "separator", "header", "sheet", "decimal", "day_first")

TABLE_HELP = (
    "a CSV, TSV, ARFF, Parquet or xlsx file, a folder of Parquet files, or - for standard input"
)
TREE_HELP = "a tree that fit saved, or - for standard input"

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


@frozen
class Input:
    """A file's bytes, and what to call it. A folder or pattern has only its name."""

    name: str
    data: bytes

    @property
    def is_tree(self) -> bool:
        """Whether it is meant as a tree, even a damaged one."""
        return self.name.lower().endswith(".json") or bool(_JSON_OBJECT.match(self.data))

    def file(self) -> BytesIO | str:
        if is_many(self.name):
            return self.name
        file = BytesIO(self.data)
        file.name = self.name
        return file


def add_roles(parser: ArgumentParser) -> None:
    """The options that say what each column is for, and what a tree is to minimise."""
    add = parser.add_argument_group("columns").add_argument
    several = "; repeat it, or write A,B"
    add("--target", metavar="COL", help="the column to predict (default: the last)")
    add("--task", choices=get_args(Task), help="needed if the target could be either")
    add("--categorical", action="append", metavar="COL", help=f"treat as categories{several}")
    add("--ignore", action="append", metavar="COL", help=f"leave out{several}")
    add("--keep", action="append", metavar="COL", help=f"keep what looks like an id{several}")
    add("--numeric", action="append", metavar="COL", help=f"read 007 as the number 7{several}")
    add("--weight", metavar="COL", help="the column of row weights")
    add("--drop-unlabelled", action="store_const", const=True, help="skip rows with no target")
    add_objective(parser)


def add_format(parser: ArgumentParser) -> None:
    """The options that say how a file is written."""
    group = parser.add_argument_group("file format")
    add = group.add_argument
    add("--missing", action="append", metavar="CELL", help="a cell that is missing; repeatable")
    add("--encoding", metavar="NAME", help="such as gb18030 or cp1252 (default: utf-8)")
    add("--separator", type=_separator, metavar="CHAR", help="one character, tab or space")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first with the table)")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark, a point or a comma")
    order = group.add_mutually_exclusive_group().add_argument
    dates: dict[str, Any] = {"action": "store_const", "dest": "day_first"}
    order("--day-first", **dates, const=True, help="01/02/2024 is in February")
    order("--month-first", **dates, const=False, help="01/02/2024 is in January")


def opened(*paths: str) -> list[Input]:
    """The content of each file, of which one may be standard input."""
    if paths.count("-") > 1:
        raise ValueError("only one of the inputs can be standard input (-)")
    return list(map(_opened, paths))


def model_of(source: Input) -> Model:
    """The saved tree, with what it knows of its table."""
    with working("loading the tree"):
        return model_in(source.data, source.name)


def table_in(source: Input, args: Namespace) -> Dataset:
    """The table to learn from, once its notes have been told."""
    if _JSON_OBJECT.match(source.data):
        raise DataError(f"{source.name} holds JSON, where a table is expected")
    file_format(args)
    with noting(), working("reading the table"):
        return read_table(source, args)


def read_table(source: Input, args: Namespace) -> Dataset:
    """The table to learn from. Its notes are warnings."""
    options = given(args, (*ROLES, *FORMAT))
    lists = given(args, ("categorical", "ignore", "keep", "numeric"))
    if any("," in item for items in lists.values() for item in items):
        names = read_rows(source.file(), Schema(), **given(args, FORMAT)).names
        options |= {option: columns(items, names) for option, items in lists.items()}
    options.setdefault("task", task_meant(args))
    return under_objective(read(source.file(), **options), args)


def under_objective(data: Dataset, args: Namespace) -> Dataset:
    """The table under the objective that the options name, if they name one."""
    labels = data.target.levels if isinstance(data.target, Categories) else ()
    return data.with_objective(objective_meant(args, labels))


def held_out_in(source: Input, model: Model, args: Namespace) -> Dataset:
    """The labelled rows of `--validate`, read as the model knows its columns."""
    options = given(args, ("target", "weight", "drop_unlabelled", *FORMAT))
    return read_for(source.file(), model, **options | {"sheet": args.validate_sheet})


@contextmanager
def noting() -> Iterator[None]:
    """Tell what the library warns of in a table as notes, each once, when the work is done."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        yield
    said = (each.message for each in caught if isinstance(each.message, DataWarning))
    for message in unique(map(message_of, said)):
        note(message)


def file_format(args: Namespace) -> dict[str, Any]:
    """The keyword arguments that say how a file is written."""
    for cell in args.missing or ():
        if "," in cell:
            note(f"--missing {cell!r} names one cell: repeat the option to name several")
    return given(args, FORMAT)


def columns(items: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that some options list. Commas part them, except in a column's own name.

    >>> columns(["a,b", "size, cm"], ["a", "b", "Size, cm"])
    ['a', 'b', 'size, cm']
    """
    known = {name.casefold() for name in names}
    return [
        name
        for item in items
        for name in ([item] if item.strip().casefold() in known else item.split(","))
    ]


def _opened(path: str) -> Input:
    with naming(file_name(path)):
        if path == "-" and sys.stdin is None:
            raise DataError("it is closed")
        return Input(file_name(path), b"" if is_many(path) else content(path))


def _separator(text: str) -> str:
    return _SEPARATORS.get(text, text)
