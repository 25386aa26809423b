"""Many rows' columns, with the missing cells that a Model has fillers for filled in."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from funtree.core.model import TreeOrModel, fillers_of
from funtree.core.nodes import Tree
from funtree.core.schema import Feature, Schema
from funtree.data.arrays import as_categories, from_codes
from funtree.data.columns import Categories, Column, Numbers
from funtree.data.rows import columns_for
from funtree.errors import DataWarning
from funtree.flat.layout import lay_out
from funtree.flat.router import route
from funtree.flat.tree import flatten
from funtree.support.figures import counted


def complete_columns(
    subject: TreeOrModel, rows: Any, wanted: Schema
) -> tuple[int, dict[str, Column]]:
    """`columns_for`, and then `filled`."""
    count, columns = columns_for(rows, wanted)
    return count, filled(subject, columns, wanted)


def filled(subject: TreeOrModel, columns: dict[str, Column], wanted: Schema) -> dict[str, Column]:
    """The columns after filling. Every filler reads them as they were before."""
    return columns | {
        name: _filled(wanted[name], filler, columns)
        for name, filler in fillers_of(subject).items()
        if columns[name].missing().any()
    }


def _filled(feature: Feature, filler: Tree, columns: Mapping[str, Column]) -> Column:
    column, flat = columns[feature.name], flatten(filler)
    gaps = np.flatnonzero(column.missing())
    positions = route(lay_out(flat), len(gaps), {n: columns[n].take(gaps) for n in flat.needs})
    said = [stats.prediction for stats in flat.stats]
    note = f"column {feature.name!r} is missing in {counted(len(gaps), 'row')}, and was filled in"
    warnings.warn(note, DataWarning, stacklevel=8)
    if isinstance(column, Numbers) and all(type(value) is float for value in said):
        values = column.values.copy()
        values[gaps] = np.array(said)[positions]
        return Numbers(column.name, values)
    known = as_categories(column)
    codes, cells = known.codes.copy(), [*known.levels, *said]
    codes[gaps] = len(known.levels) + positions
    if feature.ordered and feature.kind != "text":
        return from_codes(column.name, codes, cells)
    # Levels are left unsorted, since a coded column may hold words among its numbers.
    places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    return Categories(
        column.name, np.array([places[c] for c in cells], np.int32)[codes], (*places,)
    )
