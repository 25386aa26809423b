"""A label that a user names, matched to those of a target as a cell is to a column's levels."""

from contextlib import suppress

from funtree.core.schema import Feature
from funtree.core.values import Value, kind
from funtree.core.wording import listing
from funtree.data.rows import cell_for
from funtree.errors import DataError, option


def as_label(labels: tuple[Value, ...], value: Value) -> Value:
    """A value as a tree spells its labels; or as it is, if it is none of them."""
    with suppress(DataError):
        meant = cell_for(Feature("label", kind(labels[0]), levels=labels), value)
        if meant in labels:
            return labels[labels.index(meant)]
    return value


def label_meant(labels: tuple[Value, ...], label: Value) -> Value:
    """The label that was asked for, or by default the second of two."""
    if label is None and len(labels) <= 2:
        return labels[-1]
    if (meant := as_label(labels, label)) not in labels:
        start = "there are more than two labels" if label is None else f"{label!r} is no label"
        known = listing(labels, 80)
        raise ValueError(f"{start}: give " + option("label") + f" as one of {known}")
    return meant
