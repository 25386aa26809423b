"""A condition is a set of cells of one feature, and a region is a set of rows.

Conditions are closed under intersection, which lets a rule say in one phrase all that a path asks
about a feature. A region is a union of parts, each with at most one condition per feature. Regions
are closed under intersection, union and complement.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from itertools import chain, product
from math import inf
from operator import and_
from typing import Any, NoReturn, TypeAlias, final

from attrs import evolve, field, frozen

from funtree.core.bulk import trusted
from funtree.core.cells import samples
from funtree.core.questions import feature_name
from funtree.core.values import (
    Value,
    category,
    check_alike,
    in_order,
    is_missing,
    kind,
    kind_of,
    plain,
    sort_key,
    typed,
)
from funtree.core.wording import ROOM, Order, format_value, listing
from funtree.errors import TreeError

CategorySet = frozenset[Value]
Part: TypeAlias = tuple["Condition", ...]

BOUNDS = ("above", "at_least", "at_most", "below")
_NONE: CategorySet = frozenset()
_FEW = 12  # categories, which can be taken in at a glance


def _categories(values: Iterable[Value]) -> CategorySet:
    if isinstance(values, str):
        raise TreeError(f"a condition takes a set of categories, not the text {values!r}")
    return frozenset(map(category, values))


def _optional_categories(values: Iterable[Value] | None) -> CategorySet | None:
    return None if values is None else _categories(values)


def _typed(values: CategorySet | None) -> object:
    return None if values is None else typed(values)


@final
@frozen(weakref_slot=False, repr=False)
class Condition:
    """The cells within some bounds that are `among` some values, `excluding` others.

    `above` and `below` are strict bounds, and `at_least` and `at_most` are not. A part left out
    asks nothing. `unseen` adds the values named in neither set, and `missing` adds the missing
    cell. `&` of two conditions on one feature is a condition; any other `&`, `|` or `~` is a
    `Region`.

    >>> print(Condition("age", above=20, at_most=35))
    20 < age <= 35
    >>> print(Condition("colour", among={"red"}, excluding={"green"}, unseen=True, missing=True))
    colour = red or missing or unseen
    """

    feature: str = field(converter=feature_name)
    above: Value = field(default=None, converter=plain)
    at_most: Value = field(default=None, converter=plain)
    among: CategorySet | None = field(default=None, converter=_optional_categories, eq=_typed)
    excluding: CategorySet = field(default=_NONE, converter=_categories, eq=_typed)
    unseen: bool = False
    missing: bool = False
    at_least: Value = field(default=None, converter=plain)
    below: Value = field(default=None, converter=plain)

    def __attrs_post_init__(self) -> None:
        values = [*self.bounds, *self.named]
        check_alike(f"the values of a condition on {self.feature!r}", values)
        if self.bounds and kind_of(values[0]) in ("text", "boolean"):
            raise TreeError(f"a bound is a number, date or time, not {values[0]!r}")

    @property
    def bounds(self) -> list[Value]:
        """The bounds that are set."""
        ends = self.above, self.at_least, self.at_most, self.below
        return [end for end in ends if end is not None]

    @property
    def points(self) -> list[Value]:
        """The values that it tells apart from those just below them, as a threshold does not."""
        return [*self.named, *_given(self.at_least, self.below)]

    @property
    def named(self) -> list[Value]:
        """The categories that it mentions, taken or not."""
        return [*(self.among or ()), *self.excluding]

    @property
    def kind(self) -> str | None:
        """The kind of its values; `None` if it only asks whether the cell is known."""
        return kind(next(chain(self.bounds, self.among or (), self.excluding), None))

    @property
    def listed(self) -> CategorySet | None:
        """The only categories that it may take; `None` if it may take any."""
        return None if self.unseen else self.among

    @property
    def parts(self) -> tuple[Part, ...]:
        """Its parts as a `Region`."""
        return ((self,),)

    @property
    def is_empty(self) -> bool:
        """Whether it takes no cell at all: no date lies between two successive days, say."""
        return not (self.missing or any(map(self.takes, samples(self.bounds, set(self.points)))))

    def takes(self, cell: Value) -> bool:
        """Whether a plain value of the feature's kind, or a missing one, is in the set."""
        if is_missing(cell):
            return self.missing
        listed = self.listed
        return (
            self._in_bounds(cell)
            and cell not in self.excluding
            and (listed is None or cell in listed)
        )

    def taken(self, levels: CategorySet) -> CategorySet:
        """Those of some categories that are in the set."""
        listed = self.listed
        return self._within((levels if listed is None else levels & listed) - self.excluding)

    def run_within(self, keys: Any, key: Callable[[Any], Any] | None = None) -> slice:
        """The run of a rising sequence of sort keys that lies within the bounds."""
        start, stop = 0, len(keys)
        if self.above is not None:
            start = bisect_right(keys, sort_key(self.above), key=key)
        if self.at_least is not None:
            start = bisect_left(keys, sort_key(self.at_least), start, key=key)
        if self.at_most is not None:
            stop = bisect_right(keys, sort_key(self.at_most), start, key=key)
        if self.below is not None:
            stop = bisect_left(keys, sort_key(self.below), start, stop, key=key)
        return slice(start, stop)

    def meet(self, other: "Condition") -> "Condition":
        """The cells that both take, in the fewest words."""
        if other.feature != self.feature:
            raise TreeError(f"conditions on {self.feature!r} and {other.feature!r} do not merge")
        if (ours := self.kind) and (theirs := other.kind) and ours != theirs:
            raise TreeError(f"{self.feature!r} is tested as {ours} and as {theirs}")
        bounded = _common_bounds(self, other)
        if self.among is other.among is None and not (self.excluding or other.excluding):
            return _all_but(bounded, _NONE, _NONE)
        if lists := _given(self.listed, other.listed):
            taken = reduce(and_, lists) - self.excluding - other.excluding
            return _only(self.feature, bounded._within(taken), bounded.missing)
        excluding = bounded._within(self.excluding | other.excluding)
        among = bounded._within((self.among or _NONE) | (other.among or _NONE))
        return _all_but(bounded, excluding, among - excluding)

    def complement(self) -> list["Condition"]:
        """Disjoint conditions that between them take just the cells that this one does not."""
        own, name = self.meet(anything(self.feature)), self.feature
        if own.listed is not None:
            return [unchecked(name, excluding=own.listed, missing=not self.missing)]
        pieces = [
            unchecked(name, at_most=own.above, below=own.at_least),
            unchecked(name, above=own.at_most, at_least=own.below),
            unchecked(name, among=own.excluding),
        ]
        first, *others = [each for each in pieces if each.kind] or pieces[-1:]
        return [evolve(first, missing=not self.missing), *others]

    def __and__(self, other: "Condition | Region") -> Any:  # the type depends on the features
        if isinstance(other, Condition) and other.feature == self.feature:
            return self.meet(other)
        return Region(self.parts) & other

    def __or__(self, other: "Condition | Region") -> "Region":
        return Region(self.parts) | other

    def __invert__(self) -> "Region":
        return ~Region(self.parts)

    def __bool__(self) -> bool:
        return bool(Region(self.parts))  # which refuses

    def __str__(self) -> str:
        return " or ".join(alternatives(self))

    def __repr__(self) -> str:
        parts = [
            f"{name}={'{' + repr(in_order(value))[1:-1] + '}' if value else '()'}"
            if isinstance(value, frozenset)
            else f"{name}={value!r}"
            for name in self.__match_args__[1:]
            if (value := getattr(self, name)) is not None and value is not False
            if name != "excluding" or value
        ]
        return f"Condition({', '.join([repr(self.feature), *parts])})"

    def _within(self, values: CategorySet) -> CategorySet:
        return frozenset(filter(self._in_bounds, values)) if values and self.bounds else values

    def _in_bounds(self, cell: Value) -> bool:
        key = sort_key(cell)
        return (
            (self.above is None or sort_key(self.above) < key)
            and (self.at_most is None or key <= sort_key(self.at_most))
            and (self.at_least is None or sort_key(self.at_least) <= key)
            and (self.below is None or key < sort_key(self.below))
        )


def one_per_feature(
    conditions: Iterable[Condition], meet: Callable[..., Condition] = Condition.meet
) -> Part:
    """The same rows, with one condition per feature."""
    found: dict[str, Condition] = {}
    for each in conditions:
        found[each.feature] = meet(found[each.feature], each) if each.feature in found else each
    return tuple(found.values())


def _parts(parts: Iterable[Iterable[Condition]]) -> tuple[Part, ...]:
    distinct = dict.fromkeys(map(one_per_feature, parts))
    return tuple(part for part in distinct if not any(each.is_empty for each in part))


@final
@frozen(weakref_slot=False)
class Region:
    """The rows that meet all the conditions of some part. `&`, `|` and `~` on conditions make one.

    `~` is the true complement, so it takes the missing cells that a condition leaves out.
    Regions are equal if they are written alike; `(a & ~b).is_empty` asks whether b contains a.

    >>> safe = Condition("income", at_least=50) & Condition("debt", below=10)
    >>> print(~safe)
    (income < 50 or missing) or (income >= 50 and (debt >= 10 or missing))
    >>> (safe & ~safe).is_empty
    True
    """

    parts: tuple[Part, ...] = field(converter=_parts)

    @property
    def is_empty(self) -> bool:
        """Whether no row can lie in it."""
        return not self.parts

    def takes(self, row: Mapping[str, Value]) -> bool:
        """Whether a row of plain values lies in it."""
        return any(all(each.takes(row[each.feature]) for each in part) for part in self.parts)

    def disjoint(self) -> "Region":
        """The same rows, in parts that do not overlap."""
        return Region(
            piece
            for place, part in enumerate(self.parts)
            for piece in reduce(_without, self.parts[:place], Region([part])).parts
        )

    def __and__(self, other: "Region | Condition") -> "Region":
        if not isinstance(other, Region | Condition):
            return NotImplemented
        return Region(ours + theirs for ours, theirs in product(self.parts, other.parts))

    def __or__(self, other: "Region | Condition") -> "Region":
        if not isinstance(other, Region | Condition):
            return NotImplemented
        return Region(self.parts + other.parts)

    def __invert__(self) -> "Region":
        return reduce(_without, self.parts, Region([()]))

    def __bool__(self) -> NoReturn:
        # `a and b` would quietly be b, and a proof about it would be of another claim.
        raise TypeError("combine conditions with &, | and ~, not with and, or and not")

    def __str__(self) -> str:
        phrases = [conjunction(part) or "any row" for part in self.parts] or ["no row"]
        return phrases[0] if len(phrases) == 1 else " or ".join(f"({each})" for each in phrases)


def anything(feature: str) -> Condition:
    """The condition that every cell meets."""
    return unchecked(feature, missing=True)


def unchecked(
    feature: str,
    above: Value = None,
    at_most: Value = None,
    *,
    among: CategorySet | None = None,
    excluding: CategorySet = _NONE,
    unseen: bool = False,
    missing: bool = False,
    at_least: Value = None,
    below: Value = None,
) -> Condition:
    """A condition from parts that are already checked."""
    fields = above, at_most, among, excluding, unseen, missing, at_least, below
    return trusted(Condition, feature, *fields)


def alternatives(
    condition: Condition, room: int | None = None, order: Order | None = None
) -> list[str]:
    """A condition in words: one phrase, then any that are joined to it by "or"."""
    name, excluding = format_value(condition.feature), condition.excluding
    extras = ["missing"] * condition.missing
    limits = _limits(name, condition)
    among = (condition.among or frozenset()) - excluding

    def membership(values: CategorySet, one: str, several: str) -> str:
        listed = listing(values, room, order)
        return f"{name} {one} {listed}" if len(values) == 1 else f"{name} {several} {{{listed}}}"

    if condition.listed is not None:
        phrases = [*limits, membership(among, "=", "in")] if among else []
    elif condition.among is not None and not limits:
        phrases = [membership(among, "=", "in")] if among else []
        extras.append("unseen")
    elif excluding:
        phrases = [*limits, membership(excluding, "!=", "not in")]
    else:
        phrases = limits or [f"{name} is known"]
    if phrases:
        return [" and ".join(phrases), *extras]
    return [f"{name} is {extras[0]}", *extras[1:]] if extras else [f"{name} is impossible"]


def conjunction(conditions: Iterable[Condition]) -> str:
    """Conditions in words, joined by "and"."""
    return joined(map(alternatives, conditions))


def joined(conditions: Iterable[list[str]]) -> str:
    """The `alternatives` of some conditions, as one phrase."""
    phrases = list(conditions)
    return " and ".join(
        f"({' or '.join(words)})" if len(words) > 1 and len(phrases) > 1 else " or ".join(words)
        for words in phrases
    )


def briefly(
    condition: Condition, mark: str = "", room: int | None = ROOM, order: Order | None = None
) -> str:
    """What a condition names, with a mark if it takes missing or unseen cells besides."""
    named, *others = alternatives(condition, room, order)
    return named + mark * bool(others)


def naming(condition: Condition, levels: CategorySet) -> Condition:
    """The same cells, told so that none of these levels is among those that it calls unseen."""
    own = condition.among or _NONE
    strays = condition.taken(levels) - own if condition.unseen else _NONE
    return concise(_with_among(condition, own | strays)) if strays else condition


def concise(condition: Condition) -> Condition:
    """The same cells, told by the categories left out, where those taken are many times more.

    >>> print(concise(Condition("x", among=range(1, 99), excluding={0}, unseen=True)))
    x != 0
    """
    taken, left_out = len(condition.among or ()), len(condition.excluding)
    is_long = condition.unseen and left_out and taken > max(_FEW, 2 * left_out)
    return _with_among(condition, None) if is_long else condition


def _with_among(condition: Condition, among: CategorySet | None) -> Condition:
    parts = {name: getattr(condition, name) for name in Condition.__match_args__} | {"among": among}
    return trusted(Condition, *parts.values())


def _limits(name: str, condition: Condition) -> list[str]:
    floors = _formatted_bounds(condition.above, condition.at_least, "<", "<=")
    ceilings = _formatted_bounds(condition.at_most, condition.below, "<=", "<")
    if len(floors) == len(ceilings) == 1:
        (low, after), (high, before) = *floors, *ceilings
        return [f"{low} {after} {name} {before} {high}"]
    phrases = []
    for bound, sign in floors:
        phrases.append(f"{name} {sign.replace('<', '>')} {bound}")
    for bound, sign in ceilings:
        phrases.append(f"{name} {sign} {bound}")
    return phrases


def _formatted_bounds(one: Value, other: Value, *signs: str) -> list[tuple[str, str]]:
    found = [] if one is None else [(format_value(one), signs[0])]
    return found if other is None else [*found, (format_value(other), signs[1])]


def _without(region: Region, cut: Part) -> Region:
    return Region(piece for part in region.parts for piece in _outside(part, cut))


def _outside(part: Part, cut: Part) -> Iterator[Part]:
    """The rows of a part that fail the cut, sorted by the first condition that they fail."""
    if Region([part + cut]).is_empty:
        yield part
        return
    for place, condition in enumerate(cut):
        for other in condition.complement():
            yield (*part, *cut[:place], other)


def _common_bounds(a: Condition, b: Condition) -> Condition:
    """The range of both: on each side the tightest bound, which on a tie is the strict one."""
    above, at_least = _tighter(max, a.above, b.above), _tighter(max, a.at_least, b.at_least)
    below, at_most = _tighter(min, a.below, b.below), _tighter(min, a.at_most, b.at_most)
    if above is not None and at_least is not None:
        above, at_least = (
            (above, None) if sort_key(above) >= sort_key(at_least) else (None, at_least)
        )
    if below is not None and at_most is not None:
        below, at_most = (below, None) if sort_key(below) <= sort_key(at_most) else (None, at_most)
    missing = a.missing and b.missing
    return unchecked(a.feature, above, at_most, missing=missing, at_least=at_least, below=below)


def _tighter(pick: Callable[..., Value], a: Value, b: Value) -> Value:
    return b if a is None else a if b is None else pick(a, b, key=sort_key)


def _all_but(bounded: Condition, excluding: CategorySet, among: CategorySet) -> Condition:
    """A range less some categories; as a list, if nothing unseen is left in it."""
    if isinstance(next(chain(excluding, among), None), bool):
        return _only(bounded.feature, {False, True} - excluding, bounded.missing)
    if bounded.bounds and not _holds_others(bounded, excluding | among):
        return _only(bounded.feature, among, bounded.missing)
    if not excluding:
        return bounded
    ends = {name: getattr(bounded, name) for name in BOUNDS}
    return unchecked(
        bounded.feature,
        among=among,
        excluding=excluding,
        unseen=True,
        missing=bounded.missing,
        **ends,
    )


def _holds_others(bounded: Condition, named: CategorySet) -> bool:
    """Whether a range holds any cell but these."""
    if not named and bounded.at_most is not None:
        return bounded._in_bounds(bounded.at_most)
    if not named and bounded.below is None and kind_of(bounded.above) == "number":
        return bool(bounded.above < inf)
    cells = samples(bounded.bounds, named.union(bounded.points))
    return any(bounded.takes(cell) for cell in cells if cell not in named)


def _only(feature: str, values: Iterable[Value], missing: bool) -> Condition:
    return unchecked(feature, among=frozenset(values), missing=missing)


def _given(*parts: Value) -> list[Value]:
    return [part for part in parts if part is not None]
