"""The ways to name some rows, and whether one row is among them.

A rule reads cells as its tree does, so its conditions travel with what the tree knows of them.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import and_
from typing import Any, Literal, Protocol, TypeAlias

from funtree.core.conditions import Condition, Region
from funtree.core.schema import Feature, Schema
from funtree.data.rows import cell_for, cell_of, named_cells
from funtree.errors import DataError, TreeError


class Selector(Protocol):
    """Conditions on a row, with what their tree knows of how to read its cells."""

    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    @property
    def needs(self) -> Mapping[str, Feature]: ...


Where: TypeAlias = Condition | Region | Selector | Iterable[Condition]
Scope: TypeAlias = Literal["all", "seen"]


def scope_text(scope: Scope, missing: bool | None = None) -> str:
    """The rows that a proof covers, in words. `missing` is that option of a prover.

    >>> scope_text("all"), scope_text("all", missing=False)
    ('scope all: every possible row', 'scope all: every complete row')
    """
    if scope == "all":
        return f"scope all: every {'complete' if missing is False else 'possible'} row"
    gaps = {None: "and missing cells", True: "and any missing cells", False: "and no missing cell"}
    return f"scope seen: rows with the table's categories {gaps[missing]}"


def region_of(where: Where) -> Region:
    """A region, however it was written. Several conditions mean the rows that meet them all."""
    if isinstance(where, Condition | Region):
        return Region(where.parts)
    given = getattr(where, "conditions", where)
    found = list(given) if isinstance(given, Iterable) else [given]
    if isinstance(given, str) or not all(isinstance(each, Condition | Region) for each in found):
        raise DataError(f"where= is a Condition, a list of them, a Region or a Rule, not {where!r}")
    conditions = [each for each in found if isinstance(each, Condition)]
    return reduce(and_, (each for each in found if isinstance(each, Region)), Region([conditions]))


def meets(selector: Selector, row: Any) -> bool:
    """Whether one row meets all of some conditions. Cells after the first miss are not read."""
    schema = selector.needs if isinstance(selector.needs, Schema) else None
    cells, known = named_cells(row, schema), features_read(selector)
    return all(
        each.takes(cell_for(known[each.feature], cell_of(each.feature, cells, selector.needs)))
        for each in selector.conditions
    )


def features_read(selector: Selector) -> dict[str, Feature]:
    """How to read each feature of some conditions: as their tree does, or else by their values."""
    found: dict[str, Feature] = {}
    for condition in selector.conditions:
        name = condition.feature
        need = found.get(name) or selector.needs.get(name) or Feature(name, None)
        if asked := condition.kind:
            if need.kind not in (None, asked):
                raise TreeError(f"a rule tests {name!r} as {need.kind} and as {asked}")
            if need.kind is None or not need.categories.issuperset(condition.named):
                ordered = need.ordered or bool(condition.bounds)
                need = Feature(name, asked, ordered, need.categories.union(condition.named))
        found[name] = need
    return found
