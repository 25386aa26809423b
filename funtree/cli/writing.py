"""Batches of predictions as CSV, JSON or Parquet, on standard output or in a file.

They are held back in a nameless file until the last one is done, so that a late error or Ctrl-C
leaves no half result. CSV is made safe for a spreadsheet, and the other two keep every text.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from functools import lru_cache
from io import TextIOWrapper
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal, TypeAlias

from toolz import partition_all, peek

from funtree.cli.arguments import Arguments
from funtree.cli.output import print_records, write_file
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.data.text import cell_text
from funtree.errors import option, warn
from funtree.infer.covering import set_text
from funtree.large.engines import no_room
from funtree.large.predicting import BATCH
from funtree.support.figures import counted

Columns: TypeAlias = dict[str, list[Value]]
Form: TypeAlias = Literal["csv", "json", "parquet"]

_FORMS: Mapping[str, Form] = {
    **dict.fromkeys(["", ".csv", ".txt"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".json": "json",
}
_LINES_AT_ONCE = 10_000
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r" *[+-](?:[.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?)? *")
# In some locales an unquoted semicolon or tab would start a new cell, and perhaps a formula.
_NEEDS_QUOTES = re.compile(r'^$|[",;\t\r\n]')


def form_of(args: Arguments) -> Form:
    """The form that `--json` or the ending of `--output` asks for."""
    form = _FORMS.get(Path(args.output or "").suffix.lower())
    if form is None:
        raise ValueError(f"--output {args.output} must end in .csv, .json or .parquet")
    if form == "parquet":
        args.refuse(["json"], "cannot be combined with --output of a Parquet file")
    return "json" if args.json else form


@contextmanager
def held_back(name: str | None) -> Iterator[IO[bytes]]:
    """A nameless file, which goes to the named one or to standard output if the block succeeds."""
    with SpooledTemporaryFile(BATCH) as held:
        try:
            yield held
            held.seek(0)
        except OSError as error:
            with suppress(OSError):  # closing tries to write again
                held.close()
            raise no_room(error, "the predictions") from None
        if name is not None:
            write_file(name, held)
            return
        with TextIOWrapper(held, "utf-8", newline="") as text:
            while piece := text.read(1 << 16):
                print(piece, end="")


def write_text(batches: Iterable[Columns], file: IO[bytes], form: Form) -> None:
    """Write CSV or JSON, in UTF-8."""
    text = TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
    try:
        with redirect_stdout(text):
            (_print_json if form == "json" else _print_csv)(batches)
    finally:
        text.detach()  # or it would close the file


def prediction_type(root: Stats) -> Any:
    """The type in Parquet of what a tree predicts, whichever of its labels a batch may hold."""
    import pyarrow as pa

    return pa.float64() if root.task == "regression" else pa.array(root.labels).type


def write_parquet(batches: Iterable[Columns], file: IO[bytes], types: Mapping[str, Any]) -> None:
    """Write a row group for each batch. A list of cells is text, unless `types` has its name."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def column(name: str, cells: Any) -> Any:
        return pa.array(cells, types.get(name, pa.string())) if isinstance(cells, list) else cells

    first, tables = peek(
        pa.table({name: column(name, cells) for name, cells in batch.items()}) for batch in batches
    )
    with ParquetWriter(file, first.schema) as writer:
        for table in tables:
            writer.write_table(table)


def _print_json(batches: Iterable[Columns]) -> None:
    print_records(
        dict(zip(batch, cells, strict=True))
        for batch in batches
        for cells in zip(*batch.values(), strict=True)
    )


def _print_csv(batches: Iterable[Columns]) -> None:
    changed = 0
    for number, batch in enumerate(batches):
        if not number:
            changed += _print_rows({name: [name] for name in batch})
        changed += _print_rows(batch)
    if changed:
        warn(
            f"an apostrophe was put before {counted(changed, 'cell')} that a spreadsheet would run "
            "as a formula: "
            + option("output", "FILE.parquet")
            + " and "
            + option("json")
            + " keep every text as it is"
        )


def _print_rows(batch: Columns) -> int:
    """Print rows of CSV, and count the cells that were given an apostrophe."""
    formulas: set[Value] = set()

    @lru_cache(maxsize=None, typed=True)  # a tree has few answers
    def cell(value: Value) -> str:
        if value is None:  # unlike empty text, which is quoted
            return ""
        text = set_text(value) if type(value) is tuple else cell_text(value)
        if _is_formula(text):
            formulas.add(value)
            text = "'" + text
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    rows = zip(*(map(cell, cells) for cells in batch.values()), strict=True)
    for lines in partition_all(_LINES_AT_ONCE, map(",".join, rows)):
        print("\n".join(lines))
    return (
        sum(sum(map(formulas.__contains__, cells)) for cells in batch.values()) if formulas else 0
    )


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this text. It runs no number and no lone sign.

    >>> list(filter(_is_formula, ["=1+1", "-2+3", "-2.5", "+", "a, b"]))
    ['=1+1', '-2+3']
    """
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)
