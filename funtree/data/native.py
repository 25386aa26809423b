"""A Dataset's columns as a frame again, with the types that they came with.

Other libraries' models are particular: LightGBM wants the same columns to be of pandas' `category`
type, and scikit-learn's encoders tell `None` from NaN. So a Dataset keeps these few facts.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.data.columns import Categories, Column, Numbers, Ranks, as_array, as_categories

_SERIES = {"pandas": "Series", "polars": "Series", "pyarrow": "ChunkedArray"}


class NativeType(NamedTuple):
    """How pandas, Polars or Arrow held a feature."""

    feature: str
    library: str
    label: Any  # pandas' name for it, which need not be text
    dtype: Any
    missing: Any = None  # its first missing cell, as it was


def native_types(features: Sequence[Column], sources: Mapping[str, Any]) -> tuple[NativeType, ...]:
    """Those of the features, if they all came from series of one library."""
    found: list[NativeType] = []
    for column in features:
        own = _native_type(column, sources[column.name])
        if own is None or (found and own.library != found[0].library):
            return ()
        found.append(own)
    return tuple(found)


def _native_type(column: Column, source: Any) -> NativeType | None:
    name, series = column.name, source.to_native() if hasattr(source, "to_native") else source
    if (library := _library_of(series)) is None:
        return None
    if library == "pyarrow":
        return NativeType(name, library, name, series.type)
    cells, gaps = getattr(series, "array", series), column.missing()
    label = series.name if name in (str(series.name), f"x{series.name}") else name
    missing = cells[int(gaps.argmax())] if gaps.any() else None
    return NativeType(name, library, label, series.dtype, missing)


def _library_of(series: object) -> str | None:
    classes = {name: getattr(sys.modules.get(name), each, ()) for name, each in _SERIES.items()}
    return next((name for name, each in classes.items() if isinstance(series, each)), None)


def as_frame(columns: Sequence[Column], types: Sequence[NativeType], *, named: bool = True) -> Any:
    """A new frame of these columns, which shares nothing with them.

    Without `types` it is of pandas, or of Arrow if that is not installed. Columns of a table that
    was not `named` become an array.

    >>> frame = as_frame([Numbers("age", np.array([30.0, 41.0]))], ())
    >>> frame["age"].tolist()
    [30, 41]
    """
    by_name = {each.feature: each for each in types}
    if not types and not named:
        return np.column_stack([as_array(column) for column in columns])
    library = types[0].library if types else "pandas" if find_spec("pandas") else "pyarrow"
    module: Any = import_module(library)
    make = {"pandas": _pandas_series, "polars": _polars_series, "pyarrow": _arrow_array}[library]
    series = {}
    for column in columns:
        native = by_name.get(column.name, NativeType(column.name, library, column.name, None))
        series[native.label] = make(module, column, native)
    return module.table(series) if library == "pyarrow" else module.DataFrame(series)


def _cells(column: Column, missing: Any = None) -> NDArray[Any]:
    """A new array of floats, instants or durations; or else of objects, with this for a gap."""
    if isinstance(column, Numbers):
        return column.values.copy()
    if isinstance(column, Ranks) and column.levels.dtype.kind in "Mm":
        return np.append(column.levels, np.array("NaT", column.levels.dtype))[column.codes]
    return np.array([*column.levels, missing], object)[column.codes]


def _pandas_series(pandas: Any, column: Column, native: NativeType) -> Any:
    dtype = _usual_type(pandas, column) if native.dtype is None else native.dtype
    if pandas.api.types.is_object_dtype(dtype):
        return pandas.Series(_cells(as_categories(column), native.missing), dtype=object)
    cells = _cells(column, native.missing)
    if isinstance(bins := getattr(dtype, "categories", None), pandas.IntervalIndex):
        cells = pandas.Series(cells).map(dict(zip(map(str, bins), bins, strict=True)))
    return pandas.Series(cells, dtype=dtype)


def _usual_type(pandas: Any, column: Column) -> Any:
    """What `read_csv` gives, but `category` for categories, which most models accept."""
    is_complete = not column.missing().any()
    if isinstance(column, Categories):
        is_mask = column.kind == "boolean" and is_complete
        return bool if is_mask else pandas.CategoricalDtype(column.levels, column.ordered)
    if isinstance(column, Numbers):
        values = column.values
        return np.int64 if ((abs(values) < 2**53) & (values.round() == values)).all() else float
    return None


def _polars_series(polars: Any, column: Column, native: NativeType) -> Any:
    cells = _cells(column, native.missing)
    if cells.dtype == object:
        return polars.Series(cells.tolist(), dtype=native.dtype, strict=False)
    return polars.Series(cells, nan_to_null=native.missing is None).cast(native.dtype)


def _arrow_array(arrow: Any, column: Column, native: NativeType) -> Any:
    array = arrow.array(_cells(column), from_pandas=True)
    if native.dtype is None:
        return array
    return (array.dictionary_encode() if hasattr(native.dtype, "index_type") else array).cast(
        native.dtype
    )
