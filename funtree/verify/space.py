"""The whole input space as a finite grid, so that statements about all rows can be decided.

The conditions in play cut each feature into atoms: classes of cells that none of them tells apart.
A set of atoms is an int with one bit for each, and a box is one such set per feature. Every
atom holds a real cell, so a box is empty only if it looks empty.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeAlias

from toolz import groupby

from funtree.core.cells import EXAMPLES, beside, precision, rounded, samples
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

    def __init__(self, feature: Feature, conditions: Iterable[Condition]) -> None:
        bounds: list[Value] = []
        named: list[Value] = []
        for condition in conditions:
            bounds += condition.bounds
            named += condition.points
        _check_one_kind(feature.name, [*bounds, *named])
        self._feature, self._is_cut = feature, bool(bounds or named)
        example = feature.range[0] if feature.range else EXAMPLES[feature.kind]
        known = samples(bounds, set(named)) if self._is_cut else [example]
        self._decimals = precision(feature) if kind(known[0]) == feature.kind else None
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

    @cached_property
    def plain(self) -> Atoms:
        """The known atoms that hold a cell with no more decimals than the column's own."""
        return sum(1 << place for place, cell in enumerate(self._rounded) if cell is not None)

    @cached_property
    def usual(self) -> Atoms:
        """The atoms whose cells could have come from the table."""
        levels = self._feature.categories & self._places.keys()
        return self._among(levels) or self.plain

    def plainest(self, atoms: Atoms) -> Atoms:
        """One of some atoms: a usual or named one if there is one, and missing as a last resort."""
        atoms = atoms & self.usual or atoms & self.plain or atoms
        return 1 << lowest(atoms & self._named or atoms)

    def cell(self, atoms: Atoms) -> Value:
        """A cell from some atoms."""
        atom = self.plainest(atoms)
        return (self._rounded if atom & self.plain else self.cells)[lowest(atom)]

    def atom(self, cell: Value) -> Atoms:
        """The atom that any cell of the feature's kind lies in."""
        if cell is None:
            return self.missing
        if cell in self._places:
            return 1 << self._places[cell]
        last = len(self._keys) - 1
        if isinstance(cell, str) or not self._is_cut:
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

    def plain_edges(self, atom: Atoms) -> list[Value]:
        """The same for its plain cells."""
        return [cell for edge in self.edges(atom) for cell in self._plain_cells(edge, atom)]

    def plain_near(self, cell: Value) -> list[Value]:
        """The plain cells of a number's atom that are nearest to it, first those in range."""
        if kind(cell) != "number" or self._feature.range is None:
            return []
        (low, high), atom = self._feature.range, self.atom(cell)
        near = (min(max(cell, low), high), cell)
        return [
            c for each in near if self.atom(each) == atom for c in self._plain_cells(each, atom)
        ]

    def stretches(self, atoms: Atoms, marks: Collection[float] = ()) -> Iterator[list[Value]]:
        """Some known atoms as unbroken stretches, each told by a few cells in rising order.

        Those are its two ends, or cells far enough out where it has none, and any of the `marks`
        that lie in it. A category is a stretch of its own.
        """
        atoms &= self.known
        alone = atoms if isinstance(self.cells[0], str | bool) else atoms & self._named
        for start, stop in runs(alone):
            yield from ([cell] for cell in self.cells[start:stop])
        for start, stop in runs(atoms & ~alone):
            cells = [*self.edges(1 << start), *self.edges(1 << (stop - 1))]
            inside = [each for each in marks if start <= lowest(self.atom(each)) < stop]
            ends = min(cells + inside, key=sort_key), max(cells + inside, key=sort_key)
            yield sorted({*inside, *ends}, key=sort_key)

    def holds_several(self, atoms: Atoms) -> bool:
        """Whether there are two different cells in some atoms."""
        if atoms.bit_count() > 1 or not self._is_cut:
            return atoms != self.missing
        cell = self.cells[lowest(atoms)]
        if atoms & (self._named | self.missing) or isinstance(cell, bool):
            return False
        return isinstance(cell, str) or len(set(map(sort_key, self.edges(atoms)))) > 1

    @cached_property
    def _rounded(self) -> list[Value]:
        """A plain cell of each known atom, or `None` where it has none."""
        known = enumerate(self.cells[:-1])
        return [next(iter(self._plain_cells(cell, 1 << place)), None) for place, cell in known]

    def _plain_cells(self, cell: Value, atom: Atoms) -> list[Value]:
        """The plain cells of an atom that are nearest to one of its cells."""
        if self._decimals is None:
            return [cell]
        return [each for each in rounded(cell, self._decimals) if self.atom(each) == atom]

    def _among(self, categories: Iterable[Value]) -> Atoms:
        return sum(1 << self._places[category] for category in categories)


class Space:
    """The grid that some conditions draw.

    `needs` adds features, and tells of each what kind of cell it holds, and how precisely.
    """

    def __init__(self, conditions: Iterable[Condition], needs: Iterable[Feature] = ()) -> None:
        by_feature = groupby(lambda condition: condition.feature, conditions)
        features = {name: Feature(name) for name in by_feature}
        for need in needs:
            if need.name not in features or features[need.name].kind is None:
                features[need.name] = need
        self.axes = {name: Axis(each, by_feature.get(name, ())) for name, each in features.items()}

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

    def spare(self, word: str) -> str:
        """A name for a further entry of a box. It sorts after those of all the features."""
        return f"{max(self.axes, default='')}'{word}"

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


def runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of set bits.

    >>> list(runs(0b110111))
    [(0, 3), (4, 6)]
    """
    while bits:
        start = lowest(bits)
        carried = bits + (1 << start)
        yield start, lowest(carried)
        bits &= carried


def _check_one_kind(feature: str, values: Iterable[Value]) -> None:
    forms = {(type(value), getattr(value, "tzinfo", None)): value for value in values}
    examples = {kind(value): value for value in forms.values()}
    if len(examples) > 1:
        uses = " and as ".join(
            f"{name} ({format_value(value)})" for name, value in examples.items()
        )
        raise TreeError(f"{feature!r} is tested as {uses}, so no known cell suits every test")
