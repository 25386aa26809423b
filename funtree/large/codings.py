"""Cells as keys: 64-bit integers that are equal, and in order, as the cells are in every part."""

from functools import cached_property
from typing import Any, TypeAlias, final

import numpy as np
import pyarrow as pa
from attrs import field, frozen

from funtree.core.values import Value
from funtree.data.arrays import EXACT
from funtree.data.columns import (
    MISSING,
    Categories,
    Column,
    Numbers,
    Ranks,
    as_categories,
    ranked,
    spread,
    tidied,
)
from funtree.data.parsing import to_numpy
from funtree.data.sources import cells_of, column_of
from funtree.data.text import Text
from funtree.errors import DataError, option
from funtree.kernels.tally import Ints
from funtree.large.kernels import GAP as GAP

TOP = 2**63 - 1  # the greatest key


def is_measure(arrow_type: Any) -> bool:
    """Whether cells of this type are numbers, dates, times or durations."""
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal
    return any(fits(arrow_type) for fits in kinds)


def understood(name: str, cells: Any) -> Column:
    """Arrow's cells as `read` would hold them."""
    typed = cells_of(name, cells)
    assert not isinstance(typed, Text)
    return tidied(column_of(name, typed))


@final
@frozen
class FloatCoding:
    """A float's bits, with those of a negative one reversed."""

    name: str

    def keys(self, cells: Any) -> Ints:
        if pa.types.is_floating(cells.type) and not cells.null_count:
            values = to_numpy(cells).astype(np.float64, copy=False)
        elif isinstance(column := understood(self.name, cells), Numbers):
            values = column.values
        else:
            raise _too_large(self.name)
        keys = _mirrored((values + 0.0).view(np.int64))  # -0.0 becomes 0.0
        keys[np.isnan(values)] = GAP
        return keys

    def column(self, keys: Ints) -> Column:
        return Numbers(self.name, _mirrored(keys).view(np.float64))  # GAP becomes a NaN


@final
@frozen
class IntegerCoding:
    """Whole numbers, or the units that a date, time or duration counts.

    Numbers are `huge` if the table has any that a float would round.
    """

    name: str
    type: Any
    huge: bool = False

    def keys(self, cells: Any) -> Ints:
        counts = cells.cast(self._counter)
        keys = to_numpy(counts.fill_null(0) if cells.null_count else counts).astype(np.int64)
        keys -= self._origin
        if (keys == GAP).any():
            raise _too_large(self.name)
        if cells.null_count:
            keys[to_numpy(cells.is_null())] = GAP
        return keys

    def column(self, keys: Ints) -> Column:
        gaps = keys == GAP
        counts = (keys + self._origin).astype(str(self._counter))
        if not pa.types.is_integer(self.type):
            return understood(self.name, pa.array(counts, mask=gaps).cast(self.type))
        if not self.huge:
            return Numbers(self.name, np.where(gaps, np.nan, counts))
        known = Ranks(self.name, *ranked(counts[~gaps]))
        return spread(known, np.where(gaps, MISSING, np.cumsum(~gaps) - 1))

    def is_huge(self, ends: Ints) -> bool:
        """Whether a float could round a number between these keys."""
        return any(abs(key + self._origin) > EXACT for key in ends.tolist())

    @property
    def _counter(self) -> Any:
        if pa.types.is_integer(self.type):
            return self.type
        return pa.int32() if self.type.bit_width == 32 else pa.int64()

    @property
    def _origin(self) -> int:
        return TOP if self.type == pa.uint64() else 0


@final
@frozen
class CategoryCoding:
    """Each category's place among the levels of the whole table."""

    name: str
    levels: tuple[Value, ...] = field(repr=False)
    ordered: bool = False

    def keys(self, cells: Any) -> Ints:
        return self.coded(understood(self.name, cells))

    def coded(self, column: Column) -> Ints:
        """The keys of a column that has levels of its own."""
        own = as_categories(column)
        if not self._places.keys() >= set(own.levels):
            raise DataError(f"column {self.name!r} changed while it was being read")
        return np.array([*map(self._places.__getitem__, own.levels), GAP])[own.codes]

    def column(self, keys: Ints) -> Categories:
        codes = np.maximum(keys, MISSING).astype(np.int32)
        return Categories(self.name, codes, self.levels, self.ordered)

    @cached_property
    def _places(self) -> dict[Value, int]:
        return {level: place for place, level in enumerate(self.levels)}


Coding: TypeAlias = FloatCoding | IntegerCoding | CategoryCoding


def measure_for(name: str, arrow_type: Any) -> FloatCoding | IntegerCoding:
    """The coding of a type that `is_measure`."""
    real = pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type)
    return FloatCoding(name) if real else IntegerCoding(name, arrow_type)


def is_unordered(coding: Coding) -> bool:
    """Whether a column is split into subsets, and not at a threshold."""
    return isinstance(coding, CategoryCoding) and not coding.ordered


def _mirrored(bits: Ints) -> Ints:
    return bits ^ (bits >> 63 & TOP)


def _too_large(name: str) -> DataError:
    return DataError(
        f"column {name!r} holds a number too large for a scan: convert it to floats, or name it in "
        + option("ignore")
    )
