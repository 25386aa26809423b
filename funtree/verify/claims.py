"""Claims about what one tree predicts: throughout a region, or as one feature changes.

The first kind looks at the leaves that the region reaches. For the second, the tree is laid over a
copy of itself that reads its own cell for that feature and shares all the others. Each pair of
leaves that meet is then reached by two rows that differ in that feature only.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, product
from math import inf
from typing import Any

from toolz import identity

from funtree.core.conditions import Condition, anything
from funtree.core.model import TreeOrModel, fillers_of, needs, schema_of, tree_of
from funtree.core.nodes import Tree
from funtree.core.schema import Feature
from funtree.core.stats import Stats
from funtree.core.values import Value, category, kind, kind_of
from funtree.core.wording import format_value
from funtree.data.rows import cell_for
from funtree.errors import DataError, TreeError
from funtree.infer.rules import Where
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.domain import Domain, find_feature, is_closed, resolved, unprovable
from funtree.verify.overlay import (
    Diagram,
    Outcome,
    Side,
    any_true,
    balanced,
    may_differ,
    overlay,
    prediction_number,
    reachable,
)
from funtree.verify.space import Atoms, Box, Row, highest, lowest, within


@stage
def violation(
    tree: TreeOrModel, /, *, where: Where | None = None, predicts: Any, label: Value = None
) -> Row | None:
    """A row of `where` that is not predicted as claimed, or `None` if every row is.

    For classes, `predicts` is a label, or several of which any will do. For regression it is a
    number or a closed range `(low, high)`, and with `label` it is that label's probability.
    The witness has no missing cell, if such a one exists.
    """
    accepts, domain = acceptance(tree_of(tree), predicts, label), Domain([tree], where)
    is_wrong = domain.diagram(lambda stats: not accepts(stats))
    wrong = reachable(is_wrong, domain.complete() + domain.boxes, any_true)
    return next((domain.space.row(box) for _, box in wrong), None)


@stage
def bounds(
    tree: TreeOrModel, /, *, where: Where | None = None, label: Value = None
) -> tuple[float, float]:
    """The least and the greatest prediction for any row of `where`. Some row attains each.

    For classes they bound the probability of `label`, by default the second of two.
    """
    amount, domain = amount_of(tree, label), Domain([tree], where)
    low, high = inf, -inf

    def may_widen(node: Diagram, _: Box) -> bool:
        return node.low < low or node.high > high

    for leaf, _ in reachable(domain.diagram(amount), domain.boxes, may_widen):
        low, high = min(low, leaf.low), max(high, leaf.high)
    return low, high


@stage
def dependence(
    tree: TreeOrModel,
    /,
    *,
    feature: str,
    where: Where | None = None,
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature` and are predicted differently, or `None`.

    `None` proves that the prediction never turns on that cell, whether known or missing. It does
    not speak of probabilities, or of other columns that stand in for this one.
    """
    steps, name = StepBudget(budget), find_feature(feature, schema_of(tree)).name
    domain = Domain([tree], where, extra=[anything(name)])
    starts = chain(product(domain.complete(), repeat=2), product(domain.boxes, repeat=2))
    outcome = prediction_number(*domain.trees)
    if pair := _two_leaves(domain, name, outcome, starts, may_differ, steps):
        return domain.space.row(pair[0]), domain.space.row(pair[1])
    _check_no_filler_reads(tree, name)
    return None


@stage
def monotonicity_violation(
    tree: TreeOrModel,
    *,
    feature: str,
    increasing: bool = True,
    label: Value = None,
    decision: bool = False,
    order: Sequence[Value] | None = None,
    missing: bool | None = None,
    where: Where | None = None,
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature`, the lower first, and break the trend.

    For classes the trend is that of the probability of `label`, by default the second of two.
    With `decision=True` it is that of predicting the label: once given, it is not taken away.

    `order` lists the categories from low to high, and only those are compared. It defaults to the
    order that a Model's table declared.

    A missing cell is neither low nor high, so `feature` is known in both rows, and nothing is
    proved about where its missing cells go. With `missing=True` the proof covers rows that lack
    any of the other cells, both rows the same ones; with `False`, complete rows only. By default
    it covers missing cells in the columns that had some in a Model's table, and in no bare tree.
    """
    amount, sign = amount_of(tree, label, decision=decision), 1 if increasing else -1
    steps, known = StepBudget(budget), find_feature(feature, schema_of(tree))
    name, levels = known.name, _levels(known, order)
    scale = Condition(name, among=levels)
    domain = Domain([tree], where, extra=[scale])
    axis = domain.space.axes[name]
    atoms = [axis.atom(level) for level in levels or ()]
    # A set of atoms as a set of ranks. Without levels, the atoms are already in order.
    ranks: Callable[[Atoms], int] = identity
    if levels:
        ranks = cache(lambda some: sum(1 << i for i, atom in enumerate(atoms) if atom & some))

    def may_fall(a: Diagram, b: Diagram, ours: Atoms, theirs: Atoms) -> bool:
        return a.high > b.low and lowest(ranks(ours)) < highest(ranks(theirs))

    had_missing = {n for n, f in domain.features.items() if missing is None and f.gaps}
    boxes = domain.complete(but=domain.space.axes if missing else had_missing, limits=[scale])
    if not boxes:
        raise ValueError("every row of this region has a missing cell, so none would be compared")
    starts = product(boxes, repeat=2)
    if pair := _two_leaves(domain, name, lambda s: sign * amount(s), starts, may_fall, steps):
        ours, theirs = pair
        low = lowest(ranks(ours[name]))
        high = low + 1 + lowest(ranks(theirs[name]) >> (low + 1))
        cells = (atoms[rank] if levels else 1 << rank for rank in (low, high))
        first, second = (domain.space.row({**ours, name: cell}) for cell in cells)
        return first, second
    if missing:
        _check_no_filler_reads(tree, name)
    return None


def label_of(tree: TreeOrModel, label: Value) -> Value:
    """The label to follow, by default the second of two; `None` for a regression tree."""
    root = tree_of(tree).stats
    if root.task != "classification":
        if label is not None:
            raise ValueError("label is for classes, and this is a regression tree")
        return None
    labels = root.labels
    return labels[-1] if label is None and len(labels) <= 2 else _label(label, labels)


def amount_of(tree: TreeOrModel, label: Value, *, decision: bool = False) -> Outcome:
    """The float that `predict` gives, or for classes the one that `proba` gives for a label.

    With `decision`, it is 1 where the label is predicted and 0 elsewhere.
    """
    root, label = tree_of(tree).stats, label_of(tree, label)
    if root.task != "classification":
        if decision:
            raise ValueError("decision is for classes, and this is a regression tree")
        return lambda stats: stats.prediction
    labels = root.labels
    place = labels.index(label)

    def amount(stats: Stats) -> float:
        if stats.task != "classification" or stats.labels != labels:
            raise TreeError("a leaf of this tree does not have the labels of its root")
        return float(stats.prediction == label if decision else stats.shares[place])

    return amount


def acceptance(tree: Tree, wanted: Any, label: Value = None) -> Callable[[Stats], bool]:
    """Whether a leaf predicts as wanted: one of some labels, or an amount within a range."""
    several = isinstance(wanted, tuple | list | set | frozenset)
    if tree.stats.task == "classification" and label is None:
        labels = {_label(each, tree.stats.labels) for each in (wanted if several else [wanted])}
        return lambda stats: stats.prediction in labels
    amount = amount_of(tree, label)
    ends = list(map(category, wanted if isinstance(wanted, tuple | list) else [wanted] * 2))
    if len(ends) != 2 or set(map(kind, ends)) != {"number"} or not ends[0] <= ends[1]:
        raise ValueError(f"expected a number, or a range as (low, high), not {wanted!r}")
    low, high = ends
    return lambda stats: low <= amount(stats) <= high


def _label(label: Value, labels: tuple[Value, ...]) -> Value:
    """The label itself, provided that the tree has it."""
    label = category(label)
    if kind_of(label) != kind_of(labels[0]) or label not in labels:
        raise DataError(
            f"label must be one of {', '.join(map(format_value, labels))}, not {label!r}"
        )
    return label


def _two_leaves(
    domain: Domain,
    feature: str,
    outcome: Outcome,
    starts: Iterable[Sequence[Box]],
    worthwhile: Callable[[Diagram, Diagram, Atoms, Atoms], bool],
    budget: StepBudget,
) -> tuple[Box, Box] | None:
    """The first two `worthwhile` leaves that meet, as boxes that differ only in the feature.

    Each of the `starts` has a box for each row. `worthwhile` also sees their atoms of the feature.
    """
    twin = max(domain.space.axes) + "'"  # the second row's cell; no real name sorts after it
    copies: dict[Diagram, Diagram] = {}

    def with_copy(_: int, name: str, sides: Sequence[Side]) -> Diagram:
        node = balanced(name, sides)
        copied = [(atoms, copies.get(child, child)) for atoms, child in sides]
        copies[node] = balanced(twin if name == feature else name, copied)
        return node

    def of_both(a: Diagram, b: Diagram, box: Box) -> bool:
        return worthwhile(a, b, box[feature], box[twin])

    tree = domain.diagram(outcome, join=with_copy)
    for ours, theirs in starts:
        if start := within({**ours, twin: theirs[feature]}, {**theirs, feature: -1}):
            for *_, box in overlay(tree, copies.get(tree, tree), start, of_both, budget):
                return box, {**box, feature: box[twin]}
    return None


def _levels(feature: Feature, order: Sequence[Value] | None) -> list[Value] | None:
    """The categories from low to high, or `None` where the values have their own order."""
    if order is None:
        if is_closed(feature) and feature.ordered:
            return list(feature.levels)
        if feature.kind == "text":
            raise TreeError(
                f"{feature.name!r} is text: give its categories from low to high as order="
            )
        return None
    levels = [] if isinstance(order, str) else [cell_for(feature, level) for level in order]
    if len(levels) < 2 or None in levels or len(set(levels)) < len(levels):
        raise ValueError(f"order must list two or more distinct known values, unlike {order!r}")
    if left_out := feature.categories.difference(levels):
        raise ValueError(
            f"order lacks {format_value(min(left_out))}, a category of {feature.name!r}"
        )
    if is_closed(feature):
        resolved(Condition(feature.name, among=levels), {feature.name: feature})
    return levels


def _check_no_filler_reads(subject: TreeOrModel, feature: str) -> None:
    """Refuse to vary a feature alone, if a filler would vary another with it."""
    for name, filler in fillers_of(subject).items():
        if feature in needs(filler):
            raise unprovable(f"the model fills gaps in {name!r} from {feature!r}")
