"""The columns, categories and labels that a claim names, held to what the model knows.

A tree would take a misspelt column for one that it ignores, and a misspelt category for an unseen
one. A proof would then pass without having looked at the rows that were meant.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import evolve

from funtree.core.conditions import Condition
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree
from funtree.core.questions import feature_name
from funtree.core.schema import Feature, namesakes
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value, category, kind, kind_of
from funtree.core.wording import spell
from funtree.data.needs import cell_for
from funtree.data.sources import no_such_columns
from funtree.errors import DataError, TreeError, listed
from funtree.verify.overlay import Outcome
from funtree.verify.readings import in_instants

Features = Mapping[str, Feature]

_BARE = "; a bare tree knows only what it asks about, and a Model its whole table"


def is_closed(feature: Feature) -> bool:
    """Whether its levels are all that its table held, and not only those that a tree names."""
    return bool(feature.levels) and feature.gaps is not None


def feature_named(name: str, known: Features) -> Feature:
    """The feature that a name means, in any letter case."""
    found = namesakes(feature_name(name), list(known))
    if len(found) != 1:
        bare = all(each.gaps is None for each in known.values())
        raise DataError(f"the model has {no_such_columns([name], list(known))}{_BARE * bare}")
    return known[found[0]]


def understood(condition: Condition, known: Features, vouched: Features) -> Condition:
    """A user's condition in the model's own spelling.

    `vouched` is what the tree behind a rule knew. Its words are no typing mistakes.
    """
    source = vouched.get(condition.feature)
    if source is not None and source.categories.issuperset(condition.named):
        return condition
    feature = feature_named(condition.feature, known)
    if condition.bounds and (condition.kind, feature.kind) == ("date", "datetime"):
        condition = in_instants(condition)
    if condition.bounds and feature.kind not in (None, condition.kind):
        raise DataError(
            f"{feature.name!r} holds {feature.kind} cells, which cannot be compared with the "
            f"{condition.kind} {spell(condition.bounds[0])}"
        )
    among = None if condition.among is None else _levels(feature, condition.among)
    excluding = _levels(feature, condition.excluding)
    return evolve(condition, feature=feature.name, among=among, excluding=excluding)


def _levels(feature: Feature, values: Iterable[Value]) -> list[Value]:
    return [_level(feature, value) for value in values]


def _level(feature: Feature, value: Value) -> Value:
    cell = cell_for(feature, value)
    listable = feature.levels and feature.kind != "boolean"
    checked = listable and (is_closed(feature) or not feature.ordered)
    if cell is None or (checked and cell not in feature.categories):
        raise DataError(
            f"{feature.name!r} has no category {value!r}: its categories are "
            f"{listed(list(map(str, feature.levels)))}{_BARE * (feature.gaps is None)}"
        )
    return cell


def label_named(label: Value, labels: tuple[Value, ...]) -> Value:
    """The label itself, provided that the tree has it."""
    label = category(label)
    if kind_of(label) != kind_of(labels[0]) or label not in labels:
        raise DataError(f"label must be one of {', '.join(map(spell, labels))}, not {label!r}")
    return label


def label_of(tree: TreeOrModel, label: Value) -> Value:
    """The label to follow, by default the second of two; `None` for a regression tree."""
    root = tree_of(tree).stats
    if not isinstance(root, Counts):
        if label is not None:
            raise ValueError("label is for classes, and this is a regression tree")
        return None
    labels = root.labels
    return labels[-1] if label is None and len(labels) <= 2 else label_named(label, labels)


def amount_of(tree: TreeOrModel, label: Value, *, decision: bool = False) -> Outcome:
    """The float that `predict` gives, or for classes the one that `proba` gives for a label.

    With `decision`, it is 1 where the label is predicted and 0 elsewhere.
    """
    root, label = tree_of(tree).stats, label_of(tree, label)
    if not isinstance(root, Counts):
        if decision:
            raise ValueError("decision is for classes, and this is a regression tree")
        return lambda stats: stats.prediction
    labels = root.labels
    place = labels.index(label)

    def amount(stats: Stats) -> float:
        if not isinstance(stats, Counts) or stats.labels != labels:
            raise TreeError("a leaf of this tree does not have the labels of its root")
        return float(stats.prediction == label if decision else stats.shares[place])

    return amount


def acceptance(tree: Tree, wanted: Any, label: Value = None) -> Callable[[Stats], bool]:
    """Whether a leaf predicts as wanted: one of some labels, or an amount within a range."""
    several = isinstance(wanted, tuple | list | set | frozenset)
    if isinstance(tree.stats, Counts) and label is None:
        labels = {
            label_named(each, tree.stats.labels) for each in (wanted if several else [wanted])
        }
        return lambda stats: stats.prediction in labels
    amount = amount_of(tree, label)
    ends = list(map(category, wanted if isinstance(wanted, tuple | list) else [wanted] * 2))
    if len(ends) != 2 or set(map(kind, ends)) != {"number"} or not ends[0] <= ends[1]:
        raise ValueError(f"expected a number, or a range as (low, high), not {wanted!r}")
    low, high = ends
    return lambda stats: low <= amount(stats) <= high
