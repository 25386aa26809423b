"""Features that give the target away. A tree that splits on one fits its rows, and learns nothing.

A feature *settles* the target if each of its categories has one outcome, if the classes are its
bands, if the amounts rise or fall with it, or if it is missing for just one outcome. That may be a
true rule, so it only gets a note. It is left out only if it is the *source* of a target that was
given as values.

The evidence from some rows merges with that from others, so a Scan gets the same notes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from toolz import groupby, unique

from funtree.data.columns import MISSING, Categories, Column, Mask, is_nominal, keys
from funtree.data.sources import listed
from funtree.errors import option

Keys: TypeAlias = NDArray[Any]  # numbers that are equal, and in order, as the cells are

_COPY_ROWS = 20  # in fewer rows, a feature may well mirror the target by chance
_COPY_VALUES = 5  # distinct numbers that even a few rows do not share by chance
_MINORITY = 5  # rows outside the commonest outcome. Fewer may lie at a column's end by chance
_GROUP_ROWS = 4  # in smaller categories or bands, on average, one outcome each may be chance
_STEPS = 20  # a target that follows a column in more steps than these was computed from it
_POINTS = 1 << 12  # that are kept of a rising or falling curve


class Link(NamedTuple):
    """A way in which a feature may settle the target: by its known cells, or by its absence."""

    name: str
    nominal: bool
    by_absence: bool

    @property
    def by_category(self) -> bool:
        return self.nominal and not self.by_absence


class Pairs(NamedTuple):
    """Cells in order, with their targets, and the number of rows that each pair stands for."""

    cells: Keys
    targets: Keys
    counts: NDArray[np.intp]


Evidence: TypeAlias = Mapping[Link, Pairs]  # the links that no row has refuted


def links_of(name: str, *, nominal: bool) -> tuple[Link, Link]:
    """Both ways in which a feature may settle the target."""
    return Link(name, nominal, by_absence=False), Link(name, nominal=True, by_absence=True)


def evidence_in(
    columns: Mapping[str, Keys],
    target: Keys,
    links: Iterable[Link],
    is_missing: Callable[[Keys], Mask],
    *,
    classes: bool,
) -> Evidence:
    """What some rows show of these links. The target holds `classes`, or else amounts."""

    def pairs(link: Link, rows: Any) -> Pairs | None:
        cells, targets = columns[link.name][rows], target[rows]
        missing = is_missing(cells)
        if link.by_absence:
            cells = missing
        else:
            cells, targets = cells[~missing], targets[~missing]
        return _condensed(Pairs(cells, targets, np.ones(len(cells), np.intp)), link, classes)

    def sample(size: int) -> NDArray[np.intp]:
        spread = np.linspace(0, len(target) - 1, size).astype(np.intp)
        return np.append(spread, [target.argmin(), target.argmax()])

    if len(target):  # a few rows refute nearly every link
        few, more = sample(_COPY_ROWS), sample(min(len(target), 50 * _COPY_ROWS))
        idle = _zigzagging(
            {n: c[few] for n, c in columns.items()}, target[few], is_missing, classes
        )
        links = (link for link in links if link.name not in idle or link.by_category)
        links = [link for link in links if pairs(link, more)]
    return {link: found for link in links if (found := pairs(link, slice(None)))}


def merge_evidence(a: Evidence, b: Evidence, *, classes: bool) -> Evidence:
    """What the rows of both show."""
    both = {link: Pairs(*map(np.append, a[link], b[link])) for link in a if link in b}
    return {link: found for link in both if (found := _condensed(both[link], link, classes))}


def notes_from(evidence: Evidence, rows: int, *, classes: bool) -> Iterator[str]:
    """A note on the features that settle the target beyond chance, given all the rows' evidence."""
    telling = (link for link in evidence if _is_telling(link, evidence[link], rows, classes))
    match list(unique(link.name for link in telling)):
        case [name]:
            yield (
                f"column {name!r} alone settles the target, and may give it away: if either was "
                "made from the other, give "
                + option("ignore", name)
                + ", and if not, "
                + option("keep", name)
            )
        case [_, *_] as names:
            yield (
                f"each of the columns {listed(names)} alone settles the target, and may give it "
                "away: name any that restates it in "
                + option("ignore")
                + ", and the others in "
                + option("keep")
            )


def giveaway_notes(target: Column, features: Sequence[Column]) -> Iterator[str]:
    """`notes_from` a table in memory."""
    evidence = _evidence(target, features)
    return notes_from(evidence, len(target), classes=isinstance(target, Categories))


def sources_of(target: Column, features: Sequence[Column], *, named: bool) -> list[str]:
    """The features of which a target that was given as values is a copy, or surely computed."""
    settling = {
        link.name
        for link, pairs in _evidence(target, features).items()
        if not link.by_absence and 2 * pairs.counts.sum() > len(target)
    }
    return [c.name for c in features if c.name in settling and _is_source(target, c, named=named)]


def is_recoding(target: Column, column: Column) -> bool:
    """Whether one column has other names for the other's classes, or rises or falls with it."""
    mine, theirs = keys(target), keys(column)
    if not _one_to_one(mine, theirs):
        return False
    # Any two columns of distinct values are one to one, so there the order must agree too.
    repeats = isinstance(target, Categories) and 2 * len(target.levels) <= len(target)
    return repeats or (not is_nominal(column) and _is_monotone(theirs[mine.argsort()]))


def _evidence(target: Column, features: Sequence[Column]) -> Evidence:
    return evidence_in(
        {column.name: keys(column) for column in features},
        keys(target),
        [link for each in features for link in links_of(each.name, nominal=is_nominal(each))],
        lambda cells: np.isnan(cells) if cells.dtype.kind == "f" else cells == MISSING,
        classes=isinstance(target, Categories),
    )


def _zigzagging(
    columns: Mapping[str, Keys], target: Keys, is_missing: Callable[[Keys], Mask], classes: bool
) -> set[str]:
    """The complete columns along which the target goes to and fro. A wide table has thousands."""
    found: set[str] = set()
    for names in groupby(lambda name: columns[name].dtype, columns).values():
        cells = np.array([columns[name] for name in names])
        along = target[cells.argsort(axis=1)]
        rises, falls = along[:, 1:] > along[:, :-1], along[:, 1:] < along[:, :-1]
        if classes:
            zigzags = (rises | falls).sum(axis=1) >= len(np.unique(target))
        else:
            zigzags = rises.any(axis=1) & falls.any(axis=1)
        found.update(compress(names, zigzags & ~is_missing(cells).any(axis=1)))
    return found


def _condensed(pairs: Pairs, link: Link, classes: bool) -> Pairs | None:
    """The ends of each category or band, which are all that other rows can contradict.

    It is `None` if these rows refute the link.
    """
    order = pairs.cells.argsort()
    cells, targets, counts = (each[order] for each in pairs)
    moves, changes = cells[1:] != cells[:-1], targets[1:] != targets[:-1]
    if (changes & ~moves).any():
        return None
    if len(cells) < 2:
        return pairs
    if not (link.nominal or (_are_bands(targets, changes) if classes else _is_monotone(targets))):
        return None
    borders = moves if link.nominal else changes
    ends = np.flatnonzero(np.append(True, borders) | np.append(borders, True))
    if not (link.nominal or classes):
        ends = ends[:: len(ends) // _POINTS + 1]
    return Pairs(cells[ends], targets[ends], np.add.reduceat(counts, ends))


def _is_telling(link: Link, pairs: Pairs, rows: int, classes: bool) -> bool:
    """Whether a link holds in most rows, and in too many to be chance."""
    if (known := int(pairs.counts.sum())) < max(_COPY_ROWS, rows / 2):
        return False
    by_outcome = np.bincount(np.unique(pairs.targets, return_inverse=True)[1], pairs.counts)
    groups = len(np.unique(pairs.cells)) if link.nominal else len(by_outcome) if classes else 1
    return bool(known - by_outcome.max() >= _MINORITY) and _GROUP_ROWS * groups <= known


def _is_source(target: Column, column: Column, *, named: bool) -> bool:
    """Whether the target is a copy of a column that settles it, or surely computed from it.

    An array without names is scikit-learn's X, beside which only a copy is a mistake.
    """
    distinct = len(np.unique(keys(target)))
    if len(target) < _COPY_ROWS:
        telling = distinct >= _COPY_VALUES or (distinct > 1 and target.kind == "text")
        return named and telling and column.cells() == target.cells()
    if not named:
        return distinct > 1 and column.cells() == target.cells()
    are_amounts = not isinstance(target, Categories) and not isinstance(column, Categories)
    return is_recoding(target, column) or (distinct > _STEPS and are_amounts)


def _are_bands(targets: Keys, changes: Mask) -> bool:
    """Whether each class fills a single run."""
    runs = targets[np.append(True, changes)].tolist()
    return len(set(runs)) == len(runs)


def _is_monotone(values: Keys) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def _one_to_one(first: Keys, second: Keys) -> bool:
    a, b = first.tolist(), second.tolist()
    return 1 < len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True)))
