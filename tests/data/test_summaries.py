"""Summaries merge to that of the whole, wherever the rows are cut."""

from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.data.columns import Categories, Numbers, from_cells
from funtree.data.summaries import (
    TableSummary,
    merge_summaries,
    summarise_feature,
    summarise_target,
)

CUTS = st.lists(st.integers(0, 12), max_size=4)


def summary(cells, labels, cuts=(), limit=1000, task=None):
    """The merged summaries of batches, each of which is typed by itself."""

    def of_batch(start, end):
        target = from_cells("y", labels[start:end])
        feature = summarise_feature(from_cells("id", cells[start:end]), ~target.missing(), limit)
        return TableSummary(summarise_target(target, task), {"id": feature})

    bounds = [0, *sorted(min(cut, len(cells)) for cut in cuts), len(cells)]
    return reduce(partial(merge_summaries, limit), (of_batch(*ends) for ends in pairwise(bounds)))


def rows_of(cells):
    return st.lists(st.tuples(cells | st.none(), st.sampled_from(["p", "q", None])), max_size=12)


@given(rows_of(st.sampled_from("abcd")), CUTS)
def test_each_level_has_its_rows_its_labelled_rows_and_its_first_row(rows, cuts):
    cells, labels = [cell for cell, _ in rows], [label for _, label in rows]
    found = summary(cells, labels, cuts).features["id"]
    numbers = zip(found.counts, found.labelled, found.first_rows, strict=True)
    assert dict(zip(found.levels, numbers, strict=True)) == {
        cell: (cells.count(cell), cells.count(cell) - rows.count((cell, None)), cells.index(cell))
        for cell in set(cells) - {None}
    }


@given(rows_of(st.sampled_from([-1, 0, 7, 2**53, 2**53 + 1, 2**62])), CUTS)
def test_whole_numbers_are_told_apart_whether_a_batch_holds_floats_or_integers(rows, cuts):
    found = summary([cell for cell, _ in rows], [label for _, label in rows], cuts).features["id"]
    cells = [cell for cell, label in rows if None not in (cell, label)]
    assert (found.known, found.distinct()) == (len(cells), (len(set(cells)),) * 2)
    assert found.may_be_id


def test_a_long_column_has_the_first_row_of_a_late_level():
    found = summary(["b"] * 40_000 + ["a", "b", "a"], ["p"] * 40_003).features["id"]
    assert (found.counts.tolist(), found.first_rows.tolist()) == ([2, 40_001], [40_000, 0])


def test_one_late_fraction_shows_that_a_column_is_no_id():
    assert not summary([1, 2, 3, 4.5], ["p"] * 4, [3]).features["id"].may_be_id


@given(st.lists(st.sampled_from([None, 0, 1, 2, 2.5]), max_size=12), CUTS)
def test_a_target_has_its_missing_cells_and_its_classes(labels, cuts):
    found = summary(labels, labels, cuts, task="classification").target
    assert (found.rows, found.missing) == (len(labels), labels.count(None))
    assert (found.distinct, found.fractional) == (set(labels) - {None}, 2.5 in labels)
    assert not found.missing or found.first_missing == labels.index(None)


@pytest.mark.parametrize("count", [0, 999, 1000, 50_000])
def test_distinct_counts_are_bounded_truly(count):
    twice = Numbers("id", np.tile(np.arange(float(count)), 2))
    low, high = summarise_feature(twice, None, 1000).distinct()
    assert 0.7 * count <= low <= count <= high <= 1.3 * count


def test_levels_beyond_the_limit_are_only_estimated():
    words = [f"w{n}" for n in range(3000)]
    found = summary(words, words, [400, 800, 1200])
    low, high = found.features["id"].distinct()
    assert (len(found.features["id"].hashes), len(found.target.distinct)) == (1000, 1000)
    assert low <= 3000 <= high
    assert found.target.cut_short


def test_declared_orders_must_agree():
    def ordered(*levels):
        column = Categories("size", np.zeros(1, np.int32), levels, ordered=True)
        feature = summarise_feature(column, None, 10)
        return TableSummary(summarise_target(column, None), {"size": feature})

    found = merge_summaries(10, ordered("m", "l"), ordered("s", "m", "l")).features["size"]
    assert (found.held(), found.counts.tolist()) == (("s", "m", "l"), [1, 1, 0])
    with pytest.raises(ft.DataError, match="different orders"):
        merge_summaries(10, ordered("l", "m"), ordered("s", "m", "l"))
