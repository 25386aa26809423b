"""Where every prover starts: the rows that a claim ranges over, with its trees on the same grid.

Three things must be settled first, or a proof could pass without looking at the rows meant.

- Names. A tree would take a misspelt column for one that it ignores, and a misspelt category for an
  unseen one. So each name in a claim is looked up in the schema.
- How cells are read. A tree with date thresholds reads an instant as its day. A tree reads blank
  text as missing, and other text in any letter case, unless it has that very text as a category.
  Two trees can share a grid once their conditions are restated for the finer way of reading.
- Fillers. A row whose missing cell is filled is predicted as some row that has that cell. So only
  rows that have it are searched. That is exact unless the claim turns on the filling itself, and
  such a claim is refused.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from datetime import date, datetime, time
from functools import partial, reduce

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from toolz import concat, merge_with, unique

from funtree.core import clock
from funtree.core.branches import branch_conditions
from funtree.core.conditions import Condition, Region
from funtree.core.model import TreeOrModel, fillers_of, needs, schema_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.questions import feature_name
from funtree.core.schema import Feature, namesakes
from funtree.core.values import Value, sort_key
from funtree.core.walk import leaves
from funtree.core.wording import format_value
from funtree.data.rows import cell_for
from funtree.data.sources import listed, no_such_columns
from funtree.errors import DataError, TreeError
from funtree.infer.rules import Where, region_of
from funtree.routing.one_row import Features
from funtree.verify.overlay import Diagram, Outcome, Side, Terminal, balanced
from funtree.verify.space import Box, Space, within

_BARE = "; a bare tree knows only what it asks about, and a Model its whole table"


class Domain:
    """The rows that a claim about some trees ranges over.

    `universe` holds every possible row: cells may be missing unless a Model fills them, and
    unseen unless it lists the levels. `boxes` are the rows of `where`, one for each of `parts`.
    `branches` are each tree's `branch_conditions`, and `extra` are any further conditions that the
    grid must be able to draw.
    """

    def __init__(
        self,
        subjects: Sequence[TreeOrModel],
        where: Where | None = None,
        *,
        extra: Iterable[Condition] = (),
        disjoint: bool = False,
    ) -> None:
        self.trees = list(map(tree_of, subjects))
        self.features: Features = merge_with(partial(reduce, _shared), *map(schema_of, subjects))
        self.branches = [_restated_branches(subject, self.features) for subject in subjects]
        region = _resolved_region(() if where is None else where, self.features)
        parts = (region.disjoint() if disjoint else region).parts

        conditions = [*concat(each.values() for each in self.branches), *extra, *concat(parts)]
        names = dict.fromkeys(each.feature for each in conditions)
        used = [self.features[name] for name in names if name in self.features]
        levels = [_possible_levels(feature, subjects) for feature in used if is_closed(feature)]
        self.space = Space([*conditions, *levels], used)
        self.universe = self.space.whole() | self.space.box(levels)
        for name in _filled_features(subjects, concat(parts)) & self.universe.keys():
            self.universe[name] &= self.space.axes[name].known

        boxes = ((part, within(self.universe, self.space.box(part))) for part in parts)
        self.parts = {part: box for part, box in boxes if box is not None}
        self.boxes = list(self.parts.values())
        if not self.boxes:
            raise DataError("no possible row lies in this region, so any claim about it would hold")

    def diagram(
        self,
        outcome: Outcome,
        side: int = 0,
        *,
        as_leaves: NDArray[np.bool_] | None = None,
        join: Callable[[int, str, list[Side]], Diagram] = lambda _, *split: balanced(*split),
    ) -> Diagram:
        """One of the trees as tests on the grid. It ends at the nodes of the mask `as_leaves`.

        From the leaves up, `join` draws each split, given its position, feature and sides.
        """
        table, branches = tree_table(self.trees[side]), self.branches[side]
        is_leaf = table.arities == 0 if as_leaves is None else as_leaves
        ends = np.flatnonzero(is_leaf)
        values, positions = table.stats.take(ends).each(outcome, float).tolist(), ends.tolist()
        terminals = map(Terminal, values, values, positions)
        drawn: dict[int, Diagram] = dict(zip(positions, terminals, strict=True))
        for position in reversed(np.flatnonzero(~is_leaf).tolist()):
            children = table.children[position]
            name = branches[children[0]].feature
            sides = [(self.space.axes[name].atoms(branches[c]), drawn[c]) for c in children]
            drawn[position] = join(position, name, sides)
        return drawn[0]

    def complete(self, but: Container[str] = (), limits: Iterable[Condition] = ()) -> list[Box]:
        """The rows of the region that keep to some limits, and have every cell `but` some."""
        known = {name: axis.known for name, axis in self.space.axes.items() if name not in but}
        found = (within(box, known | self.space.box(limits)) for box in self.boxes)
        return [box for box in found if box is not None]


def is_implied(feature: Feature) -> bool:
    """Whether it is known only from a bare tree's questions, and not from a table."""
    return feature.gaps is None


def is_closed(feature: Feature) -> bool:
    """Whether its levels are all that its table held, and not only those that a tree names."""
    return bool(feature.levels) and not is_implied(feature)


def find_feature(name: str, known: Features) -> Feature:
    """The feature that a name means, in any letter case."""
    found = namesakes(feature_name(name), list(known))
    if len(found) != 1:
        bare = all(map(is_implied, known.values()))
        raise DataError(f"the model has {no_such_columns([name], list(known))}{_BARE * bare}")
    return known[found[0]]


def resolved(condition: Condition, known: Features) -> Condition:
    """A user's condition, with the feature and categories as the model writes them."""
    feature = find_feature(condition.feature, known)
    if condition.bounds and (condition.kind, feature.kind) == ("date", "datetime"):
        condition = _in_instants(condition)
    if condition.bounds and feature.kind not in (None, condition.kind):
        raise DataError(
            f"{feature.name!r} holds {feature.kind} cells, which cannot be compared with the "
            f"{condition.kind} {format_value(condition.bounds[0])}"
        )
    level = partial(_level, feature)
    among = None if condition.among is None else list(map(level, condition.among))
    excluding = list(map(level, condition.excluding))
    return evolve(condition, feature=feature.name, among=among, excluding=excluding)


def unprovable(reason: str) -> TreeError:
    """The refusal of a claim that turns on a Model's fillers."""
    return TreeError(f"{reason}, so this cannot be proved: try it on the model without its fillers")


def _resolved_region(where: Where, known: Features) -> Region:
    """The region in the model's names. Those that a rule has from its own tree are no mistakes."""
    of_rule: Features = getattr(where, "needs", {})

    def checked(each: Condition) -> Condition:
        source = of_rule.get(each.feature)
        trusted = source is not None and source.categories.issuperset(each.named)
        return each if trusted else resolved(each, known)

    return Region(map(checked, part) for part in region_of(where).parts)


def _level(feature: Feature, value: Value) -> Value:
    cell = cell_for(feature, value)
    listable = feature.levels and feature.kind != "boolean"
    checked = listable and (is_closed(feature) or not feature.ordered)
    if cell is None or (checked and cell not in feature.categories):
        raise DataError(
            f"{feature.name!r} has no category {value!r}: its categories are "
            f"{listed(list(map(str, feature.levels)))}{_BARE * is_implied(feature)}"
        )
    return cell


def _shared(a: Feature, b: Feature) -> Feature:
    """A feature of two trees, read in the finer of their ways."""
    return evolve(
        a,
        kind=a.kind if b.kind in (None, "date") and a.kind else b.kind,
        ordered=a.ordered or b.ordered,
        levels=unique(a.levels + b.levels),
        gaps=b.gaps if a.gaps is None else a.gaps or bool(b.gaps),
    )


def _restated_branches(subject: TreeOrModel, shared: Features) -> dict[int, Condition]:
    """The conditions of a tree's branches, on cells that are read as the shared features."""
    changes: dict[str, Callable[[Condition], Condition]] = {}
    for name, feature in needs(subject).items():
        kinds = feature.kind, shared[name].kind
        if kinds == ("date", "datetime") and not feature.levels:
            changes[name] = _in_instants
        elif kinds in (("text", "text"), (None, "text")):
            words = (word for word in shared[name].levels if isinstance(word, str))
            if aliases := {w: read for w in words if (read := cell_for(feature, w)) != w}:
                changes[name] = partial(_with_aliases, aliases)
    return {
        position: changes[each.feature](each) if each.feature in changes else each
        for position, each in branch_conditions(tree_table(tree_of(subject))).items()
    }


def _in_instants(condition: Condition) -> Condition:
    """Bounds on days as bounds on their instants."""
    return evolve(
        condition,
        above=_end_of(condition.above),
        at_most=_end_of(condition.at_most),
        at_least=_start_of(condition.at_least),
        below=_start_of(condition.below),
    )


def _start_of(day: date | None) -> Value:
    return day and datetime.combine(day, time.min)


def _end_of(day: date | None) -> Value:
    if day is None:
        return None
    last = datetime.combine(day, time.max)
    nanoseconds = sort_key(last) + 999
    return clock.instant(nanoseconds) if abs(nanoseconds) < 2**63 else last


def _with_aliases(aliases: Mapping[str, Value], condition: Condition) -> Condition:
    """The condition that takes each word just where this one takes the cell that it is read as."""
    taken = {word for word, cell in aliases.items() if condition.takes(cell)}
    among = None if condition.among is None else condition.among | taken
    return evolve(condition, among=among, excluding=condition.excluding | (aliases.keys() - taken))


def _possible_levels(feature: Feature, subjects: Sequence[TreeOrModel]) -> Condition:
    """The cells that a closed feature can hold: its levels, and whatever a filler can give it."""
    fillers = (each[feature.name] for each in map(fillers_of, subjects) if feature.name in each)
    given = {leaf.stats.prediction for filler in fillers for leaf in leaves(filler)}
    return Condition(feature.name, among=feature.categories | given, missing=True)


def _filled_features(subjects: Sequence[TreeOrModel], where: Iterable[Condition]) -> set[str]:
    """The features that are never missing by the time that these trees ask about them."""
    first, *others = map(fillers_of, subjects)
    for other in others:
        for name in sorted({*first, *other}):
            asked = all(name in needs(subject) for subject in subjects)
            if asked and first.get(name) != other.get(name):
                raise unprovable(f"the two models fill gaps in {name!r} differently")
    filled = {name for subject in subjects for name in fillers_of(subject)}
    for each in where:
        if each.feature in filled and each.missing:
            raise unprovable(f"the region admits gaps in {each.feature!r}, which the model fills")
    return filled
