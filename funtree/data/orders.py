"""The option `ordered`, which declares the order of levels, such as low, medium, high."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

from attrs import evolve
from toolz import frequencies

from funtree.core.values import Value, category, kind, plain
from funtree.data.columns import Categories, feature_of
from funtree.data.rows import cell_for
from funtree.data.sources import listed, resolve
from funtree.errors import DataError, option

Orders: TypeAlias = Mapping[Any, Iterable[Any]] | None


def orders_for(
    given: Orders, names: Sequence[str], features: Collection[str]
) -> dict[str, tuple[Value, ...]]:
    """The levels that are declared for each feature, by its name in the table."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or any(
        isinstance(levels, str | Set) or not isinstance(levels, Iterable)
        for levels in given.values()
    ):
        example = {"size": ["low", "medium", "high"]}
        raise DataError(f"ordered= lists each column's levels in order, as in {example}")
    orders = {resolve("ordered", name, names): tuple(map(plain, given[name])) for name in given}
    for name in sorted(orders.keys() - features):
        message = f" is for features, and {name!r} is the target or has another role"
        raise DataError(option("ordered") + message, column=name)
    return orders


def in_declared_order(column: Categories, declared: Sequence[Value]) -> Categories:
    """A column without rows, with these levels. They are matched to its own as cells would be."""
    name, feature = column.name, feature_of(column)
    levels = tuple(category(cell_for(feature, level)) for level in declared)
    fault = ""
    if None in levels:
        fault = f"lists {declared[levels.index(None)]!r} for {name!r}, which is a missing value"
    elif twice := [str(level) for level, count in frequencies(levels).items() if count > 1]:
        fault = f"lists {listed(twice)} twice for {name!r}"
    elif absent := sorted(map(str, set(column.levels).difference(levels))):
        fault = f"must list every level of {name!r}, and lacks {listed(absent)}"
    elif len(set(map(kind, levels))) > 1:
        fault = f"lists both words and other values for {name!r}, which holds only {column.kind}s"
    if fault:
        raise DataError(option("ordered") + f" {fault}", column=name)
    return evolve(column, levels=levels, ordered=True)
