"""Cells of a kind that training never met, and the notes that say what became of their rows."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.schema import Feature
from funtree.core.wording import spell
from funtree.data.columns import Categories, Column, Numbers
from funtree.errors import DataWarning
from funtree.support.figures import counted

Mask: TypeAlias = NDArray[np.bool_]
Asked: TypeAlias = Callable[[str, Mask], int]  # how many of some rows were asked about a feature


def note_novelties(
    features: Mapping[str, Feature], columns: Mapping[str, Column], asked: Asked | None
) -> None:
    """Warn once of each column whose gaps or new categories sent rows down a default branch.

    Without `asked`, the note says only what the column holds.
    """
    for name, column in columns.items():
        if features[name].gaps is None and _starts_with_a_number(column):
            continue  # which spares a pass over the column
        found = list(_novelties(features[name], column))
        if not found:
            continue
        topics, phrases, masks = zip(*found, strict=True)
        rows = np.logical_or.reduce(masks)
        if features[name].gaps is None and not (len(rows) > 1 and rows.all()):
            continue  # a bare tree cannot tell what training met, but it met something
        note = f"column {name!r} {' and '.join(phrases)}"
        if asked is not None:
            if not (count := asked(name, rows)):
                continue
            note += f": {count:,} of {counted(len(rows), 'row')} took a default branch"
        warnings.warn(DataWarning(note, topic=(name, *topics)), stacklevel=5)


def _starts_with_a_number(column: Column) -> bool:
    return isinstance(column, Numbers) and not np.isnan(column.values[:1]).any()


def _novelties(feature: Feature, column: Column) -> Iterator[tuple[str, str, Mask]]:
    """What is new in a column: its topic, the same in words, and the rows that hold it."""
    if feature.kind is not None and not feature.gaps and (missing := column.missing()).any():
        unlike = "" if feature.gaps is None else ", though it was in none in training"
        yield "missing", f"is missing in {counted(int(missing.sum()), 'row')}{unlike}", missing
    if feature.levels and isinstance(column, Categories):
        new = [level not in feature.categories for level in column.levels]
        if any(new):
            example = spell(column.levels[new.index(True)])[:60]
            what = f"{sum(new):,} new categories, such as" if sum(new) > 1 else "the new category"
            yield "categories", f"holds {what} {example}", np.array([*new, False])[column.codes]
