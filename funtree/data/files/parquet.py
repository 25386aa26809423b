"""Parquet files, whose columns have types of their own."""

from typing import Any

import numpy as np
from attrs import evolve

from funtree.data.arrays import as_categories, keeping, spread
from funtree.data.columns import MISSING, Categories
from funtree.data.sources import Table, cells_of, column_of, table_of
from funtree.data.text.column import Style, Text
from funtree.errors import DataError

PARQUET = b"PAR1"


def parquet(data: bytes, style: Style) -> Table:
    """The table in a Parquet file."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        arrow = ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"it is a damaged Parquet file ({str(error).strip()})") from None
    # pandas stores its index last, where the target is looked for, and makes up a name if need be.
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", ())
    kept = [i for i, name in enumerate(arrow.column_names) if not name.startswith("__index_")]
    table = table_of(arrow.select(sorted(kept, key=lambda i: arrow.field(i).name not in index)))
    if not style.missing:
        return table
    return evolve(table, at=lambda i: _without(table.names[i], table.at(i), style))


def _without(name: str, values: Any, style: Style) -> Any:
    """A typed column in which the cells listed as missing are so."""
    cells = cells_of(name, values)
    assert not isinstance(cells, Text)
    column = column_of(name, cells)
    missing, figures = style.missing, style.figures
    found = as_categories(column)
    kept = [
        str(level) not in missing and (found.kind != "number" or level not in figures)
        for level in found.levels
    ]
    if all(kept):
        return values
    if isinstance(column, Categories):
        return keeping(column, kept)
    return spread(column, np.where(keeping(found, kept).missing(), MISSING, np.arange(len(column))))
