"""A Parquet file's rows in batches, however long its cells are and however many its columns.

Arrow counts a batch in rows, and holds a page or two of every column that it is reading. So the
rows of a batch follow from the size of the cells, and the columns of a wide table are read a band
at a time onto a shelf, from which whole rows then come.
"""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, final

import pyarrow as pa
from attrs import evolve, frozen

from funtree.data.parquet import Part, parquet_file, with_index
from funtree.errors import naming
from funtree.large.engines import Budget, packed
from funtree.large.shelf import Shelf

_BUFFER = 1 << 16  # bytes that Arrow reads of a column at a time
_PAGES = 2_500_000  # bytes of a column's dictionary and page, at the sizes that writers give them
_TEXT = 500  # bytes that a row's text is taken to have at least, since later rows may be longer
_GLANCE = 64  # rows


@final
@frozen
class RowGroups:
    """Consecutive row groups of a Parquet file, which begin at its row `start`.

    `large_pages` has the bytes of a page of each column whose pages are larger than is usual.
    """

    part: Part
    groups: range
    start: int
    rows: int
    large_pages: Mapping[str, int]

    def anchored(self) -> Self:
        """With an absolute path, since a cluster's workers have working folders of their own."""
        return evolve(self, part=evolve(self.part, path=str(Path(self.part.path).absolute())))

    def tables(self, names: Sequence[str], rows: int, budget: Budget) -> Iterator[Any]:
        """These columns, about so many rows at a time, or fewer if their cells are long."""
        part = evolve(self.part, schema=pa.schema(map(self.part.schema.field, names)))
        part = evolve(part, keys=tuple(key for key in part.keys if key[0] in names))
        start, asked = self.start, set(names)
        with parquet_file(part.path, pre_buffer=False, buffer_size=_BUFFER) as file:
            stored = file.schema_arrow.names
            wanted = [name for name in stored if name in asked] or stored[:1]
            for table in joined(self._batches(file, wanted, rows, budget), rows, budget):
                yield part.conformed(with_index(table, start))
                start += table.num_rows

    def _batches(self, file: Any, names: list[str], rows: int, budget: Budget) -> Iterator[Any]:
        def read(columns: list[str], groups: Sequence[int], rows: int) -> Any:
            return file.iter_batches(rows, list(groups), columns, use_threads=False)

        def bands(names: list[str]) -> list[list[str]]:
            usual = {name: _BUFFER + min(2 * sizes.get(name, _PAGES), _PAGES) for name in names}
            costs = {name: self.large_pages.get(name, cost) for name, cost in usual.items()}
            return list(packed(costs, budget.pages))

        schema, sizes = file.schema_arrow, self._sizes(file)
        if texts := [name for name in names if _varies_in_size(schema.field(name).type)]:
            # The footer counts a repeated cell once, and the first rows may be unlike the rest.
            first = (next(read(band, self.groups, _GLANCE)) for band in bands(texts))
            seen = sum(batch.nbytes / batch.num_rows for batch in first)
            stated = sum(sizes.get(name, 0) for name in texts) * len(self.groups) / self.rows
            rows = min(rows, budget.rows_of(max(seen, stated, _TEXT)))
        if len(banded := bands(names)) == 1:
            yield from read(names, self.groups, rows)
            return
        for group in self.groups:  # singly, so that each band's batches end at the same rows
            shelf = Shelf()
            runs = [
                shelf.put(read(band, [group], rows), pa.schema(map(schema.field, band)))
                for band in banded
            ]
            whole = pa.schema(map(schema.field, names), schema.metadata)
            for slices in zip(*(run() for run in runs), strict=True):
                columns = [cells for each in slices for cells in each.columns]
                yield pa.record_batch(columns, schema=whole)

    def _sizes(self, file: Any) -> dict[str, int]:
        """The most bytes that each column has in one of the groups, decompressed."""
        groups = list(map(file.metadata.row_group, self.groups))
        return {
            file.schema.column(i).path: max(g.column(i).total_uncompressed_size for g in groups)
            for i in range(len(file.schema))
        }


def row_groups(part: Part, least: int) -> Iterator[RowGroups]:
    """A file's rows, in pieces that have at least so many but for the last."""
    with naming(part.path), parquet_file(part.path) as file:
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        pages = _large_pages(part.path, file.metadata)
    first = start = rows = 0
    for end, size in enumerate(sizes, 1):
        rows += size
        if rows >= least or (rows and end == len(sizes)):
            yield RowGroups(part, range(first, end), start, rows, pages)
            first, start, rows = end, start + rows, 0


def joined(batches: Iterator[Any], rows: int, budget: Budget) -> Iterator[Any]:
    """Consecutive batches as tables, each as long as so many rows and the budget allow."""
    held, count, size = list[Any](), 0, 0
    for batch in batches:
        count, size = count + batch.num_rows, size + batch.nbytes
        held.append(batch)
        if count + batch.num_rows > min(rows, budget.rows_of(size / max(count, 1))):
            yield pa.Table.from_batches(held)
            held, count, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def _large_pages(path: str, footer: Any) -> dict[str, int]:
    """By column, the first page of its largest chunk, if that is large: DuckDB's are 100 MB."""
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    groups = [group for group in groups if group.total_byte_size > _PAGES]
    pages: dict[str, int] = {}
    with open(path, "rb") as file:
        for i in range(footer.num_columns if groups else 0):
            chunk = max((g.column(i) for g in groups), key=attrgetter("total_uncompressed_size"))
            for start in filter(None, [chunk.dictionary_page_offset, chunk.data_page_offset]):
                file.seek(start)
                size = min(_page_size(file.read(8)), chunk.total_uncompressed_size)
                pages[chunk.path_in_schema] = pages.get(chunk.path_in_schema, 0) + size
    return {name: size for name, size in pages.items() if size > _PAGES}


def _page_size(header: bytes) -> int:
    """A page's bytes when decompressed, which Arrow does not tell.

    They are the second field of its header: in Thrift's compact form, twice the number, written
    seven bits to a byte from the fourth byte on.

    >>> _page_size(bytes.fromhex("150015d00f15"))
    1000
    """
    doubled = 0
    for place, byte in enumerate(header[3:]):
        doubled |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return doubled // 2


def _varies_in_size(arrow_type: Any) -> bool:
    return not (pa.types.is_primitive(arrow_type) or pa.types.is_dictionary(arrow_type))
