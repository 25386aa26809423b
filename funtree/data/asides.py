"""Rows that lie in a table and are no data: units under its header, and totals at either end.

A label is not enough to make a row totals, since "Average" may be a grade and "Total" a brand. Its
numbers must be the sums or the means of the others. The totals of some larger table cannot be
checked, so they stay, with a note.
"""

import re
from collections.abc import Iterator, Sequence
from math import fsum, isclose
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.data.columns import Mask, is_marker
from funtree.data.dates import is_moment
from funtree.data.parsing import NumberParser
from funtree.data.sources import listed
from funtree.data.strings import holds, row_of, sample_of, satisfying, selected
from funtree.data.text import Strings, Style, Text, decimal_mark, is_number, parse_number

Cells: TypeAlias = Sequence[tuple[str, Strings]]  # of one row, each with the rest of its column

_FEW_ROWS = 4  # among fewer, any row may differ from the rest, or be their sum, by chance
_DRIFT = 0.01  # how far a total may be from the sum of terms that were rounded after it was taken
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|average|mean|gesamt|summe|[合总總小][计計]|平均值?)[:：]?", re.I
)


def without_asides(grid: Sequence[Strings], style: Style) -> tuple[Sequence[Strings], list[str]]:
    """A grid that has a header, without its rows of units or totals, and a note on each."""
    notes = []
    # A row of averages may follow the one of sums, so totals are looked for twice.
    for find, what in (_units_row, "units"), (_totals_row, "totals"), (_totals_row, "totals"):
        if len(grid[0]) > _FEW_ROWS + 1 and (at := find(grid, style)):
            notes.append(f"the row {listed(row_of(grid, at), 3)} holds {what}, so it is left out")
            grid = [selected(column, np.arange(len(column)) != at) for column in grid]
    if len(grid[0]) > _FEW_ROWS + 1 and (at := _outsized_row(grid, style)):
        notes.append(
            f"the row {listed(row_of(grid, at), 3)} is kept, as its numbers are not the sums of "
            "the others: remove it if it holds totals all the same"
        )
    return grid, notes


def kept_asides(grid: Sequence[Strings], style: Style) -> Iterator[str]:
    """Notes on the rows of units or totals, in a file of which every row gets a prediction."""
    for find, what in (_units_row, "units"), (_totals_row, "totals"):
        if len(grid[0]) > _FEW_ROWS + 1 and (at := find(grid, style)):
            cells = listed(row_of(grid, at), 3)
            yield f"the row {cells} seems to hold {what}, but gets a prediction as every row does"


def _units_row(grid: Sequence[Strings], style: Style) -> int | None:
    """The row under the header, if it has a word over numbers, and nothing that is like data."""
    cells = [
        (cell, c[2:]) for cell, c in zip(row_of(grid, 1), grid, strict=True) if not is_marker(cell)
    ]
    if len(grid) == 1 or any(is_number(cell) or is_moment(cell) for cell, _ in cells):
        return None
    words = [sample_of(below) for cell, below in cells if cell not in style.missing]
    over_numbers = any(found and all(map(is_number, found)) for found in words)
    return 1 if over_numbers and not any(holds(below, cell) for cell, below in cells) else None


def _totals_row(grid: Sequence[Strings], style: Style) -> int | None:
    """The last or first row of data, if it sums up the others."""
    for at, words, numbers in _end_rows(grid):
        for labels in _summary_labels(words):
            # The others may have subtotals among them, or else a grade that is called "Average".
            plain = ~satisfying(labels, lambda word: _SUMMARY.search(word) is not None)
            if any(_sum_up(numbers, rows, style) for rows in (plain, np.ones_like(plain))):
                return at
        sums = len(grid) > 1 and all(_is_sum(cell, rest, style) for cell, rest in numbers)
        if sums and not any(holds(rest, cell) for cell, rest in words):
            return at
    return None


def _outsized_row(grid: Sequence[Strings], style: Style) -> int | None:
    """The last or first row, if it is labelled as totals and has a number of about their size."""
    for at, words, numbers in _end_rows(grid):
        for cell, others in numbers if _summary_labels(words) else ():
            for value, _, terms in _readings(cell, others, np.ones(len(others), bool), style):
                if abs(value) > max(abs(terms).max(), abs(terms.sum()) / 2):
                    return at
    return None


def _end_rows(grid: Sequence[Strings]) -> Iterator[tuple[int, Cells, Cells]]:
    """The last and the first row of data, if they have numbers: each place, words and numbers."""
    ends = range(len(grid[0]) - 1, 1, -1)[:_FEW_ROWS]  # footnotes may follow the totals
    last = next((at for at in ends if any(map(is_number, row_of(grid, at)))), ends[0])
    for at, others in (last, slice(1, last)), (1, slice(2, None)):
        cells = [
            (cell, column[others]) for cell, column in zip(row_of(grid, at), grid, strict=True)
        ]
        words = [(cell, rest) for cell, rest in cells if cell and not is_number(cell)]
        if numbers := [(cell, rest) for cell, rest in cells if is_number(cell)]:
            yield at, words, numbers


def _summary_labels(words: Cells) -> list[Strings]:
    """The columns in which a row, and no other, has a label such as "Total"."""
    return [rest for cell, rest in words if _SUMMARY.fullmatch(cell) and not holds(rest, cell)]


def _sum_up(numbers: Cells, rows: Mask, style: Style) -> bool:
    """Whether some numbers sum up these rows of their columns, as far as they were rounded.

    One sum that exceeds all its terms is enough, as a total may stand beside a rate. A row of data
    may well be near the mean in one column, so otherwise every number must fit.
    """
    fitting = 0
    for cell, others in numbers:
        fits = False
        for value, error, terms in _readings(cell, others, rows, style):
            total = terms.sum()
            if abs(value) > abs(terms).max() and isclose(value, total, rel_tol=_DRIFT):
                return True
            fits |= any(isclose(value, x, abs_tol=error) for x in (total, total / len(terms)))
        fitting += fits
    return fitting == len(numbers)


def _readings(
    cell: str, others: Strings, rows: Mask, style: Style
) -> Iterator[tuple[float, float, NDArray[np.float64]]]:
    """Under each possible decimal mark: a cell's number, its rounding error, and the terms."""
    parser = NumberParser(Text("", others, style))
    for mark in style.decimal or ".,":
        terms = parser.readable(mark)[rows]
        terms = terms[np.isfinite(terms)]
        if len(terms) and (value := parse_number(cell, mark)) is not None:
            yield value, 0.501 * 0.1 ** len(cell.partition(mark)[2]), terms


def _is_sum(cell: str, others: Strings, style: Style) -> bool:
    """Whether a number that has no label is just the sum of several others, none negative."""
    mark = style.decimal or decimal_mark(cell) or "."
    total = parse_number(cell, mark) or 0
    for cells in others[:20], others[:1000], others:  # the first few rule most numbers out
        terms = [term for word in cells.to_pylist() if (term := parse_number(word.strip(), mark))]
        if min(terms, default=0) < 0 or not fsum(terms) < total * 1.001:
            return False
    return len(terms) >= _FEW_ROWS and isclose(fsum(terms), total, rel_tol=1e-6)
