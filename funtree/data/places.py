"""Which column of new rows is which: by name, or by place if they have no names."""

from collections.abc import Collection, Sequence

from toolz import groupby

from funtree.core.schema import Feature, Schema, folded
from funtree.data.dataset import Unnamed
from funtree.data.needs import cell_for
from funtree.data.sources import no_such_columns, unnamed
from funtree.data.words import is_moment, is_number
from funtree.errors import DataError, listed
from funtree.support.figures import counted


def located(wanted: Collection[str], names: Sequence[str], schema: Schema) -> dict[str, str]:
    """The name that each wanted column of the schema's table has among `names`."""
    found = _found(wanted, names, schema)
    if absent := [name for name in wanted if name not in found]:
        raise absent_columns(absent, names)
    return found


def location(name: str, names: Sequence[str], schema: Schema) -> str | None:
    """The name that a column of the schema's table has among `names`, if it is there.

    >>> schema = Schema(target="y", columns=("y", "age", "sex"))
    >>> location("age", ["SEX", "AGE"], schema), location("age", unnamed(2), schema)
    ('AGE', 'x0')
    """
    return _found([name], names, schema).get(name)


def layouts(schema: Schema) -> dict[int, tuple[str, ...]]:
    """The columns that rows without names may hold, by their number.

    They are the whole table, the table without its target, or its features alone.
    """
    unlabelled = tuple(name for name in schema.columns if name != schema.target)
    ignored = set(schema.ignored)
    features = tuple(name for name in unlabelled if name not in ignored)
    return {len(order): order for order in (schema.columns, unlabelled, features)}


def is_header(top: Sequence[str], wanted: Schema) -> bool | None:
    """Whether a file's first row is a header. A few rows cannot show it, but a schema may."""
    words = set(map(folded, top))
    if wanted and words.issuperset(map(folded, wanted)):
        return True
    if wanted.columns and len(words.intersection(map(folded, wanted.columns))) > len(words) / 2:
        return True
    named = wanted.named and bool(wanted.columns)
    if wanted.columns and len(top) not in layouts(wanted):
        return named or not any(map(is_number, top))  # either way, the columns will be refused
    names = unnamed(len(top))
    cells = dict(zip(names, top, strict=True))
    places = _found(wanted, names, wanted)
    if len(places) < len(wanted):
        return True
    if not wanted:
        return None
    if all(_fits(wanted[name], cells[place]) for name, place in places.items()):
        return False
    return named or None


def absent_columns(absent: Sequence[str], names: Sequence[str]) -> DataError:
    """The error for rows that lack features of the tree."""
    return DataError(
        f"the tree needs what the rows lack: there is {no_such_columns(absent, names)}"
    )


def layout(width: int, schema: Schema) -> tuple[str, ...]:
    """The columns that so many cells without names stand for."""
    orders = layouts(schema)
    if width not in orders:
        lacking = {
            count: " without " + listed(sorted(set(schema.columns).difference(order)))
            for count, order in orders.items()
            if count < len(schema.columns)
        }
        widths = ", or ".join(f"{count:,}{lacking.get(count, '')}" for count in orders)
        raise DataError(
            f"the rows have {counted(width, 'column')} and no names, but the tree's table has "
            f"{widths}: give those in their order, or name the columns"
        )
    return orders[width]


def _found(wanted: Collection[str], names: Sequence[str], schema: Schema) -> dict[str, str]:
    if isinstance(names, Unnamed) and schema.columns:
        places = dict(zip(layout(len(names), schema), names, strict=True))
        return {name: places[name] for name in wanted if name in places}
    present = set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        # In a table that had both x and X, one does not stand for the other.
        spare = groupby(folded, sorted(present.difference(schema, schema.columns)))
        for name in wanted:
            alike = [] if name in found else spare.get(folded(name), [])
            if len(alike) > 1:
                raise DataError(f"the column {name!r} could be any of {listed(alike)}: rename one")
            if alike:
                found[name] = alike[0]
    return found


def _fits(feature: Feature, word: str) -> bool:
    """Whether a word could be one of the feature's cells, rather than its name."""
    if is_number(word) or is_moment(word):
        return True
    try:
        cell = cell_for(feature, word)
    except DataError:
        return False
    return not isinstance(cell, str) or cell in feature.categories
