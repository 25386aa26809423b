"""The whole input space as a finite grid, so that statements about all rows can be decided.

The conditions in play cut each feature into atoms: classes of cells that none of them tells apart.
A set of atoms is an int with one bit for each, and a box is one such set per feature. Every
atom holds a real cell, so a box is empty only if it looks empty.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from toolz import groupby

from funtree.core.cells import EXAMPLES, beside, samples
from funtree.core.conditions import Condition
from funtree.core.schema import Feature
from funtree.core.values import Value, kind, sort_key
from funtree.core.wording import format_value
from funtree.errors import TreeError

Atoms: TypeAlias = int
Box: TypeAlias = Mapping[str, Atoms]  # a feature that is left out is unrestricted
Row: TypeAlias = dict[str, Value]


class Axis:
    """One feature's atoms: the known ones in rising order, and then the missing cell."""

    def __init__(self, feature: str, conditions: Iterable[Condition], kind: str | None) -> None:
        bounds: list[Value] = []
        named: list[Value] = []
        for condition in conditions:
            bounds += condition.bounds
            named += condition.points
        _check_one_kind(feature, [*bounds, *named])
        known = samples(bounds, set(named)) if bounds or named else [EXAMPLES[kind]]
        self.cells = [*known, None]
        self.missing = 1 << len(known)
        self.known = self.missing - 1
        self.whole = self.known | self.missing
        self._keys = list(map(sort_key, known))
        self._places = {cell: place for place, cell in enumerate(known)}
        self._named = self._among(set(named))

    def atoms(self, condition: Condition) -> Atoms:
        """The atoms that one of this axis's conditions takes."""
        run = condition.run_within(self._keys)
        atoms: Atoms = (1 << run.stop) - (1 << run.start)
        if condition.listed is not None:
            atoms &= self._among(condition.listed)
        if condition.excluding:
            atoms &= ~self._among(condition.excluding)
        return atoms | self.missing if condition.missing else atoms

    def plainest(self, atoms: Atoms) -> Atoms:
        """One of some atoms: a named category if there is one, and missing as a last resort."""
        return 1 << lowest(atoms & self._named or atoms)

    def cell(self, atoms: Atoms) -> Value:
        """A cell from some atoms."""
        return self.cells[lowest(self.plainest(atoms))]

    def atom(self, cell: Value) -> Atoms:
        """The atom that any cell of the feature's kind lies in."""
        if cell is None:
            return self.missing
        if cell in self._places:
            return 1 << self._places[cell]
        last = len(self._keys) - 1
        if isinstance(cell, str):
            return 1 << last
        place = bisect_left(self._keys, sort_key(cell))
        # A named value is alone in its atom, so a cell just under it lies in the one before.
        return 1 << (last if place > last else place - (self._named >> place & 1))

    def edges(self, atom: Atoms) -> list[Value]:
        """Some cells of one atom of an ordered feature, its least and greatest among them."""
        place = lowest(atom)
        neighbours = self.cells[max(place - 1, 0) : min(place + 2, len(self._keys))]
        near = [self.cells[place], *(cell for each in neighbours for cell in beside(each))]
        return [cell for cell in near if self.atom(cell) == atom]

    def _among(self, categories: Iterable[Value]) -> Atoms:
        return sum(1 << self._places[category] for category in categories)


class Space:
    """The grid that some conditions draw.

    `needs` adds features, and gives the kind of any that the conditions ask nothing about.
    """

    def __init__(self, conditions: Iterable[Condition], needs: Iterable[Feature] = ()) -> None:
        by_feature = groupby(lambda condition: condition.feature, conditions)
        kinds: dict[str, str | None] = dict.fromkeys(by_feature)
        for need in needs:
            kinds[need.name] = kinds.get(need.name) or need.kind
        self.axes = {name: Axis(name, by_feature.get(name, ()), kinds[name]) for name in kinds}

    def box(self, conditions: Iterable[Condition]) -> dict[str, Atoms]:
        """Where all these conditions hold."""
        box: dict[str, Atoms] = {}
        for condition in conditions:
            name = condition.feature
            box[name] = box.get(name, -1) & self.axes[name].atoms(condition)
        return box

    def whole(self) -> dict[str, Atoms]:
        """The box of all rows, with an entry for every feature."""
        return {name: axis.whole for name, axis in self.axes.items()}

    def row(self, box: Box) -> Row:
        """A row of a box that is not empty, with a cell for every feature."""
        return {name: axis.cell(box.get(name, axis.whole)) for name, axis in self.axes.items()}


def within(box: Box, limits: Box) -> Box | None:
    """The rows of a box that keep to some limits; `None` if there are none."""
    found = {name: atoms & limits.get(name, -1) for name, atoms in box.items()}
    return found if all(found.values()) else None


def lowest(bits: int) -> int:
    """The place of the lowest bit that is set.

    >>> lowest(0b10100)
    2
    """
    return (bits & -bits).bit_length() - 1


def highest(bits: int) -> int:
    """The place of the highest bit that is set."""
    return bits.bit_length() - 1


def _check_one_kind(feature: str, values: Iterable[Value]) -> None:
    forms = {(type(value), getattr(value, "tzinfo", None)): value for value in values}
    examples = {kind(value): value for value in forms.values()}
    if len(examples) > 1:
        uses = " and as ".join(
            f"{name} ({format_value(value)})" for name, value in examples.items()
        )
        raise TreeError(f"{feature!r} is tested as {uses}, so no known cell suits every test")
