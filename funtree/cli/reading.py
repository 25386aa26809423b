"""Trees and tables from files or standard input, with every option of `read`.

An input is read into memory once, since a pipe can be read no more often than that. A table that
is `scanned` stays where it is.
"""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from typing import Any, TypeAlias

from attrs import frozen
from toolz import unique

import funtree as ft
from funtree.cli.arguments import Arguments, flag
from funtree.cli.output import note, print_progress, working
from funtree.data.columns import Categories
from funtree.data.dataset import check_stored_objective
from funtree.data.opening import content, file_name, is_many
from funtree.data.sources import listed, resolve
from funtree.errors import message_of, missing_extra, naming
from funtree.export.tree_file import model_in

AnyTable: TypeAlias = ft.Dataset | ft.Scan

FORMAT = ("missing", "encoding", "separator", "header", "sheet", "decimal", "day_first", "century")
# The roles that held-out rows have too.
LABELLING = ("target", "weight", "exposure", "rewards", "drop_unlabelled")
ROLES = (*LABELLING, "task", "categorical", "ordered", "ignore", "keep", "numeric")
SCANNING = ("memory", "scheduler")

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


def opened(*paths: str) -> list[Input]:
    """The content of each file, of which one may be standard input."""
    check_one_pipe(*paths)
    return list(map(_opened, paths))


def check_one_pipe(*paths: str | None) -> None:
    """Refuse to read standard input twice."""
    if paths.count("-") > 1:
        raise ValueError("only one of the inputs can be standard input (-)")


def _opened(path: str) -> Input:
    with naming(file_name(path)):
        if path == "-" and sys.stdin is None:
            raise ft.DataError("it is closed")
        return Input(file_name(path), b"" if is_many(path) else content(path))


def model_of(source: Input) -> ft.Model:
    """The saved tree, with what it knows of its table."""
    with noting(), working("loading the tree"):
        return model_in(source.data, source.name)


def table_in(source: Input, args: Arguments) -> ft.Dataset:
    """The table to learn from, once its notes have been printed."""
    import pyarrow as pa

    if _JSON_OBJECT.match(source.data):
        raise ft.DataError(f"{source.name} holds JSON, where a table is expected")
    file_format(args)
    with noting(), working("reading the table"):
        try:
            table = read_table(source, args)
        except ft.DataError as error:
            _check_fold_column(source, args, error.column)
            raise
    pa.default_memory_pool().release_unused()  # Arrow would keep the room that reading took
    return table


def _check_fold_column(source: Input, args: Arguments, culprit: str | None) -> None:
    """Such a column is read as one to keep. If it is not there, name the option that was typed."""
    for role, name in args.given("forward", "folds").items():
        if name == culprit:
            with naming(source.name):
                resolve(role, name, _header(source, args))


def _header(source: Input, args: Arguments) -> Sequence[str]:
    return ft.read_rows(source.file(), ft.Schema(), **args.given(*FORMAT)).names


def read_table(source: Input, args: Arguments) -> ft.Dataset:
    """The table to learn from. Its notes are warnings."""
    options = args.given(*FORMAT)
    roles = _roles(args, lambda: _header(source, args))
    if any("," in item for item in args.given("terms").get("terms", ())):
        args = args.replace(terms=split_columns(args.terms, _header(source, args)))
    if roles["task"] == "regression":  # so the objective names no labels, and need not wait
        return ft.read(source.file(), objective=args.objective_for(()), **roles, **options)
    return under_objective(ft.read(source.file(), **roles, **options), args)


def _roles(args: Arguments, header: Callable[[], Sequence[str]]) -> dict[str, Any]:
    """What each column is for. The `header` is read only if a list of columns has a comma."""
    if "," in (args.target or "") and len(targets := split_columns([args.target], header())) > 1:
        raise ValueError(f"a tree has one target: name one of {listed(targets)} in each run")
    lists = args.given("categorical", "ignore", "keep", "numeric")
    if any("," in item for items in lists.values() for item in items):
        names = header()
        lists = {role: split_columns(items, names) for role, items in lists.items()}
    return {"task": args.implied_task} | args.given(*ROLES) | lists


def split_columns(items: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that some options list. Commas separate them, except in a column's own name.

    >>> split_columns(["a,b", "size, cm"], ["a", "b", "Size, cm"])
    ['a', 'b', 'size, cm']
    """
    known = {name.casefold() for name in names}
    return [
        name
        for item in items
        for name in ([item] if item.strip().casefold() in known else item.split(","))
    ]


def under_objective(data: ft.Dataset, args: Arguments) -> ft.Dataset:
    """The table under the objective that the options name, if they name one."""
    labels = data.target.levels if isinstance(data.target, Categories) else ()
    objective = args.objective_for(labels)
    return data if objective is None else data.with_objective(objective)


def file_format(args: Arguments) -> dict[str, Any]:
    """The keyword arguments that say how a file is written."""
    for cell in args.missing or ():
        if "," in cell:
            note(f"--missing {cell!r} names one cell: repeat the option to name several")
    return args.given(*FORMAT)


@contextmanager
def noting() -> Iterator[None]:
    """Print what the library warns of in a table as notes, each once, when the work is done."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ft.DataWarning)
        yield
    notes = (each.message for each in caught if isinstance(each.message, ft.DataWarning))
    for message in unique(map(message_of, notes)):
        note(message)


@contextmanager
def scanned(args: Arguments) -> Iterator[ft.Scan]:
    """The table, left on disk or on a cluster. In the block, a terminal is shown each level."""
    from funtree.large.growing import reporting

    reason = f"cannot be combined with {flag(next(iter(args.given(*SCANNING))))}"
    args.refuse([*FORMAT, "numeric", "exposure", "confidence", "monotone", "max_leaves"], reason)
    if args.learner not in (None, "cart"):
        raise ValueError(f"--learner {args.learner} needs the rows in memory, so it {reason}")
    args.refuse(["forward", "rewards"], reason)
    if isinstance(args.folds, str):
        raise ValueError(f"--folds with a column {reason}")
    with ExitStack() as stack:
        client = stack.enter_context(_client(args.scheduler)) if args.scheduler else None
        with noting(), working("scanning the table"):
            data = _scan(args, client)
        stack.enter_context(reporting(print_progress))
        yield data


def _scan(args: Arguments, client: Any) -> ft.Scan:
    from funtree.data.parquet import parts_in  # which loads Arrow

    roles = _roles(args, lambda: parts_in(args.file)[0].schema.names)
    if roles["task"] == "regression":
        check_stored_objective(args.objective_for(()))  # before the table is scanned in vain
    data = ft.scan(args.file, executor=client, **roles, **args.given("memory"))
    return data.with_objective(args.objective_for(data.labels))


def _client(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        get_address_host_port(address)  # a Client would wait a minute, and then print a traceback
    except (ValueError, NotImplementedError):
        raise ValueError(f"--scheduler must be like tcp://HOST:8786, not {address!r}") from None
    try:
        return Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {address}") from None
