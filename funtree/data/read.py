"""Files as Datasets, and as rows for a tree that has been grown."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeAlias

from attrs import evolve, frozen

from funtree.core.nodes import Tree
from funtree.core.stats import Counts
from funtree.data.dataset import Names, announced, assemble, resolve, resolve_all
from funtree.data.dates import is_moment
from funtree.data.delimited import delimited
from funtree.data.files import (
    PARQUET,
    WORKBOOK,
    File,
    content,
    decoded,
    file_name,
    parquet,
    spelt,
    worksheet,
)
from funtree.data.grid import Grid, for_growing, has_header, occupied_columns, tabled, top_row
from funtree.data.model import Dataset, Task
from funtree.data.needs import Need, cell_for, needs
from funtree.data.numerals import is_number
from funtree.data.rows import absent_columns, columns_for
from funtree.data.sources import Table, cells_of, column_of, unnamed
from funtree.data.text import Style, Text, as_written
from funtree.errors import DataError
from funtree.stage import stage

Missing: TypeAlias = str | float | Iterable[str | float]

_WHOLE_LINES = "\x1f"  # a separator that occurs in no text


@stage
def read(
    path: File,
    /,
    *,
    target: Any = None,
    task: Task | None = None,
    categorical: Names = (),
    ignore: Names = (),
    weight: Any = None,
    drop_unlabelled: bool = False,
    missing: Missing = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Dataset:
    """A CSV, TSV, space-separated, Parquet or xlsx file, perhaps gzipped, as a Dataset.

    `path` is a local file's name, an open binary file, or "-" for standard input. The first six
    options are those of `dataset`. `missing` lists cells that are missing in every column. The
    others settle what the file leaves open, and errors name them when they are needed.
    """
    form = _Form(missing, encoding, separator, header, sheet, decimal, day_first)
    with _naming(path):
        found = form.open(path)
        table = found if isinstance(found, Table) else for_growing(found, header, form.style)
        data = assemble(table, target, task, categorical, ignore, weight, drop_unlabelled)
    return announced(data)


def read_rows(path: File, needs: Mapping[str, Need], /, **options: Any) -> Table:
    """A file as rows to predict, for a tree with these needs. A row of empty cells is kept.

    The options are those that `read` has beyond `dataset`.
    """
    form = _Form(**options)
    with _naming(path):
        found = form.open(path, alone=list(needs))
        if not isinstance(found, Table):
            grid = occupied_columns(found)
            found = tabled(grid, form.has_header(grid, needs), form.style)
        return _checked(found, needs)


def read_for(
    path: File,
    tree: Tree,
    /,
    *,
    target: str | None = None,
    ignore: Names = (),
    weight: str | None = None,
    drop_unlabelled: bool = False,
    **options: Any,
) -> Dataset:
    """A labelled file as held-out data: the tree's features alone, as the tree knows them.

    The other options are those of `read_rows`.
    """
    wanted, form = needs(tree), _Form(**options)
    with _naming(path):
        table = form.open(path)
        if not isinstance(table, Table):
            table = for_growing(table, form.has_header(occupied_columns(table), wanted), form.style)
        table = _checked(table, wanted)
        weight = None if weight is None else resolve("weight", weight, table.names)
        taken = {weight, *resolve_all("ignore", ignore, table.names)}
        last = next((name for name in reversed(table.names) if name not in taken), None)
        target = resolve("target", last if target is None else target, table.names)
        if target in wanted:
            raise DataError(f"column {target!r} is a feature of the tree: name the target=")
        columns: dict[str, Any] = columns_for(table, wanted)[1]
        columns |= {name: table.source(name) for name in (weight, target) if name is not None}
        labels = tree.stats.labels if isinstance(tree.stats, Counts) else ()
        if labels and isinstance(labels[0], str) and isinstance(columns[target], Text):
            columns[target] = as_written(columns[target])
        task: Task = "classification" if labels else "regression"
        nominal = [name for name, need in wanted.items() if need.categories and not need.ordered]
        return assemble(columns, target, task, nominal, (), weight, drop_unlabelled)


def raw_cells(rows: Table) -> list[list[str]]:
    """The columns of `read_rows`, in the order of `rows.names`, as the text that the file held."""
    return [_raw(name, rows.at(i)) for i, name in enumerate(rows.names)]


@contextmanager
def _naming(path: File) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{file_name(path)}: {error}") from error.__cause__


@frozen
class _Form:
    """What the caller says about a file."""

    missing: Missing = ()
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None

    def __attrs_post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        for name, value in ("day_first", self.day_first), ("header", self.header):
            if not isinstance(value, bool | None):
                raise ValueError(f"{name} must be True, False or None, not {value!r}")
        if (mark := self.separator) is not None and (len(mark) != 1 or mark in '"\r\n'):
            raise ValueError(f"separator must be one character, such as ';' or a tab, not {mark!r}")

    @cached_property
    def style(self) -> Style:
        cells = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        return Style(frozenset(str(c).strip() for c in cells or ()), self.decimal, self.day_first)

    def open(self, path: File, alone: list[str] | None = None) -> Table | Grid:
        """The file's cells. A first line that is the one name in `alone` heads a single column."""
        data = content(path)
        if data.startswith(WORKBOOK):
            return worksheet(data, self.sheet, self.style)
        if self.sheet is not None:
            raise DataError("sheet= is for workbooks, and this is not one")
        if data.startswith(PARQUET) and b"\0" in data:
            return parquet(data, self.style)
        text = decoded(data, self.encoding)
        single = alone == [text[: text.find("\n")].strip().strip('"')]
        return delimited(text, self.separator or (_WHOLE_LINES if single else None))

    def has_header(self, grid: Grid, needs: Mapping[str, Need]) -> bool:
        """Whether the first row is a header. A few rows cannot show it, but the tree can."""
        if self.header is not None:
            return self.header
        top = top_row(grid)
        cells = dict(zip(unnamed(len(top)), top, strict=True))
        if needs.keys() - cells.keys() or (needs and set(needs) <= set(top)):
            return True
        fitting = needs and all(_fits(need, cells[name]) for name, need in needs.items())
        return not fitting and has_header(grid)


def _fits(need: Need, word: str) -> bool:
    if need.kind in ("text", None):
        return not word or word in need.categories or is_number(word)
    try:
        cell_for(need, word)
    except DataError:
        return is_number(word) or is_moment(word)
    return True


def _checked(table: Table, needs: Mapping[str, Need]) -> Table:
    """The table, provided that it has every feature. A file's names have lost their spaces."""
    spaced = {name.strip(): name for name in needs} | {name: name for name in needs}
    names = tuple(spaced.get(name, name) for name in table.names)
    if absent := [name for name in needs if name not in names]:
        raise absent_columns(absent, names)
    return evolve(table, names=names)


def _raw(name: str, values: Any) -> list[str]:
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        return list(map(cells.words.__getitem__, cells.codes.tolist()))
    return list(map(spelt, column_of(name, cells).cells()))
