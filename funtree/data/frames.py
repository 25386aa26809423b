"""The columns of pandas, Polars and Arrow, without a Python step per cell.

narwhals gives them one face. Each library's own dictionary encoding is several times faster than
anything that they share, so text goes through that.
"""

import warnings
from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from funtree.core.values import category
from funtree.data.columns import (
    EXACT,
    MISSING,
    Categories,
    Column,
    categories,
    from_array,
    from_cells,
    from_codes,
    scalar,
    zoned,
)
from funtree.data.ids import is_unnamed_index
from funtree.errors import DataError, DataWarning


def frame_columns(table: Any) -> tuple[int, list[Any], Callable[[int], Any]] | None:
    """A frame's row count, column names and series by position; `None` for anything else."""
    if (found := _all_columns(table)) is None:
        return None
    rows, names, series = found
    kept = [place for place, name in enumerate(names) if not is_unnamed_index(name)]
    return rows, [names[place] for place in kept], lambda place: series(kept[place])


def _all_columns(table: Any) -> tuple[int, list[Any], Callable[[int], Any]] | None:
    # narwhals would refuse repeated names, even among columns that nobody asks for.
    if nw.dependencies.is_pandas_dataframe(table):
        labels = list(table.columns)
        if table.columns.is_unique and all(type(label) is str for label in labels):
            return len(table), labels, lambda place: table[labels[place]]  # twice as quick
        return len(table), labels, lambda place: table.iloc[:, place]
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(table, arrow.RecordBatchReader):
        table = table.read_all()
    if arrow and isinstance(table, arrow.Table | arrow.RecordBatch):
        return table.num_rows, table.column_names, table.column
    if is_dask_frame(table):
        raise DataError(
            "a Dask DataFrame may not fit in memory: give it to scan(), or call its compute() first"
        )
    frame: Any = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = _collected(frame)
    if not isinstance(frame, nw.DataFrame):
        return None
    names = frame.columns
    return len(frame), names, lambda place: frame.get_column(names[place])


def is_dask_frame(table: object) -> bool:
    """Whether it is a Dask DataFrame. narwhals warns when it is asked."""
    return hasattr(type(table), "to_delayed") and hasattr(table, "columns")


def _collected(frame: Any) -> Any:
    warnings.warn(
        "the whole of this lazy frame is loaded into memory: to be sure that this is meant, "
        "collect it first, or write it to Parquet for scan()",
        DataWarning,
        stacklevel=2,
    )
    return frame.collect()


def as_series(values: object) -> Any:
    """The values as a narwhals series; `None` if they are no library's series."""
    pandas, arrow = nw.dependencies.get_pandas(), nw.dependencies.get_pyarrow()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    elif arrow and isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    series: Any = nw.from_native(values, allow_series=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def is_categorical(values: object) -> bool:
    """Whether the values are a series whose type declares them to be categories."""
    series = as_series(values)
    return series is not None and series.dtype in (nw.Categorical, nw.Enum)


def from_series(name: str, series: Any) -> NDArray[Any] | Column:
    """A narwhals series as an array of numbers, which may be the user's own, or as a column."""
    dtype = series.dtype
    if isinstance(dtype, nw.Float64):
        return np.asarray(series.to_numpy())
    if dtype in (nw.Categorical, nw.Enum):
        native = series.to_native()
        inside_pandas = hasattr(getattr(native, "dtype", None), "pyarrow_dtype")
        return _declared(
            name, as_series(native.array.__arrow_array__()) if inside_pandas else series
        )
    if dtype in (nw.Int128, nw.UInt128):  # numpy has no such type
        return from_cells(name, series.to_list())
    if dtype in (nw.String, nw.Object):
        codes, cells = _encoded(series)
        if all(type(cell) is str for cell in cells):
            return from_codes(name, codes, cells)
    elif dtype == nw.Datetime and dtype.time_zone is not None:
        return zoned(name, series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy())
    elif dtype.is_float() or dtype.is_integer() or dtype in (nw.Datetime, nw.Duration, nw.Boolean):
        array: NDArray[Any] = series.to_numpy()
        rounded = dtype.is_integer() and array.dtype.kind == "f" and (abs(array) >= EXACT).any()
        if array.dtype != object and not rounded:
            return array
    elif dtype == nw.Date and not series.implementation.is_pandas_like():
        return from_array(name, series.to_numpy().astype("M8[D]"))
    return from_cells(name, series.to_list())


def _encoded(series: Any) -> tuple[NDArray[Any], list[Any]]:
    """Codes into the series' distinct cells, or into its declared ones."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        if hasattr(native, "cat"):
            return native.cat.codes.to_numpy(), native.cat.categories.tolist()
        try:
            codes, distinct = native.factorize()
        except TypeError:  # an unhashable cell
            return np.arange(len(native)), native.tolist()
        return codes, distinct.tolist()
    if series.implementation.is_pyarrow():
        chunks = native if hasattr(native.type, "index_type") else native.dictionary_encode()
        if not chunks.num_chunks:  # which older versions of Arrow cannot combine
            return np.empty(0, np.int32), []
        encoded = chunks.unify_dictionaries().combine_chunks()
        codes = encoded.indices.cast("int32").fill_null(MISSING).to_numpy()
        return codes, encoded.dictionary.to_pylist()
    if series.dtype == nw.Object:
        return np.arange(len(native)), native.to_list()
    if series.dtype != nw.Enum:
        text = series.cast(nw.String)
        series = text.cast(nw.Enum(text.unique().drop_nulls().to_list()))
    physical = as_series(series.to_native().to_physical()).cast(nw.Int32)
    return physical.fill_null(MISSING).to_numpy(), list(series.dtype.categories)


def _declared(name: str, series: Any) -> Categories:
    # Before 1.32, Polars calls a Categorical ordered by whichever value it happened to meet first.
    polars = series.implementation.is_polars()
    ordered = series.dtype == nw.Enum if polars else nw.is_ordered_categorical(series)
    if ordered and series.implementation.is_pyarrow():
        series = as_series(_in_one_order(name, series.to_native()))
    codes, cells = _encoded(series)
    # pandas.cut names its bins with intervals, which a tree holds as text.
    cells = [str(cell) if hasattr(cell, "closed_right") else cell for cell in cells]
    from_cells(name, cells)  # refuses a mixture of kinds
    levels = [category(scalar(name, cell)) for cell in cells]
    if ordered and None not in levels:
        return Categories(name, codes.astype(np.int32), tuple(levels), ordered=True)
    return categories(name, codes, levels)


def _in_one_order(name: str, chunked: Any) -> Any:
    """Ordered Arrow chunks, led by their fullest dictionary, whose order Arrow then keeps."""
    if chunked.num_chunks < 2:
        return chunked
    fullest = max(chunked.chunks, key=lambda chunk: len(chunk.dictionary))
    order = fullest.dictionary.to_pylist()
    for chunk in chunked.chunks:
        remaining = iter(order)
        if not all(level in remaining for level in chunk.dictionary.to_pylist()):
            raise DataError(
                f"column {name!r} is ordered, but its chunks declare different orders: "
                "give them one dictionary",
                column=name,
            )
    return nw.dependencies.get_pyarrow().chunked_array([fullest[:0], *chunked.chunks])
