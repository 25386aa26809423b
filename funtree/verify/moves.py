"""How far it is from one cell to the nearest of some others, and how far a cell may go."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction
from functools import cache, partial
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from funtree.core import clock
from funtree.core.schema import Feature
from funtree.core.values import Value, is_missing, kind, plain, sort_key
from funtree.errors import DataError, option
from funtree.support.numbers import exact
from funtree.verify.features import is_implied
from funtree.verify.space import Atoms, Axis, highest, lowest

Length = Fraction | float  # a float only if it is infinite


class Move(NamedTuple):
    length: Length
    cell: Value
    is_plain: bool = True  # whether the cell has no more decimals than its column


class Reach(NamedTuple):
    """How far a cell may move from where it is, with times in days.

    It may only rise if `direction` is 1, and only fall if that is -1.

    >>> Reach(1).allows(30, 29), Reach(amount=Fraction(1, 10), is_share=True).allows(0.7, 0.77)
    (False, True)
    """

    direction: int = 0
    amount: Fraction | None = None
    is_share: bool = False  # whether the amount is a share of the cell itself

    def check(self, feature: Feature) -> None:
        """Refuse a feature whose cells cannot be limited in this way."""
        name, holds = feature.name, feature.kind
        if holds is not None and not is_measured(feature):
            raise DataError(
                f"{name!r} holds categories, which neither rise nor fall: limit it with "
                + (option("where") + " or " + option("fixed"))
            )
        if self.is_share and holds not in (None, "number"):
            raise DataError(f"{name!r} holds {holds}s, so its change is in days, and is no share")

    def allows(self, cell: Value, other: Value) -> bool:
        here, there = (
            _coordinate(exact(each) if isinstance(each, float) and abs(each) < inf else each)
            for each in (cell, other)
        )
        most = inf if self.amount is None else self.amount * (_gap(0, here) if self.is_share else 1)
        return not self.direction * (there - here) < 0 and _gap(here, there) <= most


def is_measured(feature: Feature) -> bool:
    """Whether some of its cells are nearer to each other than others, as categories are not."""
    return feature.range is not None or (feature.ordered and is_implied(feature))


class Ruler:
    """The moves along one feature's axis, in lengths of `unit`."""

    def __init__(
        self, axis: Axis, feature: Feature, unit: Length | None, reach: Reach | None
    ) -> None:
        self._axis, self._unit, self._reach = axis, unit or _unit(feature), reach
        self._is_measured, self._edge = is_measured(feature), cache(partial(_edge, axis))

    def shortest(self, cell: Value, atoms: Atoms) -> Move | None:
        """From a cell into some atoms that do not hold it, and to a plain cell if they have any."""
        axis, reach = self._axis, self._reach
        plain_atoms = atoms & (axis.plain | axis.missing)
        if cell is None or not self._is_measured:  # no cell is nearer than another
            return None if reach else Move(Fraction(1), axis.cell(atoms), bool(plain_atoms))
        own, here, atoms = axis.atom(cell), _coordinate(cell), plain_atoms or atoms
        under, over = atoms & (own - 1), atoms & axis.known & -own
        edges = [self._edge(1 << highest(under), max)] if under else []
        edges += [self._edge(1 << lowest(over), min)] if over else []
        found = [
            Move(_gap(here, there) / self._unit, edge, bool(plain_atoms))
            for there, edge in edges
            if reach is None or reach.allows(cell, edge)
        ]
        found += [Move(Fraction(1), None)] if atoms & axis.missing else []
        return min(found, key=attrgetter("length"), default=None)


def _edge(axis: Axis, atom: Atoms, pick: Callable[..., Value]) -> tuple[Length, Value]:
    """The least or greatest cell of an atom, of its plain ones if it has any, with its place."""
    cell = pick(axis.plain_edges(atom) if atom & axis.plain else axis.edges(atom), key=_coordinate)
    return _coordinate(cell), cell


def _unit(feature: Feature) -> Length:
    """The range of a column in a Model's table, where that can serve as a unit; else 1."""
    if is_implied(feature) or feature.range is None:
        return Fraction(1)
    low, high = map(_coordinate, feature.range)
    return high - low if 0 < high - low < inf else Fraction(1)


def scale_of(name: str, value: Any) -> Length:
    """The unit that a user gave for a column."""
    value = plain(value)
    amount = isinstance(value, Fraction) or kind(value) in ("number", "duration")
    if not amount or is_missing(value) or not 0 < _coordinate(value) < inf:
        shown = value if isinstance(value, Fraction) else repr(value)
        raise ValueError(f"the scale of {name!r} must be a positive amount, not {shown}")
    return _coordinate(value)


def _gap(a: Length, b: Length) -> Length:
    return max(a - b, b - a)


def _coordinate(value: Value) -> Length:
    """A number exactly, and a time in days."""
    if isinstance(value, int | float | Fraction):
        return value if abs(value) == inf else Fraction(value)
    if isinstance(value, time):
        value = datetime.combine(date(2000, 1, 1), value)
    elif isinstance(value, date) and not isinstance(value, datetime):
        value = timedelta(days=value.toordinal())
    if isinstance(value, datetime) and value.tzinfo is not None:
        value -= datetime(1970, 1, 1, tzinfo=UTC)
    return Fraction(sort_key(value), clock.DAY)
