"""The features that a claim speaks of. Two things are settled before any proof about them.

- Names. A tree would take a misspelt column for one that it ignores, and a misspelt category for an
  unseen one. So each name in a claim is looked up in the schema.
- How cells are read. A tree with date thresholds reads an instant as its day. A tree reads blank
  text as missing, and other text in any letter case, unless it has that very text as a category.
  Two trees can share a grid once their conditions are restated for the finer way of reading.
"""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from functools import partial, reduce
from typing import TypeAlias

from attrs import evolve
from toolz import concat, merge, merge_with, unique

from funtree.core import clock
from funtree.core.conditions import Condition, Region
from funtree.core.model import TreeOrModel, needs, schema_of
from funtree.core.questions import feature_name
from funtree.core.schema import Feature, namesakes
from funtree.core.values import Value, sort_key
from funtree.core.wording import format_value
from funtree.data.rows import cell_for
from funtree.data.sources import listed, no_such_columns
from funtree.errors import DataError
from funtree.infer.selectors import Where, region_of
from funtree.routing.one_row import Features

Restate: TypeAlias = Callable[[Condition], Condition]

_BARE = "; a bare tree knows only what it asks about, and a Model its whole table"


def features_of(*subjects: TreeOrModel) -> Features:
    """Every column that a claim about some trees may name, even one that training left out."""
    schemas = list(map(schema_of, subjects))
    others = concat((*each.ignored, each.weight, each.exposure) for each in schemas)
    asked = merge(map(needs, subjects))

    def shared(features: list[Feature]) -> Feature:
        """A column may have changed its kind between two tables. Only a tree's reading counts."""
        lead = asked.get(features[0].name, features[0])
        return reduce(_shared, (each for each in features if can_share(each, lead)))

    found = merge_with(shared, *map(_own_features, subjects))
    return {name: Feature(name) for name in others if name is not None} | dict(found)


def can_share(a: Feature, b: Feature) -> bool:
    """Whether one cell can suit both features."""
    kinds = {a.kind, b.kind} - {None}
    return len(kinds) < 2 or kinds == {"date", "datetime"}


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


def resolved_region(where: Where, known: Features) -> Region:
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


def restating(subject: TreeOrModel, shared: Features) -> Restate:
    """What turns a tree's conditions into ones on cells that are read as the shared features."""
    changes: dict[str, Restate] = {}
    for name, feature in needs(subject).items():
        kinds = feature.kind, shared[name].kind
        if kinds == ("date", "datetime") and not feature.levels:
            changes[name] = _in_instants
        elif kinds in (("text", "text"), (None, "text")):
            words = (word for word in shared[name].levels if isinstance(word, str))
            if aliases := {w: read for w in words if (read := cell_for(feature, w)) != w}:
                changes[name] = partial(_with_aliases, aliases)
    return partial(_restated, changes)


def _restated(changes: Mapping[str, Restate], condition: Condition) -> Condition:
    return changes[condition.feature](condition) if condition.feature in changes else condition


def _own_features(subject: TreeOrModel) -> Features:
    """The table's features, with any categories that only the tree names."""
    table, asked = schema_of(subject), needs(subject)
    fuller = (name for name in asked if table[name].levels or table[name].kind is None)
    return {**table, **{name: asked[name] for name in fuller}}


def _shared(a: Feature, b: Feature) -> Feature:
    """A feature of two trees, read in the finer of their ways."""
    return evolve(
        a,
        kind=a.kind if b.kind in (None, "date") and a.kind else b.kind,
        ordered=a.ordered or b.ordered,
        levels=unique(a.levels + b.levels),
        decimals=b.decimals if a.decimals is None else a.decimals,
        gaps=b.gaps if a.gaps is None else a.gaps or bool(b.gaps),
    )


def _in_instants(condition: Condition) -> Condition:
    """Bounds on days as bounds on their instants."""
    return evolve(
        condition,
        above=end_of(condition.above),
        at_most=end_of(condition.at_most),
        at_least=_start_of(condition.at_least),
        below=_start_of(condition.below),
    )


def _start_of(day: date | None) -> Value:
    return day and datetime.combine(day, time.min)


def end_of(day: date | None) -> Value:
    """The last instant of a day."""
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
